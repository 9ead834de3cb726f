//! The JDK's tools, which are Java programs with a launcher of their own.

use super::properties::expand_wildcards;
use super::{Environment, Exit};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

/// Each tool's name and main class, then any options that its VM needs. A JDK may lack some of the tools.
const TOOLS: &str = "\
    jar jdk.jartool/sun.tools.jar.Main
    jarsigner jdk.jartool/sun.security.tools.jarsigner.Main
    javac jdk.compiler/com.sun.tools.javac.Main --add-modules=ALL-DEFAULT
    javadoc jdk.javadoc/jdk.javadoc.internal.tool.Main --add-modules=ALL-DEFAULT
    javap jdk.jdeps/com.sun.tools.javap.Main
    jcmd jdk.jcmd/sun.tools.jcmd.JCmd
    jconsole jdk.jconsole/sun.tools.jconsole.JConsole --add-modules=ALL-DEFAULT --add-opens=java.base/java.io=jdk.jconsole
    jdb jdk.jdi/com.sun.tools.example.debug.tty.TTY
    jdeprscan jdk.jdeps/com.sun.tools.jdeprscan.Main
    jdeps jdk.jdeps/com.sun.tools.jdeps.Main
    jfr jdk.jfr/jdk.jfr.internal.tool.Main
    jimage jdk.jlink/jdk.tools.jimage.Main
    jinfo jdk.jcmd/sun.tools.jinfo.JInfo
    jlink jdk.jlink/jdk.tools.jlink.internal.Main --add-modules=ALL-DEFAULT
    jmap jdk.jcmd/sun.tools.jmap.JMap
    jmod jdk.jlink/jdk.tools.jmod.Main
    jnativescan jdk.jdeps/com.sun.tools.jnativescan.Main
    jpackage jdk.jpackage/jdk.jpackage.main.Main
    jps jdk.jcmd/sun.tools.jps.Jps
    jrunscript java.scripting/com.sun.tools.script.shell.Main --add-modules=ALL-DEFAULT
    jshell jdk.jshell/jdk.internal.jshell.tool.JShellToolProvider
    jstack jdk.jcmd/sun.tools.jstack.JStack
    jstat jdk.jcmd/sun.tools.jstat.Jstat
    jstatd jdk.jstatd/sun.tools.jstatd.Jstatd
    jwebserver jdk.httpserver/sun.net.httpserver.simpleserver.JWebServer
    keytool java.base/sun.security.tools.keytool.Main
    rmiregistry java.rmi/sun.rmi.registry.RegistryImpl
    serialver jdk.compiler/sun.tools.serialver.SerialVer";

pub fn names() -> impl Iterator<Item = &'static str> {
    TOOLS.lines().filter_map(|line| line.split_whitespace().next())
}

/// Turns `--tool=NAME ARGUMENTS` into `java`'s own form, or gives `None` for any other command line.
pub fn rewrite(words: &[OsString], environment: Environment) -> Option<Result<Vec<OsString>, Exit>> {
    let name = words.first()?.to_str()?.strip_prefix("--tool=")?;
    let mut entries = TOOLS.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let Some(entry) = entries.find(|entry| entry[0] == name) else {
        let known = names().collect::<Vec<_>>().join(", ");
        return Some(Err(Exit::error(format!("Error: there is no tool named {name}. The tools are {known}."))));
    };
    let mut options: Vec<OsString> = entry[2..].iter().map(Into::into).collect();
    if let Some(class_path) = environment("CLASSPATH") {
        options.push([OsStr::new("-Denv.class.path="), &expand_wildcards(&class_path)].into_iter().collect());
    }
    let mut arguments: Vec<OsString> = Vec::new();
    for word in &words[1..] {
        let is_class_path =
            arguments.last().is_some_and(|it| it == "-cp" || it == "-classpath" || it == "--class-path");
        match word.as_bytes().strip_prefix(b"-J") {
            Some(b"") => return Some(Err(Exit::error("Error: -J requires an option directly after it".into()))),
            Some(option) => options.push(OsStr::from_bytes(option).into()),
            None if is_class_path || word.as_bytes().starts_with(b"--class-path=") => {
                let flag = if is_class_path { "" } else { "--class-path=" };
                let path = OsStr::from_bytes(&word.as_bytes()[flag.len()..]);
                arguments.push([OsStr::new(flag), &expand_wildcards(path)].into_iter().collect());
            }
            None => arguments.push(word.clone()),
        }
    }
    Some(Ok([options, vec!["-m".into(), entry[1].into()], arguments].concat()))
}
