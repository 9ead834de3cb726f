//! `HotSpotDiagnosticMXBean`: the VM's flags, from which libraries learn its object layout and limits.

use crate::heap_dump::Dump;
use crate::java::IO_EXCEPTION;
use davit_classfile::Type;
use davit_flags::{Flag, Kind, Origin, Value};
use davit_natives::settings::settings;
use davit_natives::support::{elements, illegal_argument, required, string_array};
use davit_natives::typed::{Native, native};
use davit_runtime::services::objects::{boxing, strings};
use davit_runtime::{Handle, Result, Thread};

davit_runtime::known! {
    ORIGIN = "com/sun/management/VMOption$Origin" {
        DEFAULT: Reference = "DEFAULT",
        VM_CREATION: Reference = "VM_CREATION",
        ENVIRON_VAR: Reference = "ENVIRON_VAR",
        CONFIG_FILE: Reference = "CONFIG_FILE",
        ERGONOMIC: Reference = "ERGONOMIC",
        MANAGEMENT: Reference = "MANAGEMENT",
    }
    FLAG = "com/sun/management/internal/Flag" {}
}

pub static NATIVES: &[Native] = &[
    native("initialize", || ()),
    native("getInternalFlagCount", || shown().len() as i32),
    native("getAllFlagNames", |thread: &Thread| {
        string_array(thread, &shown().iter().map(|flag| flag.name).collect::<Vec<_>>())
    }),
    native("getFlags", describe_each),
    native("setBooleanValue", |thread: &Thread, name: Handle, is_on: bool| change(thread, name, is_on.into())),
    native("setLongValue", |thread: &Thread, name: Handle, number: i64| {
        change(thread, name, Value::Integer(number.into()))
    }),
    native("setDoubleValue", |thread: &Thread, name: Handle, number: f64| change(thread, name, Value::Real(number))),
    native("setStringValue", |thread: &Thread, name: Handle, text: Handle| {
        change(thread, name, Value::Text(strings::to_rust(text).into()))
    }),
    native("dumpHeap0", |thread: &Thread, _: Handle, path: Handle, collects: bool| {
        let written = Dump { collects, ..Dump::to(strings::to_rust(path)) }.write(thread);
        written.map(drop).map_err(|error| thread.throw(&IO_EXCEPTION, error.to_string()))
    }),
];

fn shown() -> Vec<Flag> {
    settings().flags.read().shown().collect()
}

fn find(name: Handle) -> Option<Flag> {
    Flag::find(&strings::to_rust(name)).filter(|flag| settings().flags.read().shows(flag))
}

/// Without `names`, this describes every flag. It gives how many it has found.
fn describe_each(thread: &Thread, names: Option<Handle>, into: Handle, _count: i32) -> Result<i32> {
    let named = |names| elements(names).filter_map(|name| required(thread, name).map(find).transpose()).collect();
    let mut flags = names.map_or_else(|| Ok(shown()), named)?;
    flags.truncate(into.length());
    for (index, flag) in flags.iter().enumerate() {
        thread.scope(|| describe(thread, flag).map(|flag| into.set_element(index, Some(flag))))?;
    }
    Ok(flags.len() as i32)
}

fn describe(thread: &Thread, flag: &Flag) -> Result<Handle> {
    const CONSTRUCTOR: &str = "(Ljava/lang/String;Ljava/lang/Object;ZZLcom/sun/management/VMOption$Origin;)V";
    let (value, origin) = settings().flags.read().get(flag.name);
    let value = match value {
        Value::Switch(is_on) => boxing::wrap(thread, is_on.into(), Type::Boolean)?,
        Value::Integer(number) => boxing::wrap(thread, (number as i64).into(), Type::Long)?,
        Value::Real(number) => boxing::wrap(thread, number.into(), Type::Double)?,
        Value::Text(text) => Some(strings::from_rust(thread, &text.to_string_lossy())?),
    };
    ORIGIN.initialised(thread)?;
    let origin = match origin {
        Origin::Default => &DEFAULT,
        Origin::CommandLine => &VM_CREATION,
        Origin::Environment => &ENVIRON_VAR,
        Origin::File => &CONFIG_FILE,
        Origin::Ergonomic => &ERGONOMIC,
        Origin::Management => &MANAGEMENT,
    };
    let (name, is_open) = (strings::from_rust(thread, flag.name)?, (flag.kind == Kind::Manageable).into());
    thread.construct(
        FLAG.get(),
        CONSTRUCTOR,
        &[name.into(), value.into(), is_open, is_open, origin.get_static().into()],
    )
}

fn change(thread: &Thread, name: Handle, value: Value) -> Result<()> {
    let flag = find(name).filter(|flag| flag.kind == Kind::Manageable && flag.admits(&value));
    let refuse = || illegal_argument(thread, format!("{} error: it cannot be set to {value}", strings::to_rust(name)));
    let flag = flag.ok_or_else(refuse)?;
    settings().flags.write().set(flag.name, value, Origin::Management);
    Ok(())
}
