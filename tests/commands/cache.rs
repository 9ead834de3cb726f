use crate::{Program, support};
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

fn scaling_by(factor: &str) -> String {
    format!(
        r#"static final long SECRET = Long.getLong("secret", 0);
        static class Scale {{ static long apply(long n) {{ return n * {factor}; }} }}
        static long step(long n) {{ return Scale.apply(n) ^ SECRET; }}
        public static void main(String[] args) {{
            long sum = 0;
            for (int i = 0; i < 100_000; i++) sum += step(1);
            System.out.println("sum " + sum + ".");
        }}"#
    )
}

/// Fields that make a class worth keeping inflated, however fast the machine compiles.
fn padding() -> String {
    (0..8).map(|index| format!(r#"static final String PAD{index} = "{index}{}";"#, "x".repeat(60_000))).collect()
}

pub fn files(program: &Program) -> Vec<PathBuf> {
    program.0.path().join(".cache").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn used(program: &Program, options: &str, sum: u64) -> u64 {
    program
        .davit(&format!("-Xbatch --stats {options}Main"))
        .expect(0, &format!("sum {sum}."))
        .counter("cached methods used")
}

#[test]
fn later_runs_use_the_cache_and_then_stop_writing() {
    let program = Program::new(&scaling_by("3"));
    assert_eq!(used(&program, "", 300_000), 0);
    assert_eq!(program.0.path().join(".cache").metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert!(used(&program, "", 300_000) > 10);
    assert_eq!(used(&program, "--no-cache ", 300_000), 0);
    assert!((0..8).any(|_| program.davit("-Xbatch --stats Main").counter("cache files written") == 0));
    program.davit("--cache-info").expect(0, "4 files");
    program.davit("--cache-clear").expect(0, "0 files");
}

#[test]
fn code_is_refused_when_an_inlined_class_has_changed() {
    let program = Program::new(&scaling_by("3"));
    used(&program, "", 300_000);
    program.write("Main$Scale.class", Program::new(&scaling_by("4")).read("Main$Scale.class"));
    assert!(program.davit("-Xbatch --stats Main").expect(0, "sum 400000.").counter("cached methods refused") > 0);
}

pub fn is_stored(program: &Program, bytes: &[u8]) -> bool {
    files(program).iter().any(|file| std::fs::read(file).unwrap().windows(bytes.len()).any(|window| window == bytes))
}

#[test]
fn a_class_that_was_never_in_a_file_starts_warm_and_leaves_nothing_readable() {
    let program = Program::new(
        &r#"static class Blueprint implements java.util.function.IntUnaryOperator {
            PADDING
            static class Helper extends RuntimeException { }
            public int applyAsInt(int n) {
                if (n == -7 || n == -70 || n == -700 || n == -7000) throw new Helper();
                return n * 0x11223344 + "blueprint".length();
            }
        }
        public static void main(String[] args) throws Throwable {
            Class<?> made = null;
            for (String file : new String[] {"Main$Blueprint$Helper.class", "Main$Blueprint.class"}) {
                String text = new String(Main.class.getResourceAsStream(file).readAllBytes(), "ISO-8859-1");
                text = text.replace("lueprint", new StringBuilder("terceSpo").reverse()).replace("\21\42\63\104", "\121\142\163\174");
                var packed = new java.io.ByteArrayOutputStream();
                try (var out = new java.util.zip.GZIPOutputStream(packed)) { out.write(text.getBytes("ISO-8859-1")); }
                var in = new java.util.zip.GZIPInputStream(new java.io.ByteArrayInputStream(packed.toByteArray()), 4096);
                byte[] bytes = in.readAllBytes();
                new ClassLoader() {{ defineClass(null, bytes, 0, bytes.length); }};
                made = java.lang.invoke.MethodHandles.lookup().defineClass(bytes);
            }
            var constructor = made.getDeclaredConstructor();
            var function = (java.util.function.IntUnaryOperator) constructor.newInstance();
            System.out.println("sum " + java.util.stream.IntStream.range(0, 100_000).map(function).sum());
        }"#.replace("PADDING", &padding()),
    );
    let runs = [0; 3].map(|_| program.davit("-Xbatch --stats -XX:+PrintCompilation Main"));
    assert!(runs[0].expect(0, "sum").stdout.contains("opSecret::applyAsInt"));
    let is_reused = |line: &str| line.contains("opSecret::applyAsInt") && line.contains("cache");
    assert!(runs[2].expect(0, "sum").stdout.lines().any(is_reused), "{}", runs[2].stdout);
    assert!(runs[2].counter("cached class files used") > 0);
    assert!(!is_stored(&program, b"opSecret") && !is_stored(&program, &0x5162_737C_u32.to_le_bytes()));
}

#[test]
fn a_warm_run_interns_no_literal_before_the_program_does() {
    let program = Program::new(
        r#"static String late(int n) { return n < 0 ? "not" + "yet" : null; }
        public static void main(String[] args) {
            for (int i = 0; i < 100; i++) late(i);
            String made = "not".concat("yet"), piece = args.length + "piece", madePiece = "pie".concat("ce");
            boolean isFirst = made.intern() == made && madePiece.intern() == madePiece;
            for (int i = 0; i < 100_000; i++) late(i % 2 - 1);
            System.out.println("first " + isFirst);
        }"#,
    );
    (0..3).for_each(|_| _ = program.davit("-Xbatch Main").expect(0, "first true"));
}

#[test]
fn a_copy_of_the_jdk_uses_the_cache_unless_it_has_been_patched() {
    let program = Program::with_main(
        r#"int sum = 0;
        for (int i = 0; i < 100_000; i++) sum += Boolean.hashCode(true);
        System.out.println(sum / 100_000);"#,
    );
    let (home, original) = (program.0.path().join("jdk"), &*support::JAVA_HOME);
    std::fs::create_dir_all(home.join("lib")).unwrap();
    for entry in [original.read_dir(), original.join("lib").read_dir()].into_iter().flatten().flatten().flatten() {
        let link = home.join(entry.path().strip_prefix(original).unwrap());
        if !link.ends_with("lib") && !link.ends_with("modules") {
            std::os::unix::fs::symlink(entry.path(), link).unwrap();
        }
    }
    let run = |image: &[u8]| {
        _ = std::fs::remove_file(home.join("lib/modules"));
        program.write("jdk/lib/modules", image);
        support::run("env", ["JAVA_HOME=jdk", support::DAVIT, "-Xbatch", "--stats", "Main"], program.0.path())
    };
    let mut image = std::fs::read(original.join("lib/modules")).unwrap();
    let (cold, warm) = (run(&image), run(&image));
    assert_eq!(cold.expect(0, "1231").stdout, warm.stdout);
    assert!(warm.counter("cached methods used") > 0 && warm.counter("classes loaded") < cold.counter("classes loaded"));
    // `sipush 1231; goto +6; sipush 1237`
    let code = [0x11, 0x04, 0xcf, 0xa7, 0x00, 0x06, 0x11, 0x04, 0xd5];
    let places: Vec<_> = (0..).zip(image.windows(code.len())).filter(|it| it.1 == code).map(|it| it.0).collect();
    places.into_iter().for_each(|place: usize| image[place + 2] += 1);
    let patched = run(&image);
    assert!(patched.expect(0, "1232").counter("classes loaded") > warm.counter("classes loaded"));
}

#[test]
fn a_constant_from_outside_is_neither_reused_nor_stored() {
    const SECRET: u64 = 0x1234_5678_9AB0;
    let program = Program::new(&scaling_by("3"));
    used(&program, "", 300_000);
    used(&program, &format!("-Dsecret={SECRET} "), (SECRET ^ 3) * 100_000);
    assert!(!is_stored(&program, &SECRET.to_le_bytes()[1..6]));
}

#[test]
fn a_damaged_or_shared_cache_is_not_used() {
    let program = Program::new(&scaling_by("3"));
    used(&program, "", 300_000);
    for file in files(&program) {
        let mut contents = std::fs::read(&file).unwrap();
        let half = contents.len() / 2;
        contents[..half].iter_mut().step_by(7).for_each(|byte| *byte ^= 0x55);
        std::fs::write(&file, contents).unwrap();
    }
    used(&program, "", 300_000);
    files(&program)
        .iter()
        .for_each(|file| std::fs::File::options().write(true).open(file).unwrap().set_len(900).unwrap());
    assert_eq!(used(&program, "", 300_000), 0);
    files(&program).iter().for_each(|file| std::fs::set_permissions(file, Permissions::from_mode(0o666)).unwrap());
    assert_eq!(used(&program, "", 300_000), 0);
    std::fs::set_permissions(program.0.path().join(".cache"), Permissions::from_mode(0o777)).unwrap();
    assert_eq!(used(&program, "", 300_000), 0);
    program.davit("--cache-info").expect(0, "It is not used");
}

#[test]
fn runs_that_are_killed_while_writing_leave_a_usable_cache() {
    let program = Program::new(&scaling_by("3"));
    // A limit on the size of files stops a write in the middle.
    for blocks in [1, 16, 128, 256, 512] {
        let script = format!("ulimit -f {blocks}; exec \"$0\" -Xbatch Main");
        support::run("sh", ["-c", &script, support::DAVIT], program.0.path());
        used(&program, "", 300_000);
        assert!(used(&program, "", 300_000) > 10);
        program.davit("--cache-clear");
    }
    // These die as soon as the program has printed, which is when the files are written.
    for delay in ["0", "0.002", "0.005", "0.01", "0.02"] {
        let script =
            format!("mkfifo out; \"$0\" -Xbatch Main > out & read line < out; sleep {delay}; kill -9 $!; rm out");
        support::run("sh", ["-c", &script, support::DAVIT], program.0.path());
        used(&program, "", 300_000);
        program.davit("--cache-clear");
    }
}

#[test]
fn many_runs_share_a_cache_at_once() {
    let program = Program::new(&scaling_by("3"));
    std::thread::scope(|scope| (0..6).for_each(|_| _ = scope.spawn(|| used(&program, "", 300_000))));
    assert!(used(&program, "", 300_000) > 10);
}

#[test]
fn a_cached_verification_is_checked_against_the_classes_that_it_relied_on() {
    let source = |parent: &str| {
        format!(
            r#"static class Base {{ }} static class Derived {parent} {{ }}
            static Base widen(Derived derived) {{ return {}; }}
            public static void main(String[] args) {{ System.out.println("ran " + widen(null)); }}"#,
            if parent.is_empty() { "null" } else { "derived" }
        )
    };
    let program = Program::new(&source("extends Base"));
    program.davit("Main").expect(0, "ran null");
    assert!(program.davit("--stats Main").expect(0, "ran null").counter("cached verifications used") > 0);
    program.write("Main$Derived.class", Program::new(&source("")).read("Main$Derived.class"));
    program.davit("Main").expect(1, "VerifyError");
}

#[test]
fn the_cached_boot_layer_yields_to_options_and_changes_no_hash() {
    let program = Program::with_main(
        r#"System.out.println(new Object().hashCode() + " sql " + ModuleLayer.boot().findModule("java.sql").isPresent());"#,
    );
    let (cold, warm) = (program.davit("--stats -cp .:private-folder Main"), program.davit("--stats Main"));
    assert_eq!(cold.expect(0, "sql true").stdout, warm.stdout);
    assert!(warm.counter("classes loaded") < cold.counter("classes loaded"));
    program.davit("--limit-modules java.base Main").expect(0, "sql false");
    assert!(!is_stored(&program, b"private-folder"));
}

#[test]
fn a_jars_classes_are_kept_by_content_and_its_other_files_are_not() {
    let packed = |program: &Program, factor: &str| {
        let compiled = Program::new(&(padding() + &scaling_by(factor)).replace(
            "long sum = 0;",
            r#"try (var data = Main.class.getResourceAsStream("data")) { data.readAllBytes(); }
            catch (java.io.IOException e) { throw new AssertionError(e); }
            long sum = 0;"#,
        ));
        compiled.write("data", [&0xcafe_babe_u32.to_be_bytes()[..], &b"the program's data".repeat(20)].concat());
        let arguments = "--create --file app.jar Main.class Main$Scale.class data".split(' ');
        support::run(support::JAVA_HOME.join("bin/jar"), arguments, compiled.0.path()).expect(0, "");
        program.write("app.jar", compiled.read("app.jar"));
    };
    let program = Program(tempfile::TempDir::new().unwrap());
    let recalled =
        |sum: &str| program.davit("-Xbatch --stats -cp app.jar Main").expect(0, sum).counter("cached class files used");
    packed(&program, "3");
    assert_eq!(recalled("sum 300000."), 0);
    // A first run keeps no classes.
    packed(&program, "4");
    assert_eq!(recalled("sum 400000."), 0);
    assert_eq!(recalled("sum 400000."), 2);
    packed(&program, "5");
    assert_eq!(recalled("sum 500000."), 1);
    assert!(!is_stored(&program, b"program's data"));
}

#[test]
fn a_recalled_class_is_inflated_like_any_other_stream() {
    let program = Program::with_main(
        r#"record Spare(int first, String second) { }
        byte[] file = Main.class.getResourceAsStream("Main$1Spare.class").readAllBytes(), out = new byte[file.length];
        byte[] packed = new byte[file.length];
        var deflater = new java.util.zip.Deflater(6, true);
        deflater.setInput(file);
        deflater.finish();
        int size = deflater.deflate(packed), wrong = 0;
        for (int spare = 0; spare < 400; spare++) {
            var inflater = new java.util.zip.Inflater(true);
            inflater.setInput(java.util.Arrays.copyOf(packed, size + spare));
            int written = inflater.inflate(out, 0, 100), read = (int) inflater.getBytesRead();
            while (!inflater.finished()) {
                if (spare % 2 == 1) inflater.setInput(packed, read, 1);
                written += inflater.inflate(out, written, Math.min(700, out.length - written));
                read = (int) inflater.getBytesRead();
            }
            wrong += read == size && java.util.Arrays.equals(out, file) ? 0 : 1;
            new ClassLoader() {{ defineClass(null, out, 0, out.length); }};
        }
        var inflater = new java.util.zip.Inflater(true);
        inflater.setInput(file);
        try { inflater.inflate(out); } catch (java.util.zip.DataFormatException e) { System.out.println("wrong: " + wrong); }"#,
    );
    let recalled = |_| program.davit("--stats Main").expect(0, "wrong: 0").counter("cached class files used");
    assert!([0; 3].map(recalled)[2] > 0);
}

#[test]
fn a_loop_that_the_cache_lacks_is_compiled() {
    let program = Program::with_main(
        r#"long sum = java.util.stream.IntStream.range(0, 50_000).mapToObj(String::valueOf).distinct().count();
        for (long i = 0, end = Long.parseLong(args[0]); i < end; i++) sum += i ^ sum;
        System.out.println(sum);"#,
    );
    program.davit("-Xbatch -XX:-UseOnStackReplacement Main 100000").expect(0, "-100001");
    program.davit("-XX:+PrintCompilation Main 500000000").expect(0, "Main::main @");
}

/// A method that makes another hot, and then waits for input.
fn serving(name: &str) -> String {
    format!(
        r#"static long {name}(long n) {{ return n * 31 + n / 7; }}
        static void serve_{name}() throws Exception {{
            long sum = 0;
            for (int i = 0; i < 100_000; i++) sum += {name}(i);
            System.out.println("ready " + sum);
            System.in.read();
        }}"#
    )
}

fn server() -> Program {
    let main = r#"public static void main(String[] args) throws Exception {
        for (String name : args) if (name.equals("east")) serve_east(); else serve_west();
    }"#;
    Program::new(&(serving("east") + &serving("west") + main))
}

fn is_reused(outcome: &support::Outcome, method: &str) -> bool {
    outcome.stdout.lines().any(|line| line.contains(&format!("Main::{method}")) && line.contains("from the cache"))
}

#[test]
fn a_run_that_is_killed_has_saved_as_it_went() {
    let program = server();
    // The last file to come is the class image.
    program.shell(
        "mkfifo in; $0 -Xbatch Main east <> in &
         until find .cache -name '*.davit-code' -size +3M | grep -q .; do sleep 0.2; done; kill -9 $!",
    );
    let next = program.davit("-Xbatch --stats -XX:+PrintCompilation Main east");
    assert!(is_reused(next.expect(0, "ready"), "east") && next.counter("cached classes used") > 200);
}

#[test]
fn what_runs_learn_at_the_same_time_is_merged() {
    let program = server();
    program.shell(
        "mkfifo in out; $0 -Xbatch Main east <> in > out & read line < out
         $0 -Xbatch Main west < /dev/null; echo > in; wait",
    );
    let next = program.davit("-Xbatch -XX:+PrintCompilation Main east west");
    assert!(is_reused(&next, "east") && is_reused(&next, "west"), "{next:#?}");
}

#[test]
fn counts_and_exits_add_up_across_runs() {
    let program = Program::new(
        r#"static int seldom(int n) { return n * 3; }
        static int turning(int n) { return n < 5000 ? 1 : 2; }
        public static void main(String[] args) {
            int sum = 0;
            for (int i = 0; i < 400; i++) sum += seldom(i);
            for (int i = 0; i < 5040; i++) sum += turning(i);
            System.out.println("sum " + sum);
        }"#,
    );
    let run = || program.davit("-Xbatch -XX:-Inline -XX:-UseOnStackReplacement --stats -XX:+PrintCompilation Main");
    let runs = [0; 9].map(|_| run());
    runs.iter().for_each(|run| _ = run.expect(0, "sum 244480"));
    assert!(!runs[0].stdout.contains("Main::seldom") && is_reused(&runs[8], "seldom"));
    let exits = |run: usize| runs[run].counter("deoptimisations UntakenBranch");
    assert!(exits(8) + 40 <= exits(2), "{} and then {}", exits(2), exits(8));
}
