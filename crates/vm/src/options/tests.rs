use std::os::unix::ffi::OsStringExt;

use super::*;

fn parse_with(line: &str, variables: &[(&str, &str)]) -> (Result<Options, Exit>, Vec<String>) {
    let environment = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.into());
    let mut notices = Vec::new();
    (parse_in(words::of_variable(line.as_bytes()).unwrap(), &environment, &mut notices), notices)
}

fn accepted(line: &str) -> Options {
    parse_with(line, &[]).0.unwrap()
}

fn refusal(line: &str) -> String {
    let exit = parse_with(line, &[]).0.unwrap_err();
    assert_eq!((exit.status, exit.stream), (1, Stream::Stderr), "{line}");
    exit.message
}

#[test]
fn the_grammar_is_consistent() {
    <grammar::Grammar as clap::CommandFactory>::command().debug_assert();
}

#[test]
fn options_end_at_the_program() {
    for (line, target) in [
        ("Main", Target::Class("Main".into())),
        ("Absent.java", Target::Class("Absent.java".into())),
        ("--source 17 script", Target::Source("script".into())),
        ("-jar -Xss1m app.jar", Target::Jar("app.jar".into())),
        ("--module=app/a.B", Target::Module("app/a.B".into())),
    ] {
        let options = accepted(&format!("{line} -Dx=1 --help @file ''"));
        assert_eq!(options.property("x"), None);
        assert_eq!(options.target, target);
        assert_eq!(options.arguments, ["-Dx=1", "--help", "@file", ""]);
    }
}

#[test]
fn later_options_win() {
    let options = accepted("-Xmx1g -XX:MaxHeapSize=64M -Dx=1 -Dx=a=b -Dbare -cp a -Djava.class.path=b Main");
    assert_eq!(options.flags.number("MaxHeapSize"), 64 << 20);
    assert_eq!(["x", "bare", "java.class.path"].map(|name| options.property(name).unwrap()), ["a=b", "", "b"]);
    let modes = [("-Xint", Mode::Interpret), ("--Xcomp", Mode::Compile), ("-Xmixed", Mode::Mixed)];
    for (first, _) in modes {
        for (second, mode) in modes {
            assert_eq!(accepted(&format!("{first} {second} Main")).mode, mode);
        }
    }
}

#[test]
fn properties_keep_their_bytes() {
    let line = vec![OsString::from_vec(b"-Dx=\xff".to_vec()), "Main".into()];
    let options = parse_in(line, &|_| None, &mut Vec::new()).unwrap();
    assert_eq!(options.property("x").unwrap().as_encoded_bytes(), b"\xff");
}

#[test]
fn variables_surround_the_command_line() {
    let variables = [
        ("JAVA_TOOL_OPTIONS", "-Da='t t' -Db=t -Dc=t -Dd=t"),
        ("JDK_JAVA_OPTIONS", "-Db=j -Dc=j -Dd=j"),
        ("_JAVA_OPTIONS", "-Dd=last"),
        ("CLASSPATH", "classes"),
    ];
    let (options, notices) = parse_with("-Dc=line -Dd=line Main", &variables);
    let options = options.unwrap();
    let values = ["a", "b", "c", "d", "java.class.path"].map(|name| options.property(name).unwrap());
    assert_eq!(values, ["t t", "j", "line", "last", "classes"]);
    assert_eq!(notices[0], "NOTE: Picked up JDK_JAVA_OPTIONS: -Db=j -Dc=j -Dd=j");
    for refused in ["-jar app.jar", "Main", "-Da=\"open"] {
        assert!(parse_with("Main", &[("JDK_JAVA_OPTIONS", refused)]).0.is_err());
    }
}

#[test]
fn argument_files_quote_escape_and_comment() {
    let text = b"# all\r\n-a=\"x y\"z 'q\"#' # rest\r\n\"t\\tb\\\\\" c\\d\x0c\"one \\\r\n   two\" \"\" \"open\nlast";
    assert_eq!(words::of_file(text), ["-a=x yz", "q\"#", "t\tb\\", "c\\d", "one two", "", "open", "last"]);
}

#[test]
fn argument_files_and_wildcards_expand() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().display();
    for name in ["b.jar", "a.JAR", "c.zip"] {
        std::fs::write(folder.path().join(name), format!("-cp :{path}/*:none/* Main @one")).unwrap();
    }
    let options = accepted(&format!("@{path}/c.zip @two"));
    assert_eq!(options.property("java.class.path").unwrap(), &*format!(":{path}/a.JAR:{path}/b.jar:none/*"));
    assert_eq!(options.property("sun.java.command").unwrap(), "Main @one @two");
    assert_eq!(accepted("@@Main").target, Target::Class("@Main".into()));
    assert_eq!(refusal("@absent Main"), "Error: could not open `absent'");
}

#[test]
fn module_options_become_properties() {
    let options = accepted("-p mods --add-opens a/b=c --add-opens=d/e=f -Djdk.module.addopens.2=x -m app/Main");
    let names = ["path", "addopens.0", "addopens.1", "addopens.2", "main"];
    let values = names.map(|name| options.property(&format!("jdk.module.{name}")).and_then(OsStr::to_str));
    assert_eq!(values, [Some("mods"), Some("a/b=c"), Some("d/e=f"), None, Some("app")]);
    assert_eq!(options.vm_arguments[..2], ["--module-path=mods", "--add-opens=a/b=c"]);
}

