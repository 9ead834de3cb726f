use crate::support::{self, DAVIT, JAVA_HOME};

#[test]
fn a_debugger_sees_what_it_sees_on_the_jdk() {
    let folder = tempfile::TempDir::new().unwrap();
    let sources = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/debugger");
    std::fs::copy(format!("{sources}/Target.java"), folder.path().join("Target.java")).unwrap();
    support::javac(["-sourcepath", sources, &format!("{sources}/Scenarios.java"), "Target.java"], folder.path());
    let java = JAVA_HOME.join("bin/java");
    let debug = |vm: &str, options: &str| {
        let arguments = ["-XX:TieredStopAtLevel=1", "Scenarios", vm].into_iter().chain(options.split(' '));
        support::run(&java, arguments, folder.path())
    };
    let reference = debug(java.to_str().unwrap(), "-Xint");
    reference.expect(0, "it prints the loop has ended");
    // The second of the batch runs is on the first one's code.
    for options in ["--Xint", "-Xbatch", "-Xbatch", "--Xcomp", "-Xbatch -XX:GCStressInterval=5003"] {
        assert_eq!(debug(DAVIT, options).expect(0, "").stdout, reference.stdout, "with {options}");
    }
}
