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
    program.davit("-Xmx300g Main").expect(0, "max 307200.");
    program.davit("-Xmx5000g Main").expect(1, "at most 4096g");
}

#[test]
fn the_width_of_references_follows_the_heaps_size() {
    let program = Program::with_main(r#"System.out.println("scale " + sun.misc.Unsafe.ARRAY_OBJECT_INDEX_SCALE);"#);
    for (options, scale) in [("-Xmx27g", 4), ("-Xmx28g", 8), ("-Xmx27g", 4), ("-Xmx64m -XX:-UseCompressedOops", 8)] {
        program.davit(&format!("{options} Main")).expect(0, &format!("scale {scale}"));
    }
}

#[test]
fn an_idle_program_gives_back_even_the_memory_between_its_objects() {
    let program = Program::new(&format!(
        r#"static Object[] data = new Object[1_500_000];
        public static void main(String[] args) throws Exception {{
            for (int i = 0; i < data.length; i++) data[i] = new long[] {{i, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}};
            long full = resident(), sum = 0;
            for (int i = 0; i < data.length; i++) if (i % 40 != 0) data[i] = null;
            while (resident() > full - 170) Thread.sleep(100);
            for (int i = 0; i < data.length; i += 40) sum += ((long[]) data[i])[0];
            System.out.println("sum " + sum);
        }} {RESIDENT}"#
    ));
    let outcome = program.davit("--stats -Xlog:gc -Xmx1g Main");
    outcome.expect(0, "sum 28124250000").expect(0, "(Idle)").expect(0, "Concurrent Cycle");
    assert_eq!(outcome.counter("full collections"), 0);
}

#[test]
fn a_program_that_outruns_the_marker_is_slowed_and_only_a_full_heap_is_compacted() {
    let program = Program::with_main(
        r#"var queue = new java.util.ArrayDeque<Object[]>();
        for (int i = 0; i < 6_000_000; i++) {
            queue.add(new Object[8]);
            if (args.length == 0 && queue.size() > 700_000) queue.remove();
        }"#,
    );
    let outcome = program.davit("--stats -Xmx64m Main");
    assert!(outcome.counter("concurrent cycles") > 3 && outcome.counter("full collections") == 0, "{outcome:#?}");
    program.davit("-Xlog:gc -Xmx64m Main keep").expect(1, "Pause Full (Last Resort)").expect(1, "Java heap space");
}

#[test]
fn stores_alone_bring_about_pauses_so_that_none_has_a_long_log() {
    let program = Program::with_main(
        r#"Object[] large = new Object[20_000_000];
        System.gc();
        for (int i = 0; i < large.length; i += 100) large[i] = args;"#,
    );
    ["--Xint", "--Xcomp"]
        .iter()
        .for_each(|mode| _ = program.davit(&format!("{mode} -Xlog:gc Main")).expect(0, "(Log Full)"));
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
