use crate::Program;
use crate::support::{self, DAVIT, JAVA_HOME};

/// `run` prints what a diagnostic command gives.
fn with_commands(body: &str) -> Program {
    Program::new(&format!(
        r#"static void run(String operation, String... words) throws Exception {{
            var name = new javax.management.ObjectName("com.sun.management:type=DiagnosticCommand");
            var server = java.lang.management.ManagementFactory.getPlatformMBeanServer();
            String[] types = words.length == 0 ? null : new String[] {{String[].class.getName()}};
            System.out.println(server.invoke(name, operation, words.length == 0 ? null : new Object[] {{words}}, types));
        }}
        public static void main(String[] args) throws Throwable {{ {body} }}"#
    ))
}

#[test]
fn recordings_hold_what_they_do_on_the_jdk() {
    let folder = tempfile::TempDir::new().unwrap();
    support::javac([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/operations/Recordings.java")], folder.path());
    let outcome = support::run(DAVIT, ["Recordings"], folder.path());
    outcome.expect(0, "120000 sales, of which whole: 120000");
    let reference = support::run(JAVA_HOME.join("bin/java"), ["Recordings"], folder.path());
    // HotSpot loses a few constants as chunks end.
    let rest = |output: &str| Vec::from_iter(output.lines().filter(|line| !line.contains("whole")).map(String::from));
    assert_eq!(rest(&outcome.stdout), rest(&reference.stdout));
}

#[test]
fn a_sample_finds_a_method_that_has_no_safepoint() {
    let mixing = "x = Long.rotateLeft(x * 31, 5) + x / 7;".repeat(300);
    let program = Program::new(&format!(
        r#"static long sink;
        static long straight(long x) {{ {mixing} return x; }}
        public static void main(String[] args) {{
            for (long end = System.nanoTime() + 2_000_000_000; System.nanoTime() < end; ) sink = straight(sink + 1);
        }}"#
    ));
    let line = r#""$0" -XX:StartFlightRecording=filename=a.jfr,settings=profile Main &&
        "$JAVA_HOME/bin/jfr" print --events jdk.ExecutionSample --stack-depth 1 a.jfr"#;
    let outcome = program.shell(line);
    let count = |method| outcome.expect(0, "Started recording 1").stdout.matches(method).count();
    assert!(count("Main.straight(") > 2 * count("Main.main("), "{outcome:#?}");
}

#[test]
fn a_heap_dump_is_private_and_whole_and_a_full_disk_is_survived() {
    let program = with_commands(
        r#"long[] large = new long[400_000];
        large[399_999] = 0x6461766974212121L;
        run("gcHeapDump", "-gz=1", "a.gz");
        run("gcHeapDump", "a.gz");
        run("gcHeapDump", "-overwrite", "/dev/full");
        var in = new java.io.DataInputStream(new java.util.zip.GZIPInputStream(new java.io.FileInputStream("a.gz")));
        in.skipNBytes(31);
        boolean hasArray = false;
        for (int tag; (tag = in.readByte()) != 0x2c; ) {
            in.readInt();
            hasArray |= new String(in.readNBytes(in.readInt()), "ISO-8859-1").endsWith("davit!!!") && tag == 0x1c;
        }
        System.out.println("whole: " + (hasArray && in.readAllBytes().length == 8 && large.length > 0));"#,
    );
    let outcome = program.shell(r#""$0" Main && stat -c 'mode %a' a.gz"#);
    for text in ["Heap dump file created", "a.gz: File exists", "No space left on device", "whole: true", "mode 600"] {
        outcome.expect(0, text);
    }
}

#[test]
fn the_counters_file_is_private_and_goes_at_exit() {
    let program = Program::with_main(
        r#"var file = java.nio.file.Path.of("/tmp/hsperfdata_" + System.getProperty("user.name"), "" + ProcessHandle.current().pid());
        while (!java.nio.file.Files.exists(file)) Thread.sleep(5);
        System.out.print(java.nio.file.Files.getPosixFilePermissions(file).size() + " permissions " + file);"#,
    );
    let outcome = program.davit("Main");
    let file = outcome.expect(0, "2 permissions").stdout.rsplit(' ').next().unwrap();
    assert!(!std::path::Path::new(file).exists());
}

#[test]
fn commands_show_code_and_exits_and_change_logs_and_flags() {
    let program = with_commands(
        r#"class Hot { static int of(int x) { return x == 299_999 ? String.valueOf(x).length() : x; } }
        long sum = 0;
        for (int i = 0; i < 300_000; i++) sum += Hot.of(i);
        run("compilerCodelist");
        run("compilerExits");
        run("vmLog", "what=gc+heap,safepoint,nothing", "decorators=tags");
        run("gcRun");
        run("vmSetFlag", "HeapDumpPath", "'two words'");
        run("vmFlags", "-all=false");
        run("gcFinalizerInfo");
        run("vmInfo");
        run("help", "JFR.start");
        run("vmSetFlag", "MaxHeapSize", "1g");"#,
    );
    let outcome = program.davit("-Xbatch Main");
    let texts = [
        "optimised",
        "Hot.of(Main.java:",
        "nothing selects nothing",
        "[gc,heap] GC(",
        "[safepoint] Safepoint \"Collection\"",
        "-XX:HeapDumpPath=two words",
        "waiting for finalization",
        "Metaspace used",
        "maxage",
        "flag 'MaxHeapSize' cannot be changed",
    ];
    texts.into_iter().for_each(|text| _ = outcome.expect(1, text));
}

#[test]
fn an_option_that_is_not_supported_says_so_once() {
    let options = "-XX:+PrintInlining -XX:+PrintInlining -XX:NativeMemoryTracking=summary -Xlog:jni -verbose:jni";
    let quiet = "-XX:+UseG1GC -XX:-PrintAssembly -XX:NativeMemoryTracking=summary -Xlog:os=off";
    let outcome = Program::with_main("").davit(&format!("{options} {quiet} Main"));
    assert_eq!(outcome.expect(0, "-XX:PrintInlining is not supported").stderr.lines().count(), 4, "{outcome:#?}");
}
