use crate::Program;
use crate::support::{self, Outcome};
use std::fs;

/// Its name needs quoting in a script.
const HOME: &str = "it's-home";

fn with_home(program: Program) -> Program {
    program.davit(&format!("--make-home {HOME}")).expect(0, "Set JAVA_HOME");
    program
}

fn tool(program: &Program, name: &str, arguments: &str) -> Outcome {
    support::run(program.0.path().join(HOME).join("bin").join(name), arguments.split(' '), program.0.path())
}

#[test]
fn child_vms_and_tools_run_on_davit() {
    let program = with_home(Program::with_main(
        r#"System.out.println(args.length + " " + System.getProperty("java.vm.name"));
           String java = System.getProperty("java.home") + "/bin/java";
           if (args.length == 0) new ProcessBuilder(java, "Main", "child").inheritIO().start().waitFor();"#,
    ));
    tool(&program, "java", "Main").expect(0, "0 davit 64-Bit Server VM\n1 davit 64-Bit Server VM\n");
    tool(&program, "jar", "-J--stats -J-Xmx64m cfe main.jar Main Main.class").expect(0, "classes loaded");
    tool(&program, "java", "-jar main.jar alone").expect(0, "1 davit");
    tool(&program, "javap", "-cp * Main").expect(0, "public static void main");
    assert!(!program.0.path().join(HOME).join("lib/server").exists());
}

#[test]
fn nothing_is_overwritten_and_a_stale_home_says_what_to_do() {
    let program = with_home(Program(tempfile::TempDir::new().unwrap()));
    program.davit(&format!("--make-home {HOME}")).expect(1, "it is not empty");
    // As if an upgrade had added this library to the JDK.
    fs::remove_file(program.0.path().join(HOME).join("lib/libzip.so")).unwrap();
    tool(&program, "java", "-version").expect(1, "run davit --make-home again");
}