#[test]
fn assertions_keep_their_order() {
    let assertions =
        accepted("-ea -esa -da:p... -enableassertions:... -ea:p.A -disablesystemassertions Main").assertions;
    assert!(assertions.user_default && !assertions.system_default);
    assert_eq!(assertions.packages, [("p".to_owned(), false), (String::new(), true)]);
    assert_eq!(assertions.classes, [("p.A".to_owned(), true)]);
}

#[test]
fn malformed_sizes_are_refused() {
    for option in
        ["-Xmx", "-Xmx64mb", "-Xmx1.5g", "-Xmx-1", "-Xmx64", "-Xmx99999999t", "-Xmxé", "-Xms2g -Xmx1g", "-Xss1k"]
    {
        refusal(&format!("{option} Main"));
    }
}

#[test]
fn unknown_options_are_refused_with_a_suggestion() {
    assert!(
        refusal("-XX:+UseG1GCC Main").starts_with("Unrecognized VM option 'UseG1GCC'\nDid you mean '(+/-)UseG1GC'?")
    );
    assert!(refusal("--add-open=x Main").starts_with("Unrecognized option: --add-open=x\nDid you mean '--add-opens'?"));
    assert!(refusal("-Xnosuch Main").starts_with("Unrecognized option: -Xnosuch\nError: Could not create"));
    accepted("-XX:+NoSuch -Xnosuch --no-such=1 -XX:+IgnoreUnrecognizedVMOptions Main");
    accepted("-server -XX:-UseCompressedOops -XX:G1HeapRegionSize=4m -Xlog:what=ever::: -Xshare:auto Main");
}

#[test]
fn help_and_version_choose_their_stream() {
    assert_eq!(accepted("-version").show_version, Some(Stream::Stderr));
    assert_eq!(accepted("--version Main").target, Target::Nothing);
    assert!(matches!(parse_with("--help", &[]).0, Err(Exit { status: 0, stream: Stream::Stdout, .. })));
    assert!(matches!(parse_with("-X", &[]).0, Err(Exit { status: 0, stream: Stream::Stderr, .. })));
    assert!(refusal("").contains("Usage: davit"));
    for incomplete in ["-cp", "-jar", "-m", "--add-opens"] {
        assert!(refusal(incomplete).contains("requires"));
    }
}

#[test]
fn flags_remember_their_origins_and_lists_gather() {
    use davit_flags::Origin;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "# tuning\r\n-Inline NewRatio=5\r\nSurvivorRatio=3\n").unwrap();
    let line = format!("-XX:NewRatio=7 -XX:Flags={} -XX:OnError=b -Xss1500k Main", file.path().display());
    let flags = parse_with(&line, &[("JAVA_TOOL_OPTIONS", "-XX:OnError=a -XX:-MaxFDLimit")]).0.unwrap().flags;
    for (name, value, origin) in [
        ("Inline", "false", Origin::File),
        ("NewRatio", "7", Origin::CommandLine),
        ("MaxFDLimit", "false", Origin::Environment),
        ("OnError", "a\nb", Origin::CommandLine),
        ("ThreadStackSize", "1500", Origin::CommandLine),
        ("MinRAMPercentage", "50.000000", Origin::Default),
    ] {
        assert_eq!((flags.get(name).0.to_string(), flags.get(name).1), (value.into(), origin), "{name}");
    }
    assert_eq!(accepted("-XX:OnError=a -XX:OnError:=b Main").flags.text("OnError").unwrap(), "b");
    assert!(refusal("-XX:MaxGCPauseMillis=soon Main").starts_with("Improperly specified"));
}

#[test]
fn a_scripts_first_line_is_split() {
    let options = accepted(r#""--source 17  -Dgreeting='a b'" script "--source 21""#);
    assert_eq!(options.property("greeting").unwrap(), "a b");
    assert_eq!((options.target, options.arguments), (Target::Source("script".into()), vec!["--source 21".into()]));
}

#[test]
fn options_that_prepare_an_image_need_no_program() {
    assert_eq!(accepted("-Xshare:dump").target, Target::Nothing);
    assert_eq!(accepted("-XX:AOTMode=create -XX:AOTCache=app.aot Main").target, Target::Nothing);
    assert_eq!(accepted("-fullversion").target, Target::FullVersion(Stream::Stderr));
    assert_eq!(accepted("-Xinternalversion").target, Target::InternalVersion);
}

#[test]
fn each_log_output_has_its_own_topics() {
    use davit_tools::log::Subject::*;
    let log =
        accepted(r#"-verbose:gc -Xlog:disable -Xlog:all,gc*=off,jfr*=off:a -Xlog:GC*,class:'file="b:c"':none Main"#)
            .log;
    let outputs: Vec<_> = log.outputs.iter().map(|output| (output.destination.clone(), &output.subjects[..])).collect();
    let file = |name: &str| davit_tools::log::options::Destination::File(name.into());
    assert_eq!(
        outputs,
        [(file("a"), &[Safepoints, ClassLoading, ClassUnloading][..]), (file("b:c"), &[Collections, Spaces])]
    );
    assert_eq!(log.unmatched, ["class"]);
}
