//! The commands about the VM's settings, classes, threads and code.

use super::arguments::Arguments;
use crate::java::{call, class_named, text};
use crate::log::options::Destination;
use davit_abi::compiled::Reason;
use davit_flags::{Flag, Kind, Origin, Value};
use davit_natives::settings::settings;
use davit_natives::support::illegal_argument;
use davit_runtime::model::{JavaFrame, World};
use davit_runtime::operations::census::loaded_classes;
use davit_runtime::{Result, Thread, vm};
use davit_runtime_stubs::compiled::{Details, FAILED_GUESSES};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::atomic::Ordering::Relaxed;
use strum::VariantArray;

pub fn command_line() -> String {
    let properties = settings().system_properties();
    let class_path = properties.iter().rfind(|(name, _)| name == "java.class.path").map(|it| it.1.clone());
    let [arguments, command, class_path] =
        [settings().arguments(), settings().command(), class_path.unwrap_or_default()];
    let [arguments, command, class_path] = [arguments.display(), command.display(), class_path.display()];
    format!(
        "VM Arguments:\njvm_args: {arguments}\njava_command: {command}\njava_class_path (initial): {class_path}\nLauncher Type: SUN_STANDARD\n"
    )
}

fn text_of(bytes: davit_runtime::Value) -> String {
    String::from_utf8_lossy(&bytes.reference().map(|bytes| bytes.to_vec()).unwrap_or_default()).into()
}

pub fn properties(thread: &Thread) -> Result<String> {
    call(thread, class_named(thread, "jdk/internal/vm/VMSupport")?, "serializePropertiesToByteArray", &[]).map(text_of)
}

pub fn dump_threads(thread: &Thread, given: &Arguments) -> Result<String> {
    let method = if given.text("-format") == "json" { "dumpThreadsToJson" } else { "dumpThreads" };
    let arguments = [text(thread, &given.path("filepath"))?, given.is_on("-overwrite").into()];
    call(thread, class_named(thread, "jdk/internal/vm/ThreadDumper")?, method, &arguments).map(text_of)
}

pub fn set_flag(thread: &Thread, given: &Arguments) -> Result<String> {
    let (name, text) = (given.text("name"), given.text("value"));
    let flag = Flag::find(name).ok_or_else(|| illegal_argument(thread, format!("flag {name} does not exist")))?;
    if flag.kind != Kind::Manageable {
        return Err(illegal_argument(thread, format!("flag '{name}' cannot be changed")));
    }
    let value = match &*text.to_lowercase() {
        "true" | "1" if flag.is_switch() => Some(Value::Switch(true)),
        "false" | "0" if flag.is_switch() => Some(Value::Switch(false)),
        _ => flag.parse(text.as_ref()).filter(|_| !flag.is_switch()),
    };
    let value = value.ok_or_else(|| illegal_argument(thread, format!("{name} cannot be set to '{text}'")))?;
    settings().flags.write().set(name, value, Origin::Management);
    Ok(if flag.is_missed { format!("{name} is not supported, and has no effect\n") } else { String::new() })
}

pub fn log(given: &Arguments) -> String {
    if given.is_on("disable") {
        crate::log::configure(|options| options.apply("disable"));
    } else if given.get("what").or(given.get("output")).or(given.get("decorators")).is_some() {
        let [what, output, decorators, limits] =
            ["what", "output", "decorators", "output_options"].map(|it| given.text(it));
        let problems =
            crate::log::configure(|options| options.apply(&format!("{what}:{output}:{decorators}:{limits}")));
        return problems.into_iter().map(|problem| problem + "\n").collect();
    }
    let outputs = crate::log::outputs().into_iter().map(|output| {
        let selections = Vec::from_iter(output.subjects.iter().map(|subject| subject.tags().join("+"))).join(",");
        let destination = match &output.destination {
            Destination::File(name) => format!("file={name}"),
            stream => format!("{stream:?}").to_lowercase(),
        };
        format!("{destination} {selections} {}\n", output.decorators.join(","))
    });
    outputs.collect()
}

pub fn loaders(thread: &Thread) -> String {
    let mut counts = BTreeMap::<_, (usize, usize)>::new();
    for class in loaded_classes(thread).into_iter().filter(|class| !class.is_array()) {
        let (classes, bytes) = counts.entry((class.loader.to_string(), std::ptr::from_ref(class.loader))).or_default();
        (*classes, *bytes) = (*classes + 1, *bytes + class.bytes.len());
    }
    let rows = counts.into_iter().map(|((name, _), (classes, bytes))| format!("{classes:8} {bytes:12}  {name}\n"));
    String::from_iter([" classes  files' bytes loader\n".to_owned()].into_iter().chain(rows))
}

pub fn code(thread: &Thread) -> String {
    let (mut text, world) = ("tier        bytes  exits  method\n".to_owned(), World::stop(thread));
    vm().policy.into_iter().for_each(|policy| {
        policy.for_each_code(&world, &mut |code| {
            let (details, size) = (Details::of(code), code.addresses.len());
            let (tier, exits) = (format!("{:?}", details.request.tier).to_lowercase(), details.setbacks.load(Relaxed));
            let entry = details.request.osr_bci.map(|bci| format!(" @ {bci}")).unwrap_or_default();
            _ = writeln!(text, "{tier:9} {size:7} {exits:6}  {}{entry}", code.methods[0]);
        });
    });
    text
}

pub fn exits(thread: &Thread) -> String {
    let mut all = Vec::from_iter(FAILED_GUESSES.lock().iter().map(|(&place, &count)| (Reverse(count), place)));
    all.sort();
    let rows = all.into_iter().filter_map(|(Reverse(count), (method, bci, reason))| {
        let (reason, at) = (
            format!("{:?}", Reason::VARIANTS[usize::from(reason)]),
            JavaFrame { method: method.checked(thread)?, bci },
        );
        Some(format!("{count:8}  {reason:12} {at}, bytecode {bci}\n"))
    });
    String::from_iter(["   times  reason       place\n".to_owned()].into_iter().chain(rows))
}
