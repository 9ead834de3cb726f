//! What each instruction does. Most modules also choose among their handlers for the translator.
//!
//! The modules name each other in a circle, because handlers jump to each other: any may throw, and unwinding unlocks.

pub mod arithmetic;
pub mod arrays;
pub mod branches;
pub mod calls;
pub mod entry;
pub mod exceptions;
pub mod fields;
pub mod link;
pub mod monitors;
pub mod moves;
pub mod objects;
pub mod probes;
pub mod suspension;

/// Defines a handler that may collect or throw. Its body gives a `Result` with the instruction to go on at.
macro_rules! slow_handler {
    ($(#[$attribute:meta])* $name:ident ($ip:ident, $fp:ident, $thread:ident) $activity:ident $body:block) => {
        $crate::machine::handler!($(#[$attribute])* #[cold] #[inline(never)] $name(ip, fp, thread) {
            #[inline(never)]
            fn work($ip: Ip, $fp: Fp, $thread: &davit_runtime::Thread) -> davit_runtime::Result<Ip> {
                $fp.publish($ip, davit_runtime::model::Activity::$activity, $thread);
                $thread.scope(|| $body)
            }
            match work(ip, fp, thread) {
                Ok(next) => next.run(fp, thread),
                Err(_) => $crate::machine::jump!($crate::handlers::exceptions::unwind, ip, fp, thread),
            }
        });
    };
}

use slow_handler;
