use crate::Program;

#[test]
fn the_limit_on_open_files_is_raised_and_threads_have_names() {
    let program = Program::new(
        r#"static void show(String file, String start) {
            try {
                java.nio.file.Files.lines(java.nio.file.Path.of("/proc/thread-self", file))
                    .filter(line -> line.startsWith(start)).forEach(line -> System.out.println(line.replaceAll(" +", " ")));
            } catch (java.io.IOException e) { e.printStackTrace(); }
        }
        public static void main(String[] args) {
            show("limits", "Max open files");
            new Thread(() -> show("comm", ""), "a\0name that is too long").start();
        }"#,
    );
    let outcome = program.shell("ulimit -Sn 100; ulimit -Hn 200; $0 Main; $0 -XX:-MaxFDLimit Main");
    outcome.expect(0, "files 200 200 files \na name that is \n").expect(0, "files 100 200");
}

#[test]
fn an_inherited_signal_mask_changes_nothing() {
    let program = Program::with_main(
        r#"Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
        try {
            System.out.println(1 / args.length + System.getProperty("absent").length());
        } catch (ArithmeticException | NullPointerException e) {
            System.out.println("caught");
        }
        new ProcessBuilder("sh", "-c", "kill $PPID").start();
        Thread.sleep(60_000);"#,
    );
    program.shell("env --block-signal $0 --Xcomp Main null").expect(143, "caught\nhook");
}

#[test]
fn a_full_or_closed_output_is_no_crash() {
    let program = Program::with_main("System.gc(); System.out.println(new long[1 << 24].length);");
    for redirection in [">/dev/full 2>&1", ">&- 2>&-"] {
        let run = |options: &str| program.shell(&format!("$0 {options} {redirection}")).status;
        assert_eq!(
            run("-verbose:class -verbose:gc -XX:+PrintFlagsFinal -Xmx16m -XX:+ExitOnOutOfMemoryError Main"),
            Some(3)
        );
        assert_eq!([run("--cache-info"), run("-jar absent.jar"), run("--java-home . Main")], [0, 1, 1].map(Some));
    }
}
