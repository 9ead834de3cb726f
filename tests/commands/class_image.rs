use crate::cache::{files, is_stored};
use crate::{Program, support};
use std::path::PathBuf;

/// Runs the program until it has an image, and gives a run that has used that.
fn warmed(program: &Program, arguments: &str, output: &str) -> support::Outcome {
    let [.., last] = [0; 3].map(|_| program.davit(&format!("--stats {arguments}")));
    assert!(last.expect(0, output).counter("cached classes used") > 200);
    last
}

fn built(outcome: &support::Outcome) -> u64 {
    outcome.counter("classes loaded") - outcome.counter("cached classes used")
}

fn image(program: &Program) -> PathBuf {
    files(program).into_iter().max_by_key(|file| file.metadata().unwrap().len()).unwrap()
}

fn take_class(program: &Program, name: &str, source: &str) {
    program.write(name, Program::new(source).read(name));
}

#[test]
fn a_third_run_builds_nothing_and_still_initialises_everything() {
    let program = Program::new(
        r#"static class Late { static final String NAME = System.getProperty("name"); static synchronized int[] two() { return new int[2]; } }
        record Point(int x) { }
        public static void main(String[] args) {
            Runnable show = () -> System.out.println(Late.NAME + new Point(Late.two().length));
            show.run();
        }"#,
    );
    let warm = warmed(&program, "-Dname=first Main", "firstPoint[x=2]");
    assert_eq!([built(&warm), warm.counter("methods translated")], [0, 0]);
    program.davit("-Dname=second Main").expect(0, "secondPoint[x=2]");
    let log = |options: &str| program.davit(&format!("{options}-Xlog:class+load::none Main")).stdout;
    let own =
        |log: String| Vec::from_iter(log.lines().filter(|line| line.starts_with("Main")).map(|it| it[..8].to_owned()));
    assert_eq!(own(log("")), own(log("--no-cache ")));
}

#[test]
fn a_class_is_built_again_when_it_or_a_supertype_has_changed() {
    let source = |base: &str| {
        format!(
            r#"static class Base {{ {base} }}
            static class Derived extends Base {{ long own = 5; }}
            public static void main(String[] args) {{
                Derived it = new Derived();
                for (int i = 0; i < 2; i++) System.out.println(it.own + " " + it.size + " " + it.name() + " " + Base.count);
            }}"#
        )
    };
    let program = Program::new(&source(r#"int size = 1; static int count = 2; String name() { return "old"; }"#));
    warmed(&program, "Main", "5 1 old 2");
    let changed = r#"long a = 7, b = 8; int size = 3; static long c = 9; static int count = 4;
        void other() { } String name() { return "new"; }"#;
    take_class(&program, "Main$Base.class", &source(changed));
    assert_eq!(built(program.davit("--stats Main").expect(0, "5 3 new 4\n5 3 new 4")), 2);
    let without_main = |base: &str| format!("static class Base {{ {base} }}");
    take_class(&program, "Main$Base.class", &without_main("int size; static int count;"));
    program.davit("Main").expect(1, "NoSuchMethodError");
    take_class(&program, "Main$Base.class", &without_main("int size; int count; String name() { return null; }"));
    program.davit("Main").expect(1, "IncompatibleClassChangeError");
    std::fs::remove_file(program.0.path().join("Main$Base.class")).unwrap();
    program.davit("Main").expect(1, "NoClassDefFoundError");
}

#[test]
fn other_loaders_adopt_classes_only_as_they_would_build_them() {
    let program = Program::new(
        r#"public static class Base { String who() { return "base"; } public String toString() { return who(); } }
        public static class Derived extends Base { String who() { return "derived"; } }
        static class Own extends ClassLoader {
            final String names;
            Own(String names, ClassLoader parent) { super(parent); this.names = names; }
            protected Class<?> loadClass(String name, boolean links) throws ClassNotFoundException {
                if (!names.contains(name + ",")) return super.loadClass(name, links);
                try (var in = Main.class.getResourceAsStream(name + ".class")) {
                    byte[] bytes = in.readAllBytes();
                    return findLoadedClass(name) != null ? findLoadedClass(name) : defineClass(name, bytes, 0, bytes.length);
                } catch (java.io.IOException e) { throw new ClassNotFoundException(name, e); }
            }
        }
        static Object kept;
        public static void main(String[] args) throws Exception {
            for (int round = 0; round < 3; round++) {
                kept = null;
                System.gc();
                ClassLoader loader = new Own(args[0], new Own(args[1], null));
                kept = loader.loadClass("Main$Derived").getConstructor().newInstance();
                System.out.print(kept + " ");
            }
        }"#,
    );
    // The first round's classes are the image's, and are unloaded in the second.
    assert_eq!(built(&warmed(&program, "Main Main$Base,Main$Derived, none", "derived derived derived ")), 4);
    program.davit("Main Main$Derived, Main$Base,").expect(0, "base base base ");
}

#[test]
fn access_is_checked_in_each_run() {
    let program = Program(tempfile::TempDir::new().unwrap());
    program.write(
        "Main.java",
        r#"public class Main { public static void main(String[] args) {
            System.out.println("booted " + jdk.internal.misc.VM.isBooted());
        } }"#,
    );
    let export = "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED";
    support::javac([export, "Main.java"], program.0.path());
    warmed(&program, &format!("{export} Main"), "booted true");
    program.davit("Main").expect(1, "IllegalAccessError");
}

