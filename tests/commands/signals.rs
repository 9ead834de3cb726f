use crate::Program;

#[test]
fn sigquit_prints_lock_owners_and_deadlocks_and_sigterm_runs_hooks() {
    let program = Program::new(
        r#"static void cross(Object first, Object second, java.util.concurrent.Phaser both) {
               synchronized (first) { both.arriveAndAwaitAdvance(); synchronized (second) { } }
           }
           public static void main(String[] args) throws Exception {
               Object text = "lock", list = new java.util.ArrayList<>();
               var both = new java.util.concurrent.Phaser(2);
               Thread one = new Thread(() -> cross(text, list, both), "one"), two = new Thread(() -> cross(list, text, both), "two");
               one.start();
               two.start();
               while (one.getState() != Thread.State.BLOCKED || two.getState() != Thread.State.BLOCKED) Thread.sleep(1);
               Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook ran")));
               new ProcessBuilder("sh", "-c", "kill -QUIT $PPID; kill -TERM $PPID").start();
           }"#,
    );
    let outcome = program.davit("Main");
    for text in ["(a java.util.ArrayList) owned by \"two\"\n\t- locked <", "Found 1 deadlock.", "hook ran"] {
        outcome.expect(143, text);
    }
}
