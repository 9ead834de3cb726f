use crate::support::{self, DAVIT, JAVA_HOME};

#[test]
fn the_tiers_agree_on_generated_programs() {
    let folder = tempfile::TempDir::new().unwrap();
    let sources = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/generator");
    support::javac(["-sourcepath", sources, &format!("{sources}/CompareTiers.java")], folder.path());
    let outcome = support::run(JAVA_HOME.join("bin/java"), ["CompareTiers", DAVIT, "1", "2"], folder.path());
    outcome.expect(0, "2 programs, 0 with a mismatch");
}
