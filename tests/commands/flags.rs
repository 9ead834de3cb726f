use crate::{Program, support};

#[test]
fn every_flag_of_the_jdks_own_vm_is_known() {
    let java = support::JAVA_HOME.join("bin/java");
    let listed = support::run(java, ["-XX:+PrintFlagsInitial"], &std::env::temp_dir()).stdout;
    let names: Vec<_> = listed.lines().skip(1).filter_map(|line| line.split_whitespace().nth(1)).collect();
    let unknown: Vec<_> = names.iter().filter(|name| davit_flags::Flag::find(name).is_none()).collect();
    assert!(names.len() > 400 && unknown.is_empty(), "{unknown:?}");
}

#[test]
fn listings_give_values_and_origins() {
    let outcome =
        Program::new("").davit("-XX:MaxRAM=1g -Xss2m -XX:+PrintFlagsFinal -XX:+PrintCommandLineFlags -version");
    outcome.expect(0, "-XX:MaxHeapSize=268435456 -XX:MaxRAM=1073741824 ").expect(0, "64-Bit");
    let rows: Vec<_> = outcome.stdout.lines().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for row in [
        "size_t MaxHeapSize = 268435456 {product} {ergonomic}",
        "intx ThreadStackSize = 2048 {product} {command line}",
        "ccstr HeapDumpPath = {manageable} {default}",
    ] {
        assert!(rows.iter().any(|found| found == row), "no {row}");
    }
}

#[test]
fn every_command_for_an_error_runs() {
    let outcome = Program::with_main("System.out.println(new long[1 << 24].length);").shell(
        "$0 -Xmx16m -XX:OnOutOfMemoryError='echo -n a >> ran; echo -n b >> ran' -XX:OnOutOfMemoryError='echo -n c >> ran' \
         -XX:+CrashOnOutOfMemoryError -XX:OnError='test %p = $PPID && cat ran' -XX:+ErrorFileToStdout Main",
    );
    outcome.expect(134, "Java frames:").expect(134, "...\nabc");
}

#[test]
fn logs_are_named_rotated_and_kept() {
    let program = Program::with_main("for (int i = 0; i < args.length * 12; i++) System.gc();");
    program.write("gc.log", "earlier");
    program.davit("-Xloggc:gc.log -Xlog:class+load:classes-%p.log:none Main").expect(0, "");
    assert_eq!(program.read("gc.log.0"), b"earlier");
    program.shell("grep -h '^Main source' classes-[0-9]*.log").expect(0, "Main source: file:");
    program.davit("-Xlog:gc:small.log:pid,tags:filecount=2,filesize=200 Main collect").expect(0, "");
    program.shell("echo small.*; find small.* -size +300c | wc -l").expect(0, "small.log small.log.0 small.log.1\n0\n");
    program.shell("cat small.*").expect(0, "][gc] GC(11) Pause Full");
    program.davit("-Xlog:gc:numbered.log -Xlog:class+load:#2:none Main").expect(0, "");
    program.shell("cat numbered.log").expect(0, "\nMain source: file:");
}

#[test]
fn finalization_and_unloading_can_be_switched_off() {
    let program = Program::new(
        r#"protected void finalize() { System.out.print("finalized "); }
        public static void main(String[] args) throws Exception {
            new Main();
            byte[] bytes = Main.class.getResourceAsStream("Main.class").readAllBytes();
            var hidden = new java.lang.ref.WeakReference<>(java.lang.invoke.MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass());
            System.gc();
            System.runFinalization();
            System.out.println(hidden.get() == null ? "unloaded" : "kept");
        }"#,
    );
    program.davit("Main").expect(0, "unloaded");
    assert_eq!(program.davit("--finalization=disabled -Xnoclassgc Main").stdout, "kept\n");
}

#[test]
fn modules_are_described() {
    let program = Program::new("");
    program.davit("--describe-module java.sql").expect(0, "exports javax.sql");
    program.davit("-d absent").expect(1, "absent not found");
}

#[test]
fn a_command_for_an_error_can_have_the_threads_dumped() {
    let program = Program::with_main("System.out.println(new long[1 << 24].length);");
    program.write("await", "until grep -q 'at Main.main' out; do sleep 0.01; done");
    let outcome = program.shell("$0 -Xmx16m -XX:OnOutOfMemoryError='kill -QUIT %p; sh await' Main >out; cat out");
    outcome.expect(0, "Full thread dump");
}
