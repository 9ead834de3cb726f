use crate::Program;

/// Locks, hashes, allocates and calls through an interface, `args[0]` times.
const WORKLOAD: &str = "
    interface Shape { int area(); }
    record Square(int side) implements Shape { public int area() { return side * side; } }
    static final Object LOCK = new Object();
    static final String[] NAMES = {\"one\", \"two\"};
    static Object kept;
    static synchronized int step(Shape shape, int round) {
        synchronized (LOCK) {
            synchronized (Main.class) { kept = new int[round & 7]; }
        }
        return shape.area() + NAMES[round & 1].length() + (LOCK.hashCode() == System.identityHashCode(LOCK) ? 1 : 0);
    }
    public static void main(String[] args) throws Exception {
        for (int i = 1; i < args.length; i++) Class.forName(args[i]);
        long sum = 0;
        for (int round = Integer.parseInt(args[0]); round > 0; round--) sum += step(new Square(round & 3), round);
        System.out.println(sum);
    }";

#[test]
fn compiling_everything_interprets_nothing() {
    let program = Program::with_main(
        r#"try { throw new IllegalStateException("caught"); }
        catch (RuntimeException e) { System.out.println(java.util.stream.Stream.of(1).map(n -> e.getMessage() + n).toList()); }"#,
    );
    let outcome = program.davit("--Xcomp --stats Main");
    outcome.expect(0, "[caught1]");
    assert_eq!((outcome.counter("interpreted invocations"), outcome.counter("bail-outs")), (0, 0));
}

#[test]
fn locking_hashing_and_allocation_rarely_call_a_stub() {
    let program = Program::new(WORKLOAD);
    for options in ["-XX:-UseBiasedLocking", "-XX:+UseBiasedLocking", "-XX:TieredStopAtLevel=1"] {
        let outcome = program.davit(&format!("-Xbatch --stats {options} Main 1000000"));
        outcome.expect(0, "7500000");
        assert!(outcome.counter("interpreted invocations") < 200_000, "{outcome:#?}");
        for stub in ["MonitorEnter", "MonitorExit", "IdentityHash", "New", "NewArray"] {
            assert!(outcome.counter(&format!("stub calls {stub}")) < 10_000, "{outcome:#?}");
        }
    }
}

#[test]
fn saved_code_runs_where_classes_have_other_ids() {
    let program = Program::new(WORKLOAD);
    program.davit("-Xbatch Main 100000").expect(0, "750000");
    // Ids are addresses, so loading other classes first moves `Square`.
    let outcome = program.davit("-Xbatch -XX:+PrintCompilation Main 100000 java.util.BitSet java.util.Timer");
    let mut lines = outcome.expect(0, "750000").stdout.lines().filter(|line| line.contains("Main::step")).peekable();
    assert!(lines.peek().is_some() && lines.all(|line| line.ends_with("from the cache")), "{outcome:#?}");
}

#[test]
fn an_exit_rebuilds_inlined_frames_locks_and_removed_objects() {
    let program = Program::new(
        r#"record Pair(long first, Object second) {
            synchronized long locked(int n) { return inner(this, n); }
        }
        static synchronized long inner(Pair pair, int n) {
            if (n == 199_999) System.out.println(((Pair) pair.second).first + " " + (Thread.holdsLock(Main.class) && Thread.holdsLock(pair)));
            return pair.first;
        }
        static long outer(int n) { return 1 + new Pair(n, new Pair(-n, null)).locked(n); }
        public static void main(String[] args) {
            long sum = 0;
            for (int n = 0; n < 200_000; n++) sum += outer(n);
            System.out.println(sum + " " + Thread.holdsLock(Main.class));
        }"#,
    );
    let outcome = program.davit("-Xbatch --stats -XX:PrintCode=Main::main Main");
    outcome.expect(0, "-199999 true\n20000100000 false");
    assert!(outcome.counter("deoptimisations UntakenBranch") > 0);
    let optimised = outcome.stderr.split("[optimised]").nth(1).expect("it was optimised");
    assert!(!optimised.contains("= New"), "{optimised}");
}

#[test]
fn a_simple_array_loop_loses_its_checks_and_is_vectorised() {
    let program = Program::new(
        "static void add(int[] to, int[] from, int count) { for (int i = 0; i < count; i++) to[i] += from[i]; }
        public static void main(String[] args) {
            int[] sums = new int[101], ones = new int[101];
            java.util.Arrays.fill(ones, 1);
            for (int round = 0; round < 2000; round++) add(sums, ones, 101);
            try { add(sums, ones, 102); } catch (ArrayIndexOutOfBoundsException e) { System.out.println(sums[0] + sums[100]); }
        }",
    );
    let outcome = program.davit("-Xbatch -XX:PrintCode=Main::add Main");
    let optimised = outcome.expect(0, "4002").stderr.split("Main::add [optimised]").nth(1).expect("it was optimised");
    assert!(optimised.contains("Vector") && !optimised.contains("ThrowIndex"), "{optimised}");
}

#[test]
fn random_exits_change_no_result() {
    let outcome =
        Program::new(WORKLOAD).davit("-Xbatch -XX:+StressCompiler -XX:GCStressInterval=5000 --stats Main 100000");
    assert!(outcome.expect(0, "750000").counter("deoptimisations Stress") > 100);
}

#[test]
fn replaced_code_is_freed() {
    let outcome = Program::new(WORKLOAD).davit("-Xbatch -XX:CompileThreshold=100 --no-cache --stats Main 3000000");
    assert!(outcome.expect(0, "22500000").counter("replaced code bytes freed") > 0, "{outcome:#?}");
}

