use crate::support::{self, DAVIT, JAVA_HOME};

#[test]
fn every_tier_agrees_with_the_jdk_on_generated_programs() {
    let folder = tempfile::TempDir::new().unwrap();
    let sources = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/generator");
    support::javac(["-sourcepath", sources, &format!("{sources}/CompareTiers.java")], folder.path());
    let outcome = support::run(JAVA_HOME.join("bin/java"), ["CompareTiers", DAVIT, "1", "4"], folder.path());
    outcome.expect(0, "4 programs with 160 methods, and no mismatch");
}
