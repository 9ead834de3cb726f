use crate::Program;

/// A method that gives the resident size, in megabytes.
const RESIDENT: &str = r#"static long resident() throws Exception {
    return Long.parseLong(java.nio.file.Files.readString(java.nio.file.Path.of("/proc/self/statm")).split(" ")[1]) >> 8;
}"#;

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
        &[
            RESIDENT,
            r#"static Object[] data;
        public static void main(String[] args) throws Exception {
            long before = resident();
            data = new Object[400_000];
            for (int i = 0; i < data.length; i++) data[i] = new byte[1000];
            long full = resident();
            data = null;
            System.gc();
            System.out.println((before < 100) + " " + (full > 380) + " " + (resident() < 150));
        }"#,
        ]
        .concat(),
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

#[test]
fn code_that_has_run_gives_its_memory_back_when_it_is_cold_or_unloaded() {
    let program = Program::new(&format!(
        r#"public static int count(int n) {{ {} return n; }}
        public static void main(String[] args) throws Exception {{
            byte[] file = Main.class.getResourceAsStream("Main.class").readAllBytes();
            var kept = new java.util.ArrayList<Class<?>>();
            for (int i = 0; i < 1100; i++) {{
                kept.add(java.lang.invoke.MethodHandles.lookup().defineHiddenClass(file, true).lookupClass());
                kept.get(i).getMethod("count", int.class).invoke(null, i);
            }}
            Object again = kept.get(0).getMethod("count", int.class).invoke(null, 1);
            long full = resident();
            kept.clear();
            System.gc();
            System.out.println(again + " bounded " + (full < 300) + ", freed " + (resident() < 80));
        }} {RESIDENT}"#,
        "n++;".repeat(10_000)
    ));
    program.davit("--Xint Main").expect(0, "10001 bounded true, freed true");
}

#[test]
fn out_of_memory_errors_are_collected_and_lose_only_their_traces_when_kept() {
    let program = Program::new(&format!(
        r#"static Object sink;
        static void fail(int depth, Object[] kept) {{
            if (depth > 0) fail(depth - 1, kept);
            else for (int i = 0; i < (kept.length > 1 ? kept.length : 16_000); i++) {{
                try {{ sink = new long[Integer.MAX_VALUE]; }} catch (OutOfMemoryError e) {{ kept[i % kept.length] = e; }}
            }}
        }}
        public static void main(String[] args) throws Exception {{
            Object[] kept = new Object[args.length == 0 ? 1 : 4500];
            fail(args.length == 0 ? 1000 : 8000, kept);
            int frames = ((Error) kept[kept.length - 1]).getStackTrace().length;
            System.out.println("small " + (resident() < 100) + ", traced " + (frames > 0));
        }} {RESIDENT}"#
    ));
    program.davit("--Xint Main").expect(0, "small true, traced true");
    program.davit("--Xint -XX:MaxJavaStackTraceDepth=8000 Main keep").expect(0, "small false, traced false");
}
