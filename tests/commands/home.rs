use crate::Program;
use crate::support::{self, Outcome};
use std::fs;

/// Its name needs quoting in a shell.
pub const HOME: &str = "it's-home";

pub fn with_home(program: Program) -> Program {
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
}

#[test]
fn its_java_is_a_program_of_that_name_and_follows_davit() {
    let program = Program::with_main(
        r#"System.out.println(ProcessHandle.current().info().command().get() + " " + System.getProperty("java.home"));"#,
    );
    program.shell("cp $0 davit && ./davit --make-home home && cp home/bin/java home/bin/shop").expect(0, "");
    let home = program.0.path().canonicalize().unwrap().join("home").display().to_string();
    program.shell("home/bin/java Main").expect(0, &format!("{home}/bin/java {home}\n"));
    program.shell("mv davit elsewhere; home/bin/java Main").expect(1, "run davit --make-home again");
    program
        .shell("cp elsewhere davit; ln -s home/bin/shop link; ./link Main")
        .expect(0, &format!("/bin/shop {home}\n"));
}

#[test]
fn a_home_of_scripts_still_runs() {
    let program = with_home(Program::with_main(r#"System.out.println(System.getProperty("java.home"));"#));
    let home = program.0.path().canonicalize().unwrap().join(HOME);
    fs::remove_dir_all(home.join("lib/server")).unwrap();
    program.davit(&format!("--java-home={HOME} Main")).expect(0, home.to_str().unwrap());
    program.davit(&format!("--tool=javap -J--java-home={HOME} Main.class")).expect(0, "public static void main");
}

#[test]
fn what_its_jlink_and_jpackage_build_needs_no_other_davit() {
    let program = Program::with_main(
        r#"java.util.logging.Logger.getGlobal().info(String.format("on %s", System.getProperty("java.vm.name")));"#,
    );
    let build = "cp $0 davit && ./davit --make-home home && mkdir in && home/bin/jar cfe in/main.jar Main Main.class \
        && for level in 1 2; do home/bin/jlink --add-modules java.logging --compress=$level --output r$level; done \
        && home/bin/jpackage --type app-image --add-modules java.logging -i in --main-jar main.jar -n shop \
        && rm -r davit home && mv r2 moved";
    program.shell(build).expect(0, "");
    for command in ["r1/bin/java Main", "moved/bin/java --Xint -jar in/main.jar", "shop/bin/shop"] {
        program.shell(&format!("unset JAVA_HOME; {command}")).expect(0, "on davit");
    }
    program.shell("moved/bin/keytool -J-showversion -help").expect(0, "davit 64-Bit");
}

#[test]
fn nothing_is_overwritten_and_a_stale_home_says_what_to_do() {
    let program = with_home(Program(tempfile::TempDir::new().unwrap()));
    program.davit(&format!("--make-home {HOME}")).expect(1, "it is not empty");
    // As if an upgrade had added this library to the JDK.
    fs::remove_file(program.0.path().join(HOME).join("lib/libzip.so")).unwrap();
    tool(&program, "java", "-version").expect(1, "run davit --make-home again");
}