#[test]
fn options_that_change_layouts_have_images_of_their_own() {
    let program = Program::with_main(r#"System.out.println(new java.util.TreeMap<>(java.util.Map.of(1, "one")));"#);
    warmed(&program, "Main", "{1=one}");
    let wide = "-XX:-UseCompressedOops Main";
    assert_eq!(program.davit(&format!("--stats {wide}")).expect(0, "{1=one}").counter("cached classes used"), 0);
    warmed(&program, wide, "{1=one}");
}

#[test]
fn a_damaged_image_is_used_where_it_is_sound_and_then_replaced() {
    let program = Program::with_main(r#"System.out.println(String.format("%05d", java.util.List.of(4, 2).size()));"#);
    warmed(&program, "Main", "00002");
    for eighths in [0, 3, 6] {
        let mut bytes = std::fs::read(image(&program)).unwrap();
        let place = bytes.len() / 8 * eighths + 100;
        bytes[place] ^= 1;
        std::fs::write(image(&program), bytes).unwrap();
        assert!(built(program.davit("--stats Main").expect(0, "00002")) > 0);
        assert_eq!(built(program.davit("--stats Main").expect(0, "00002")), 0);
    }
}

#[test]
fn an_image_may_be_destroyed_while_it_is_in_use() {
    let program = Program::with_main(
        r#"for (String file : args) try (var out = new java.io.RandomAccessFile(file, "rw")) { out.setLength(4096); }
        System.out.println(java.time.LocalDate.of(2020, 2, 28).plusDays(1) + " " + java.text.MessageFormat.format("{0}", 1));"#,
    );
    warmed(&program, "Main", "2020-02-29 1");
    program.davit(&format!("Main {}", image(&program).display())).expect(0, "2020-02-29 1");
    program.davit("Main").expect(0, "2020-02-29 1");
}

#[test]
fn an_image_has_nothing_readable_of_the_program_or_its_data() {
    let program = Program::new(
        r#"static class Unmentionable { static String quietMethod() { return "hushed literal"; } }
        public static void main(String[] args) throws Exception {
            for (int i = 0; i < 2000; i++) new java.io.File(args[0].repeat(1 + i % 40)).exists();
            System.out.println(Unmentionable.quietMethod().length() + System.getProperty("key").length());
        }"#,
    );
    assert_eq!(built(&warmed(&program, "-Dkey=Zq7Zq7Zq7 Main Xk9Xk9Xk9", "23")), 0);
    for text in ["Unmentionable", "quietMethod", "hushed", "Zq7Zq7", "Xk9Xk9"] {
        assert!(!is_stored(&program, text.as_bytes()), "{text}");
    }
}

#[test]
fn threads_may_race_for_the_images_classes() {
    let program = Program::with_main(
        r#"var threads = new Thread[6];
        var results = new java.util.concurrent.ConcurrentSkipListSet<String>();
        for (int i = 0; i < threads.length; i++) {
            threads[i] = new Thread(() -> results.add(new java.math.BigDecimal("1.5").pow(2) + " " + java.time.Duration.ofHours(2)
                + " " + "a-b".replaceAll("\\W", "+")));
        }
        for (var thread : threads) thread.start();
        for (var thread : threads) thread.join();
        System.out.println(results);"#,
    );
    warmed(&program, "Main", "[2.25 PT2H a+b]");
    let run = || (0..5).for_each(|_| _ = program.davit("Main").expect(0, "[2.25 PT2H a+b]"));
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(run)));
}

