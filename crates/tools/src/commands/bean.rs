//! The `DiagnosticCommand` bean.

use super::arguments::{Form, Parameter};
use super::table::{self, Command};
use crate::java::{call_on, class_named, construct, text};
use davit_natives::support::{array_from, elements, required, string_array};
use davit_natives::typed::{Native, native};
use davit_runtime::services::objects::strings;
use davit_runtime::{ClassRef, Handle, Result, Thread, Value};

type This = Handle;

pub static NATIVES: &[Native] = &[
    // The commands never change, so there is nothing to tell.
    native("setNotificationEnabled", |_: This, _: bool| ()),
    native("getDiagnosticCommands", |thread: &Thread, _: This| {
        string_array(thread, &Vec::from_iter(table::all().map(|command| command.name)))
    }),
    native("getDiagnosticCommandInfo", |thread: &Thread, _: This, names: Handle| {
        let find = |name| table::find(thread, &strings::to_rust(required(thread, name)?));
        let commands: Vec<_> = elements(names).map(find).collect::<Result<_>>()?;
        let class = class_named(thread, "com/sun/management/internal/DiagnosticCommandInfo")?;
        array_from(thread, class, &commands, |command| describe(thread, class, command))
    }),
    native("executeDiagnosticCommand", |thread: &Thread, _: This, line: Handle| {
        strings::from_rust(thread, &table::run(thread, &strings::to_rust(line))?)
    }),
];

fn describe(thread: &Thread, class: ClassRef, command: &Command) -> Result<Handle> {
    let parameters = construct(thread, class_named(thread, "java/util/ArrayList")?, &[])?;
    let of_parameter = class_named(thread, "com/sun/management/internal/DiagnosticCommandArgumentInfo")?;
    for (position, &Parameter(name, form, description)) in (0..).zip(command.parameters) {
        let (is_named, kind) =
            (matches!(form, Form::Switch | Form::Option), if form == Form::Switch { "BOOLEAN" } else { "STRING" });
        let texts = [text(thread, name)?, text(thread, description)?, text(thread, kind)?, Value::Reference(None)];
        let traits = [(form == Form::Required).into(), is_named.into(), (form == Form::Rest).into()];
        let arguments = [&texts[..], &traits, &[Value::Int(if is_named { -1 } else { position })]].concat();
        call_on(thread, parameters, "add", &[construct(thread, of_parameter, &arguments)?.into()])?;
    }
    let impact = if command.description.ends_with("stops the program.") { "High" } else { "Low" };
    let mut arguments = vec![text(thread, command.name)?, text(thread, command.description)?, text(thread, impact)?];
    // While there is a security manager, a command names the permission that it needs.
    if class.field_named(b"permissionClass").is_some() {
        arguments.extend([
            text(thread, "java.lang.management.ManagementPermission")?,
            text(thread, "control")?,
            Value::Reference(None),
        ]);
    }
    construct(thread, class, &[&arguments[..], &[true.into(), parameters.into()]].concat())
}