#[test]
fn a_long_counted_loop_does_not_hold_up_a_collection() {
    let program = Program::new(
        r#"static volatile int phase;
        static long spin(int count) {
            long hash = 1;
            for (int i = 0; i < count; i++) hash = Long.MAX_VALUE / (hash | 1) / (i | 1) + i;
            return hash;
        }
        public static void main(String[] args) throws Exception {
            for (int round = 0; round < 200; round++) spin(50_000);
            Thread spinner = new Thread(() -> { phase = 1; phase = spin(Integer.MAX_VALUE) == 0 ? 2 : 3; });
            spinner.setDaemon(true);
            spinner.start();
            while (phase == 0) Thread.sleep(20);
            System.gc();
            System.out.println("collected in phase " + phase);
        }"#,
    );
    program.davit("-Xbatch Main").expect(0, "collected in phase 1");
}

#[test]
fn hundreds_of_live_references_need_no_huge_frame() {
    let names: Vec<_> = (0..400).map(|number| format!("a{number}")).collect();
    let locals: String = names.iter().map(|name| format!("String[] {name} = {{\"{name}\", \"\"}};")).collect();
    let program =
        Program::with_main(&format!("{locals} System.out.println(new String[][] {{{}}}[399][0]);", names.join(",")));
    assert_eq!(program.davit("--Xcomp -Xss256k --stats Main").expect(0, "a399").counter("bail-outs"), 0);
}

#[test]
fn a_loop_that_keeps_leaving_and_entering_compiled_code_takes_no_stack() {
    let program = Program::with_main(
        "double sum = 0; long hash = 0; Object[] chain = null;
        for (int i = 0; i < 3_000_000; i++) {
            chain = new Object[] {i % 8 == 0 ? null : chain};
            hash = hash * 31 + chain.length; hash ^= hash >>> 7; hash += i * 3; hash -= i >> 1; sum += i & 1;
        }
        System.out.println(sum);",
    );
    let outcome = program.davit("-Xbatch -Xss200k -XX:+StressCompiler --stats Main");
    assert!(outcome.expect(0, "1500000.0").counter("deoptimisations Stress") > 10_000, "{outcome:#?}");
}

#[test]
fn inlining_and_entering_loops_can_be_turned_off() {
    let program = Program::new(WORKLOAD);
    let listing = |option: &str| {
        let outcome = program.davit(&format!("--no-cache -Xbatch -XX:+PrintCompilation {option} Main 1000000"));
        outcome.expect(0, "7500000");
        ["Main::main @", "Main$Square::area"].map(|line| outcome.stdout.contains(line))
    };
    assert_eq!(listing("-XX:+Inline"), [true, false]);
    assert_eq!(listing("-XX:-Inline"), [true, true]);
    assert_eq!(listing("-XX:-UseOnStackReplacement"), [false, false]);
}

#[test]
fn code_that_assumes_one_implementation_is_invalidated_or_refused_when_there_is_another() {
    let program = Program::new(
        r#"static class Base { int value() { return 1; } }
        static class Late extends Base { int value() { return 2; } }
        static Base current = new Base();
        static int step() { return current.value(); }
        static long sum() { long sum = 0; for (int i = 0; i < 100_000; i++) sum += step(); return sum; }
        static void replace() throws Exception { current = (Base) Class.forName("Main$Late").getDeclaredConstructor().newInstance(); }
        public static void main(String[] args) throws Exception {
            if (args[0].equals("first")) replace();
            long before = sum();
            if (args[0].equals("between")) replace();
            System.out.println(before + " then " + sum());
        }"#,
    );
    let run = |arguments: &str| program.davit(&format!("-Xbatch --stats {arguments}"));
    let invalidated = "methods invalidated by new classes";
    assert!(run("--no-cache Main between").expect(0, "100000 then 200000").counter(invalidated) > 0);
    for _ in 0..2 {
        assert_eq!(run("Main never").expect(0, "100000 then 100000").counter(invalidated), 0);
    }
    assert!(run("Main between").expect(0, "100000 then 200000").counter(invalidated) > 0);
    run("Main first").expect(0, "200000 then 200000");
    run("Main never").expect(0, "100000 then 100000");
}

#[test]
fn the_hottest_code_is_probed_and_refined_and_survives_a_change_of_phase() {
    let program = Program::new(
        r#"interface Step { int next(int x); }
        static final Step[] STEPS = {x -> x + 1, x -> x + 2, x -> x + 3, x -> x + 4};
        static int apply(Step step, int x) { return x < 0 ? -step.next(-x) : step.next(x); }
        static int work(int kind, int x) { for (int i = 0; i < 1000; i++) x = apply(STEPS[kind], x); return x; }
        public static void main(String[] args) throws Exception {
            for (int kind = 0; kind < 4; kind++) apply(STEPS[kind], 1);
            var log = java.nio.file.Path.of("log");
            while (!java.nio.file.Files.readString(log).matches("(?s).*refined +Main::work.*")) {
                for (int i = 0; i < 20_000; i++) if (work(0, i) != i + 1000) throw new AssertionError();
            }
            long sum = 0;
            for (int i = 0; i < 4000; i++) sum += work(i & 3, i % 3 - 1);
            System.err.println("sum " + sum);
        }"#,
    );
    let outcome = program.shell(
        "$0 --no-cache --stats -XX:CompileThreshold=500 -XX:-UseOnStackReplacement -XX:+PrintCompilation Main > log",
    );
    assert!(outcome.expect(0, "sum 3329999").counter("compilations probing") > 0);
}
