use crate::Program;

#[test]
fn a_fault_writes_one_report_without_secrets() {
    let program = Program::new(
        r#"static void poke(sun.misc.Unsafe unsafe) { unsafe.putInt(64L, 1); }
        public static void main(String[] args) throws Exception {
            java.lang.reflect.Field field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            poke((sun.misc.Unsafe) field.get(null));
        }"#,
    );
    for mode in ["--Xint", "--Xcomp"] {
        program
            .davit(&format!("{mode} -Dtoken=hunter2 -Xmx64m -XX:ErrorFile=report.log Main"))
            .expect(134, "/report.log");
        let report = String::from_utf8(program.read("report.log")).unwrap();
        for part in
            ["Cause: SIGSEGV", "Thread: \"main\"", "at Main.main(Main.java:", "Native frames:", "-Xmx64m", "Heap: "]
        {
            assert!(report.contains(part), "no {part} in {report}");
        }
        assert!(!report.contains("hunter2") && !report.contains("C.UTF-8"), "{report}");
    }
}

#[test]
fn a_panic_is_reported_on_standard_error_when_the_file_cannot_be_written() {
    let program = Program::with_main("System.out.println(new long[1 << 24].length);");
    let outcome = program.davit("-Xmx16m -XX:+CrashOnOutOfMemoryError -XX:ErrorFile=absent/report.log Main");
    outcome.expect(134, "OutOfMemoryError: Java heap space").expect(134, "at Main.main(Main.java:1)");
}
