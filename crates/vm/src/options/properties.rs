//! The options that reach the class library as system properties.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::grammar::Grammar;
use super::spelling::split_once;
use super::{Environment, Options, Target, is_java_agent};

pub fn define(parsed: &Grammar, environment: Environment, options: &mut Options, notices: &mut Vec<String>) {
    let is_source = matches!(options.target, Target::Source(_));
    let mut roots = parsed.add_modules.clone();
    roots.extend(is_source.then(|| "ALL-DEFAULT".into()));
    roots.extend(options.agents.iter().any(|agent| is_java_agent(agent)).then(|| "java.instrument".into()));
    let numbered = [
        ("jdk.module.addmods", &roots),
        ("jdk.module.addreads", &parsed.add_reads),
        ("jdk.module.addexports", &parsed.add_exports),
        ("jdk.module.addopens", &parsed.add_opens),
        ("jdk.module.patch", &parsed.patch_module),
        ("jdk.module.enable.native.access", &parsed.enable_native_access),
    ];
    let single = [
        ("jdk.module.path", &parsed.module_path),
        ("jdk.module.upgrade.path", &parsed.upgrade_module_path),
        ("jdk.module.limitmods", &parsed.limit_modules),
        ("jdk.module.illegal.native.access", &parsed.illegal_native_access),
    ];

    for (name, value) in parsed.definitions.iter().map(|definition| split_once(definition, b'=')) {
        let mut reserved = numbered.iter().map(|row| row.0).chain(single.iter().map(|row| row.0));
        if reserved.any(|prefix| matches!(name.as_bytes().strip_prefix(prefix.as_bytes()), Some([] | [b'.', ..]))) {
            notices
                .push(format!("davit: warning: ignoring -D{}, which is reserved for a module option", name.display()));
        } else {
            options.set_property(name, value.unwrap_or_default());
        }
    }
    for (prefix, values) in numbered {
        for (index, value) in values.iter().enumerate() {
            options.set_property(format!("{prefix}.{index}"), value);
        }
    }
    let direct_memory =
        options.flags.is_set("MaxDirectMemorySize").then(|| options.flags.number("MaxDirectMemorySize"));
    let switch = |is_on: bool| is_on.then(|| OsString::from("true"));
    let others = [
        ("jdk.module.validation", &switch(parsed.validate_modules)),
        ("jdk.module.showModuleResolution", &switch(parsed.show_module_resolution)),
        ("jdk.internal.javac.source", &parsed.source),
        ("sun.misc.unsafe.memory.access", &parsed.sun_misc_unsafe_memory_access.as_ref().map(OsString::from)),
        ("sun.nio.MaxDirectMemorySize", &direct_memory.map(|size| size.to_string().into())),
    ];
    for (name, value) in single.into_iter().chain(others) {
        if let Some(value) = value {
            options.set_property(name, value);
        }
    }
    if parsed.illegal_access.is_some() {
        notices.push("davit: warning: ignoring --illegal-access, which Java 17 removed".to_owned());
    }
    let class_path = parsed.class_path.clone().or_else(|| environment("CLASSPATH"));
    let default = if matches!(options.target, Target::Class(_) | Target::Source(_)) { "." } else { "" };
    define_launch(class_path.as_deref().unwrap_or(default.as_ref()), options);
}

fn define_launch(class_path: &OsStr, options: &mut Options) {
    let target = options.target.clone();
    match &target {
        Target::Jar(file) => options.set_property("java.class.path", file),
        _ => options.set_property("java.class.path", expand_wildcards(class_path)),
    }
    if let Target::Module(main) = &target {
        options.set_property("jdk.module.main", split_once(main, b'/').0);
    }
    if let Target::Class(main) | Target::Jar(main) | Target::Module(main) | Target::Source(main) = &target {
        let words: Vec<&OsStr> = [main].into_iter().chain(&options.arguments).map(OsString::as_os_str).collect();
        options.set_property("sun.java.command", words.join(OsStr::new(" ")));
    }
    if target != Target::Host {
        options.set_property("sun.java.launcher", "SUN_STANDARD");
    }
}

/// Replaces each `folder/*` with the jars in the folder. They are sorted, so that a launch is repeatable.
pub fn expand_wildcards(class_path: &OsStr) -> OsString {
    let entries = class_path.as_bytes().split(|&byte| byte == b':').flat_map(|entry| {
        let literal = OsStr::from_bytes(entry);
        let mut jars = match entry.strip_suffix(b"*") {
            Some(folder @ ([] | [.., b'/'])) if !Path::new(literal).exists() => {
                jars_in(OsStr::from_bytes(folder).as_ref())
            }
            _ => Vec::new(),
        };
        if jars.is_empty() {
            jars.push(literal.to_owned());
        }
        jars
    });
    entries.collect::<Vec<_>>().join(OsStr::new(":"))
}

fn jars_in(folder: &Path) -> Vec<OsString> {
    let names = Path::new(".").join(folder).read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    let is_jar = |name: &[u8]| (name.ends_with(b".jar") || name.ends_with(b".JAR")) && !name.contains(&b':');
    let mut jars: Vec<_> =
        names.filter(|name| is_jar(name.as_bytes())).map(|name| folder.join(name).into_os_string()).collect();
    jars.sort();
    jars
}
