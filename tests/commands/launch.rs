use crate::Program;

#[test]
fn the_example_runs_from_source() {
    let program = Program::new("");
    program.write("Mandelbrot.java", include_str!("../../examples/Mandelbrot.java"));
    program.davit("Mandelbrot.java").expect(0, "@@@@@@@@").expect(0, "by davit");
}

#[test]
fn damaged_input_gives_the_java_error() {
    let program = Program::with_main("");
    program.davit("Absent").expect(1, "java.lang.ClassNotFoundException: Absent");
    program.write("broken.jar", "PK\x03\x04 and no more");
    program.davit("-jar broken.jar").expect(1, "Invalid or corrupt jarfile broken.jar");
    let class = program.read("Main.class");
    program.write("Main.class", &class[..class.len() / 2]);
    program.davit("Main").expect(1, "java.lang.ClassFormatError: Truncated class file");
    program.davit("--java-home . Main").expect(1, "install");
}

#[test]
fn an_uncaught_exception_ends_with_status_1_after_other_threads_and_hooks() {
    let program = Program::with_main(
        r#"Thread main = Thread.currentThread();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.print("hook")));
        new Thread(() -> { while (main.isAlive()) Thread.yield(); System.out.print("worker "); }).start();
        throw new IllegalStateException("lost");"#,
    );
    program
        .davit("Main")
        .expect(1, "worker hook")
        .expect(1, "in thread \"main\" java.lang.IllegalStateException: lost");
}

#[test]
fn verifying_everything_verifies_the_jdk_too() {
    let program = Program::with_main("");
    assert_eq!(program.davit("--stats Main").counter("classes verified"), 1);
    assert!(program.davit("--stats -Xverify:all Main").counter("classes verified") > 200);
    assert_eq!(program.davit("--stats -noverify Main").counter("classes verified"), 0);
}

#[test]
fn every_class_of_the_jdk_passes_the_format_checks_and_the_verifier() {
    let program = Program::with_main(
        r#"int refused = 0;
        for (Module module : ModuleLayer.boot().modules()) {
            var reference = ModuleLayer.boot().configuration().findModule(module.getName()).get().reference();
            for (String file : reference.open().list().toList()) {
                if (!file.endsWith(".class") || file.equals("module-info.class")) continue;
                try {
                    // Reflection on a class's members links it.
                    Class.forName(module, file.substring(0, file.length() - 6).replace('/', '.')).getFields();
                } catch (LinkageError e) {
                    System.out.println(++refused + ": " + e);
                }
            }
        }
        System.out.println("refused " + refused + ".");"#,
    );
    let outcome = program.davit("-Xverify:all --add-modules ALL-SYSTEM --stats Main");
    assert!(outcome.expect(0, "refused 0.").counter("classes verified") > 20_000);
}

#[test]
fn a_property_of_the_jdks_linkers_leaves_every_call_site_to_them() {
    let program = Program::with_main(r#"Runnable task = () -> System.out.println("n=" + args.length); task.run();"#);
    let linked = |options: &str| {
        program.davit(&format!("--stats {options}Main")).expect(0, "n=0").counter("call sites linked directly")
    };
    assert!(linked("") >= 2);
    assert_eq!(linked("-Djdk.internal.lambda.disableEagerInitialization=false "), 0);
}
