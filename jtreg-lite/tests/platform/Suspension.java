/*
 * @test
 * @summary A suspended thread stands still, through collections too, until it is resumed.
 * @requires jdk.version.major <= 17
 */
import java.lang.management.ManagementFactory;
import java.util.concurrent.locks.LockSupport;

@SuppressWarnings("removal")
public class Suspension {
    static volatile long count;
    static volatile boolean done;

    static void suspendWhen(Thread thread, Thread.State state) throws InterruptedException {
        thread.start();
        while (thread.getState() != state) Thread.sleep(1);
        thread.suspend();
    }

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

        Thread sleeper = new Thread(() -> {
            LockSupport.park();
            count = -1;
        });
        suspendWhen(sleeper, Thread.State.WAITING);
        LockSupport.unpark(sleeper);
        Thread.sleep(50);
        System.out.println("stays in its call: " + (count != -1));
        sleeper.resume();
        sleeper.join();

        Object lock = new Object();
        Runnable entering = () -> { synchronized (lock) { count++; } };
        Thread first = new Thread(entering), second = new Thread(entering);
        synchronized (lock) {
            suspendWhen(first, Thread.State.BLOCKED);
            suspendWhen(second, Thread.State.BLOCKED);
            second.resume();
        }
        second.join();
        System.out.println("leaves the monitor to others: " + count);
        first.resume();
        first.join();
        System.out.println("gets it later: " + count);
    }
}
