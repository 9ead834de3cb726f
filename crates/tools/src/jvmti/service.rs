//! Sends the events that arise where no agent can be called, from a thread of their own.

use super::delivery::{self, number, pointer};
use super::environment::Environment;
use super::event::Kind;
use davit_natives::outbound::Word;
use davit_runtime::base::os::spawn_native;
use davit_runtime::model::{CompiledMethod, JavaFrame, MethodId};
use davit_runtime::{Thread, vm};
use parking_lot::{Condvar, Mutex};
use std::ops::Range;
use std::sync::Once;

static ERRANDS: Mutex<Vec<Errand>> = Mutex::new(Vec::new());
static ARRIVED: Condvar = Condvar::new();
/// Held while errands are run, which keeps them in order.
static TURN: Mutex<()> = Mutex::new(());

#[derive(PartialEq)]
pub enum Errand {
    CodeInstalled(Code),
    CodeFreed(MethodId, usize),
    LookForFreedObjects,
}

#[derive(PartialEq)]
pub struct Code {
    method: MethodId,
    addresses: Range<usize>,
    /// Each `jvmtiAddrLocationMap`.
    map: Vec<[u64; 2]>,
}

impl Code {
    pub fn of(code: &CompiledMethod) -> Code {
        let outermost =
            |scope| std::iter::successors(Some(scope), |&it: &u32| code.frame.scopes[it as usize].caller).last();
        let place = |site: &davit_abi::code::Site| {
            let at: JavaFrame = code.java_frame(outermost(site.scope).unwrap_or(site.scope));
            [(code.addresses.start + site.offset as usize) as u64, delivery::location(at) as u64]
        };
        let map = code.frame.sites.iter().map(place).collect();
        Code { method: MethodId::of(code.methods[0]), addresses: code.addresses.clone(), map }
    }

    /// For `CompiledMethodLoad`.
    pub fn words(&self) -> [Word; 6] {
        let (start, size) = (self.addresses.start as i64, self.addresses.len() as i64);
        let count = self.map.len() as i64;
        [Word::Bits(self.method.0), number(size), number(start), number(count), pointer(self.map.as_ptr()), number(0)]
    }
}

pub fn ask(errand: Errand) {
    static START: Once = Once::new();
    let mut errands = ERRANDS.lock();
    if errand != Errand::LookForFreedObjects || !errands.contains(&errand) {
        errands.push(errand);
    }
    ARRIVED.notify_one();
    START.call_once(|| _ = spawn_native("JVM TI service", vm().config.stack_size, || Thread::attach().map(serve)));
}

fn serve(thread: &Thread) {
    loop {
        thread.blocking(|| ARRIVED.wait_while(&mut ERRANDS.lock(), |errands| errands.is_empty()));
        catch_up(thread);
    }
}

/// Sends all that is waiting.
pub fn catch_up(thread: &Thread) {
    let _turn = thread.blocking(|| TURN.lock());
    let errands = std::mem::take(&mut *ERRANDS.lock());
    for errand in errands {
        thread.scope(|| match errand {
            Errand::CodeInstalled(code) if code.method.checked(thread).is_some() => {
                delivery::send(Kind::CompiledMethodLoad, &code.words());
            }
            Errand::CodeInstalled(_) => {}
            Errand::CodeFreed(method, start) => {
                delivery::send(Kind::CompiledMethodUnload, &[Word::Bits(method.0), number(start as i64)]);
            }
            Errand::LookForFreedObjects => delivery::audience(Kind::ObjectFree, None).for_each(tell_of_freed),
        });
    }
}

fn tell_of_freed((environment, callback): (&Environment, usize)) {
    let mut tags = environment.tags.lock();
    tags.file_again();
    let freed = tags.freed.as_mut().map(std::mem::take).unwrap_or_default();
    drop(tags);
    freed.into_iter().for_each(|tag| delivery::call(environment, callback, &[number(tag)]));
}
