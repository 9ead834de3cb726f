/*
 * @test
 * @summary A suspended thread stands still, through collections too, until it is resumed.
 * @requires jdk.version.major <= 17
 */
import java.lang.management.ManagementFactory;

@SuppressWarnings("removal")
public class Suspension {
    static volatile long count;
    static volatile boolean done;

    public static void main(String[] args) throws Exception {
        var threads = ManagementFactory.getThreadMXBean();
        Thread worker = new Thread(() -> {
            while (!done) count++;
            Thread.currentThread().suspend();
        });
        worker.start();
        while (count == 0) Thread.yield();
        worker.suspend();
        long seen = count;
        System.gc();
        Thread.sleep(50);
        System.out.println("stands still: " + (count == seen));
        done = true;
        worker.resume();
        while (!threads.getThreadInfo(worker.getId()).isSuspended()) Thread.sleep(1);
        worker.resume();
        worker.join();
        System.out.println("ended");
    }
}