#[test]
fn no_thread_of_the_program_runs_while_the_image_is_written() {
    let program = Program::with_main(
        r#"var watcher = new Thread(() -> {
            for (var folder = new java.io.File(System.getenv("DAVIT_CACHE_DIR")); ; ) {
                String[] drafts = folder.list((in, name) -> name.endsWith("draft"));
                if (drafts != null && drafts.length > 0) Runtime.getRuntime().halt(9);
            }
        });
        watcher.setDaemon(true);
        watcher.start();
        System.out.println("done");"#,
    );
    (0..2).for_each(|_| _ = program.davit("Main").expect(0, "done"));
    warmed(&program, "Main", "done");
}

#[test]
fn a_second_loader_of_the_jdks_own_class_has_its_own_classes() {
    let program = Program::new(
        r#"public static class Counter { public static int count; }
        public static class User implements Runnable { public void run() { System.out.println("count " + ++Counter.count); } }
        public static void main(String[] args) throws Exception {
            if (args.length == 0) { new User().run(); return; }
            Counter.count = 100;
            var system = ClassLoader.getSystemClassLoader();
            var path = system.getClass().getSuperclass().getDeclaredField("ucp");
            var constructor = system.getClass().getDeclaredConstructors()[0];
            path.setAccessible(true);
            constructor.setAccessible(true);
            var second = (ClassLoader) constructor.newInstance(system.getParent(), path.get(system));
            ((Runnable) second.loadClass("Main$User").getConstructor().newInstance()).run();
        }"#,
    );
    let arguments = "--add-opens java.base/jdk.internal.loader=ALL-UNNAMED Main";
    warmed(&program, arguments, "count 1\n");
    program.davit(&format!("{arguments} second")).expect(0, "count 1\n");
}

#[test]
fn a_cache_that_cannot_grow_or_has_pipes_for_files_stops_nothing() {
    let program = Program::with_main(r#"System.out.println("done");"#);
    warmed(&program, "Main", "done");
    program.shell("(ulimit -f 0; $0 Main; echo $?) | cat").expect(0, "done\n0\n");
    for file in files(&program) {
        program.shell(&format!("rm {0} && mkfifo {0}", file.display())).expect(0, "");
    }
    program.davit("Main").expect(0, "done");
}

#[test]
fn the_service_threads_of_a_warm_run_are_there_when_it_looks() {
    let program = Program::with_main(
        r#"var queue = new java.lang.ref.ReferenceQueue<Object>();
        var reference = new java.lang.ref.WeakReference<>(new Object(), queue);
        if (args.length > 0) System.gc();
        if (args.length > 0 && queue.remove() != reference) return;
        var names = new java.util.TreeSet<String>();
        for (Thread thread : Thread.getAllStackTraces().keySet()) names.add(thread.getName());
        System.out.println(names.contains("Finalizer") && names.contains("Reference Handler"));"#,
    );
    warmed(&program, "Main", "true");
    warmed(&program, "Main collect", "true");
}
