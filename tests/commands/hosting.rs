//! davit in a C program's process, and under limits on memory.

use crate::Program;
use crate::home::{HOME, with_home};
use crate::support::{self, JAVA_HOME, Outcome};

const GUEST: &str = r#"
    static Object sink;
    static int length(int[] array) { return array.length; }
    static int recurse(int depth) { return recurse(depth + 1) + 1; }
    static void leave() { System.exit(7); }
    static void work() {
        Object[] old = new Object[100_000];
        long sum = 0;
        for (int i = 0; i < 1_000_000; i++) sum += length((int[]) (old[i % old.length] = new int[i % 9]));
        try { length(null); } catch (NullPointerException e) { sum++; }
        try { recurse(0); } catch (StackOverflowError e) { sum++; }
        System.out.println(sum + " on " + System.getProperty("java.vm.name"));
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("shutdown hook")));
    }"#;
const WORKED: &str = "3999998 on davit 64-Bit Server VM\n3999998 on davit 64-Bit Server VM\nMAP_32BIT: 1\n";
const ENDED: &str =
    "shutdown hook\nshutdown hook\ndestroy: 0\nthe host's handler\nthe host's handler\nVMs: 0, attach: -1\n";

fn host() -> Program {
    let program = with_home(Program::new(GUEST));
    program.write("host.c", include_str!("../hosting/host.c"));
    let include = JAVA_HOME.join("include").display().to_string();
    program.shell(&format!("cc -no-pie -pthread -I'{include}' -I'{include}/linux' host.c -o host -ldl")).expect(0, "");
    program
}

fn embed(program: &Program, before: &str, arguments: &str) -> Outcome {
    program.shell(&format!(r#"{before} env -u JAVA_HOME CLASSPATH=. ./host "{HOME}/lib/server/libjvm.so" {arguments}"#))
}

#[test]
fn a_host_creates_uses_and_destroys_it() {
    let program = host();
    embed(&program, "", "plain -Djava.class.path=.").expect(0, &format!("create: 0\n{WORKED}{ENDED}"));
    embed(&program, "", "chain -Xbatch").expect(0, &format!("{WORKED}guarded: 0\n{ENDED}"));
    let crowded = embed(&program, "", "crowded -Xbatch -Xmx128m --stats");
    crowded.expect(0, WORKED).expect(0, "destroy: 0");
    assert!(!crowded.stdout.contains("warning"), "{crowded:#?}");
}

#[test]
fn failures_come_back_to_the_host() {
    let program = host();
    embed(&program, "ulimit -v 4000000;", "retry -Xmx64m -Xignored")
        .expect(0, "hook: Unrecognized option: -Xnothing\ncreate: -1\n")
        .expect(0, "(address space is limited to 3906 MB by ulimit -v)\ncreate: -4\ncreate: 0\n")
        .expect(0, ENDED);
    for option in ["--add-modules=no.such", "-javaagent:absent.jar", "-agentlib:absent", "-Djava.system.class.loader=X"]
    {
        embed(&program, "", &format!("plain {option}")).expect(0, "create: -1\nthe host's handler\nVMs: 0\n");
    }
}

#[test]
fn the_host_hears_of_the_end_and_keeps_its_own_crashes() {
    let program = host();
    embed(&program, "", "exit").expect(7, "shutdown hook\nexit hook: 7\n");
    embed(&program, "", "fatal -XX:+SuppressFatalErrorMessage").expect(134, "abort hook");
    let crash = embed(&program, "ulimit -c 0;", "crash; echo status $?");
    assert!(
        crash.stdout.ends_with("MAP_32BIT: 1\nstatus 139\n") && !crash.stderr.contains("fatal error"),
        "{crash:#?}"
    );
}

#[test]
fn the_cache_serves_a_host_that_never_destroys_it() {
    let program = host();
    embed(&program, "", "return -Xbatch").expect(0, WORKED);
    let warm = embed(&program, "", "plain -Xbatch --stats");
    assert!(
        warm.stdout.contains("cached methods used") && !warm.stdout.contains("cached methods used: 0"),
        "{warm:#?}"
    );
}

#[test]
fn a_hundred_threads_fit_ordinary_limits_and_a_refusal_names_them() {
    let program = Program::with_main(
        r#"var all = new java.util.concurrent.CyclicBarrier(101);
           for (int i = 0; i < 100; i++) new Thread(() -> { try { all.await(); } catch (Exception e) {} }).start();
           System.out.println("arrived " + (all.await() >= 0));"#,
    );
    for (limit, heap) in [("-v 4194304", ""), ("-d 1048576", "-Xmx64m")] {
        let run = |options| program.shell(&format!("ulimit {limit}; MALLOC_ARENA_MAX=4 $0 {options} Main"));
        run(heap).expect(0, "arrived true");
        run("-Xmx8g").expect(1, &format!("by ulimit {})", &limit[..2]));
    }
}

#[test]
fn a_warm_program_survives_filling_its_address_space() {
    let program = Program::with_main(
        r#"var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        var unsafe = (sun.misc.Unsafe) field.get(null);
        long[] blocks = new long[1000];
        int count = 0;
        for (long size = 1L << 30; size >= 1 << 20; ) {
            try { blocks[count] = unsafe.allocateMemory(size); count++; } catch (OutOfMemoryError e) { size /= 2; }
        }
        Thread.sleep(30);
        while (count > 0) unsafe.freeMemory(blocks[--count]);
        System.out.println("recovered");"#,
    );
    (0..4).for_each(|_| _ = program.shell("ulimit -v 6000000; $0 -Xmx64m Main").expect(0, "recovered"));
}

#[test]
fn the_release_archive_holds_a_davit_that_runs() {
    let program = Program::with_main(r#"System.out.println("unpacked");"#);
    let built = std::path::Path::new(support::DAVIT).parent().unwrap().display();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/packaging/archive");
    let line = format!("mkdir out && tar -xf \"$('{script}' --from '{built}' .)\" -C out --strip-components=1");
    program
        .shell(&format!("{line} && test -f out/LICENSE -a -f out/docs/cache.md && out/bin/davit Main"))
        .expect(0, "unpacked");
}
