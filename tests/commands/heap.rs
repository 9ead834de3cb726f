use crate::Program;

#[test]
fn stats_count_every_change_of_lock_state() {
    let program = Program::with_main(
        "Object lock = new Object() {};
        Thread other = new Thread(() -> { synchronized (lock) { lock.notify(); } });
        synchronized (lock) { other.start(); lock.wait(); }",
    );
    for mode in ["--Xint", "--Xcomp"] {
        let outcome = program.davit(&format!("{mode} --stats -XX:+UseBiasedLocking Main"));
        for change in ["biases", "revocations", "inflations", "deflations"] {
            assert!(outcome.counter(&format!("lock {change}")) > 0, "{outcome:#?}");
        }
    }
    assert_eq!(program.davit("--stats -XX:-UseBiasedLocking Main").counter("lock biases"), 0);
}

#[test]
fn the_heap_grows_with_need_and_gives_memory_back() {
    let program = Program::new(
        r#"static long resident() throws Exception {
            return Long.parseLong(java.nio.file.Files.readString(java.nio.file.Path.of("/proc/self/statm")).split(" ")[1]) >> 8;
        }
        static Object[] data;
        public static void main(String[] args) throws Exception {
            long before = resident();
            data = new Object[400_000];
            for (int i = 0; i < data.length; i++) data[i] = new byte[1000];
            long full = resident();
            data = null;
            System.gc();
            System.out.println((before < 100) + " " + (full > 380) + " " + (resident() < 150));
        }"#,
    );
    program.davit("-Xlog:gc -Xmx1g Main").expect(0, "true true true").expect(0, "Pause Full (System.gc())");
}

#[test]
fn sizes_are_honoured_or_refused_with_the_limit() {
    let program = Program::with_main(r#"System.out.println("max " + (Runtime.getRuntime().maxMemory() >> 20) + ".");"#);
    program.davit("-Xmx27g Main").expect(0, "max 27648.");
    program.davit("-XX:MaxRAM=1g -XX:MaxRAMPercentage=50 Main").expect(0, "max 512.");
    program.davit("-Xmx40g Main").expect(1, "at most 27g");
}

#[test]
fn unreachable_classes_are_freed_without_being_asked() {
    let program = Program::with_main(
        r#"byte[] bytes = Main.class.getResourceAsStream("Main.class").readAllBytes();
        for (int i = 0; i < 30_000; i++) java.lang.invoke.MethodHandles.lookup().defineHiddenClass(bytes, true);"#,
    );
    assert!(program.davit("--stats Main").counter("classes unloaded") > 5_000);
}
