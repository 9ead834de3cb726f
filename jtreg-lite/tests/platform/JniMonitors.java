/*
 * @test
 * @summary JNI's monitors and those of frames may overlap in any way, on one object or on several.
 * @run main/othervm JniMonitors
 * @run main/othervm -XX:+IgnoreUnrecognizedVMOptions -XX:+UseBiasedLocking JniMonitors
 */
import java.lang.management.ManagementFactory;
import testlib.Report;

public class JniMonitors {
    static native int enter(Object lock);
    static native int exit(Object lock);

    static int count;

    static void enterWithin(Object outer, Object lock) { synchronized (outer) { enter(lock); } }
    static void exitWithin(Object outer, Object lock) { synchronized (outer) { exit(lock); } }

    /** Whether another thread gets the lock within the time. */
    static boolean isFree(Object lock, long millis) throws InterruptedException {
        Thread other = new Thread(() -> { synchronized (lock) { count++; } });
        other.start();
        other.join(millis);
        return !other.isAlive();
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("JniMonitors");
        Object lock = new Object(), other = new Object();
        for (Object outer : new Object[] {other, lock}) {
            enterWithin(outer, lock);
            System.gc();
            Report.value("entered", Thread.holdsLock(lock) + " " + isFree(lock, 20));
            lock.wait(1);
            synchronized (outer) {
                exitWithin(outer, lock);
                Report.value("left within a block", Thread.holdsLock(lock));
            }
            Report.value("left", Thread.holdsLock(lock) + " " + isFree(lock, 60_000));
        }

        Runnable counting = () -> {
            for (int i = 0; i < 20_000; i++) {
                enterWithin(i % 2 == 0 ? lock : new Object(), lock);
                count++;
                exitWithin(i % 3 == 0 ? lock : new Object(), lock);
            }
        };
        Thread rival = new Thread(counting);
        rival.start();
        counting.run();
        rival.join();
        Report.value("no update is lost", count >= 40_000);

        Thread inspecting = new Thread(() -> {
            enter(lock);
            long[] self = {Thread.currentThread().getId()};
            var held = ManagementFactory.getThreadMXBean().getThreadInfo(self, true, false)[0].getLockedMonitors();
            Report.value("in no frame", held.length + " " + held[0].getLockedStackDepth());
            exit(lock);
        });
        inspecting.start();
        inspecting.join();
        Report.outcome("without the lock", () -> exit(other));
    }
}
