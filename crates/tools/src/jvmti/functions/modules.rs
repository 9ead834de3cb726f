//! Modules. The JDK's own code changes them.

use super::classes::loader_of;
use crate::agents::MODULES;
use crate::java;
use crate::jvmti::call::{Call, Out, Parameter, instance_of};
use crate::jvmti::error::{Error, Status, ensure};
use davit_natives::env::JObject;
use davit_runtime::services::objects::exceptions::ILLEGAL_ARGUMENT;
use davit_runtime::services::objects::{known, strings};
use davit_runtime::{ClassRef, Handle, Value};
use std::ffi::CStr;

pub struct JavaModule(Handle);

impl Parameter for JavaModule {
    type Raw = JObject;

    fn read(raw: JObject) -> Status<JavaModule> {
        ensure(raw.parts().is_some(), Error::NullPointer)?;
        instance_of(raw, known::MODULE.get(), Error::InvalidModule).map(JavaModule)
    }
}

pub fn all(call: &Call, count: Out<i32>, first: Out<*mut JObject>) -> Status {
    call.lend_all(&davit_runtime::operations::census::modules(call.thread()), count, first)
}

pub fn named(call: &Call, loader: Option<Handle>, package: &'static CStr, module: Out<JObject>) -> Status {
    let found = loader_of(loader)?.module_of_package(package.to_bytes());
    call.lend(module, found.and_then(|found| found.object(call.thread())));
    Ok(())
}

/// An unnamed module has it all already.
fn change(call: &Call, method: &str, JavaModule(module): JavaModule, arguments: &[Value]) -> Status {
    if module.get(&known::MODULE_NAME).is_none() {
        return Ok(());
    }
    let outcome = java::call(call.thread(), MODULES.get(), method, &[&[module.into()], arguments].concat());
    outcome.map(drop).map_err(|thrown| {
        call.thread().catch(thrown, &ILLEGAL_ARGUMENT).map_or(Error::Internal, |_| Error::IllegalArgument)
    })
}

pub fn add_reads(call: &Call, module: JavaModule, other: JavaModule) -> Status {
    change(call, "addReads", module, &[other.0.into()])
}

pub fn add_access<const OPENS: bool>(
    call: &Call,
    module: JavaModule,
    package: &'static CStr,
    to: JavaModule,
) -> Status {
    let package = strings::from_mutf8(call.thread(), package.to_bytes())?;
    change(call, if OPENS { "addOpens" } else { "addExports" }, module, &[package.into(), to.0.into()])
}

pub fn add_uses(call: &Call, module: JavaModule, service: ClassRef) -> Status {
    change(call, "addUses", module, &[service.mirror().into()])
}

pub fn add_provides(call: &Call, module: JavaModule, service: ClassRef, provider: ClassRef) -> Status {
    change(call, "addProvides", module, &[service.mirror().into(), provider.mirror().into()])
}
