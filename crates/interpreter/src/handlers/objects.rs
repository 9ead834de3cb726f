//! Making objects and testing their classes.

use super::calls;
use super::entry::REVISED;
use super::slow_handler;
use crate::machine::{Fp, Ip, handler, jump};
use crate::operands::*;
use crate::profile::{record_null, record_receiver};
use davit_runtime::Class;
use davit_runtime_stubs::{allocation, raise};
use std::sync::atomic::Ordering::Relaxed;

handler!(new(ip, fp, thread) {
    let class = ip.class(NEW_CLASS);
    let object = thread.try_allocate(class.address(), class.block.instance_size as usize);
    if object.is_none() {
        return jump!(new_slowly, ip, fp, thread);
    }
    fp.set(ip.get(RESULT), object);
    ip.next(fp, thread)
});

slow_handler!(new_slowly(ip, fp, thread) Preparing {
    fp.set(ip.get(RESULT), Some(allocation::new_instance(thread, ip.class(NEW_CLASS))?.raw()));
    Ok(ip.offset(1))
});

handler!(
    /// In place of a call to `Object`'s constructor, until an agent gives that other code.
    construct_in_place(ip, fp, thread) {
        if ip.method(METHOD).start.load(Relaxed) == Ip::of(&REVISED).address() {
            return jump!(calls::invoke_direct::<true, false>, ip, fp, thread);
        }
        jump!(construct, ip, fp, thread)
    }
);

handler!(
    /// What the VM does in `Object`'s constructor, on the object at the instruction's home.
    construct(ip, fp, thread) {
        if fp.object(ip.home()).is_some_and(|object| object.class().finalizable) {
            return jump!(register_finalizer, ip, fp, thread);
        }
        ip.next(fp, thread)
    }
);

slow_handler!(register_finalizer(ip, fp, thread) Preparing {
    let object = fp.object(ip.home()).expect("it has a class");
    thread.register_finalizer(thread.handle(object)).map(|()| ip.offset(1))
});

handler!(
    /// `checkcast`, or `instanceof`, whose result goes to its home.
    test_class[const CAST: bool, const PROFILE: bool](ip, fp, thread) {
        let class = fp.object(ip.get(TESTED)).map(Class::of);
        match class {
            Some(class) if PROFILE => record_receiver(ip, fp, class),
            None if PROFILE => record_null(ip),
            _ => {}
        }
        let passes = class.map_or(CAST, |class| class.is_subtype_of(ip.class(WANTED_CLASS)));
        if !CAST {
            fp.set(ip.home(), i32::from(passes));
        } else if !passes {
            return jump!(cast_failed, ip, fp, thread);
        }
        ip.next(fp, thread)
    }
);

slow_handler!(cast_failed(ip, fp, thread) Throwing {
    Err(raise::class_cast(thread, Class::of(fp.object(ip.get(TESTED)).expect("null passes any cast")), ip.class(WANTED_CLASS)))
});
