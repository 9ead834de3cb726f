/*
 * @test
 * @summary Virtual threads unmount in hot and cold frames, and survive collections and new classes meanwhile.
 * @requires jdk.version.major >= 21
 */
import com.sun.management.HotSpotDiagnosticMXBean;
import com.sun.management.HotSpotDiagnosticMXBean.ThreadDumpFormat;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import testlib.Report;

public class VirtualThreads {
    static class Step {
        long of(long n) {
            return n + 1;
        }
    }

    static volatile Step step = new Step();

    /** Keeps objects, a double and a long in each frame across the pause. */
    static long descend(int depth, Runnable pause) {
        int[] kept = {depth};
        double half = depth / 2.0;
        String text = "depth " + depth;
        long below = 0;
        if (depth == 0) pause.run();
        else below = descend(depth - 1, pause);
        return step.of(below) + kept[0] + (long) (half * 2) + text.length();
    }

    static void await(CountDownLatch latch) {
        try {
            latch.await();
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static List<Thread> start(int count, Runnable task) {
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < count; i++) threads.add(Thread.startVirtualThread(task));
        return threads;
    }

    static void join(List<Thread> threads) throws InterruptedException {
        for (Thread thread : threads) thread.join();
    }

    static void awaitState(Thread thread, Thread.State state) throws InterruptedException {
        while (thread.getState() != state) Thread.sleep(1);
    }

    static void monitors() throws InterruptedException {
        Object lock = new Object();
        int[] arrived = {0};
        int count = 600; // more than the scheduler ever has carriers
        join(start(count, () -> {
            synchronized (new Object()) {
                synchronized (lock) {
                    Thread.yield();
                    arrived[0]++;
                    lock.notifyAll();
                    try {
                        while (arrived[0] < count) lock.wait();
                    } catch (InterruptedException e) {
                        throw new IllegalStateException(e);
                    }
                }
            }
        }));
        Report.value("met in a monitor", arrived[0]);
    }

    static void dump() throws Exception {
        StringBuilder held = new StringBuilder();
        CountDownLatch release = new CountDownLatch(1);
        Runnable task = () -> {
            synchronized (held) {
                await(release);
            }
        };
        awaitState(Thread.ofVirtual().name("dumped-owner").start(task), Thread.State.WAITING);
        awaitState(Thread.ofVirtual().name("dumped-rival").start(task), Thread.State.BLOCKED);
        Path file = Path.of("threads.txt").toAbsolutePath();
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpThreads(file.toString(), ThreadDumpFormat.TEXT_PLAIN);
        Arrays.stream(Files.readString(file).split("\n\n")).filter(entry -> entry.contains("dumped-"))
                .map(entry -> entry.replaceAll("[#:]\\d+|@\\w+|\\d{4}-\\S+", "")).sorted().forEach(System.out::println);
        release.countDown();
    }

    public static void main(String[] args) throws Exception {
        AtomicLong sum = new AtomicLong();
        join(start(2000, () -> sum.addAndGet(descend(10, Thread::yield))));
        Report.value("yielding", sum);

        CountDownLatch release = new CountDownLatch(1);
        List<Thread> suspended = start(5000, () -> sum.addAndGet(descend(10, () -> await(release))));
        for (Thread thread : suspended) awaitState(thread, Thread.State.WAITING);
        Report.value("frames", Arrays.stream(suspended.get(77).getStackTrace()).filter(f -> f.getMethodName().equals("descend")).count());
        Report.value("top frame", suspended.get(77).getStackTrace()[0].getMethodName());
        System.gc();
        step = new Step() {
            @Override
            long of(long n) {
                return 2 * n;
            }
        };
        release.countDown();
        join(suspended);
        Report.value("resumed", sum);

        Thread parked = Thread.ofVirtual().uncaughtExceptionHandler((thread, e) -> Report.value("thrown", e.getMessage()))
                .start(() -> descend(200, () -> {
                    while (!Thread.interrupted()) LockSupport.park();
                    throw new IllegalStateException("virtual " + Thread.currentThread().isVirtual());
                }));
        awaitState(parked, Thread.State.WAITING);
        parked.interrupt();
        parked.join();
        join(start(1, () -> Report.outcome("overflow", () -> descend(Integer.MAX_VALUE, null))));
        if (Runtime.version().feature() >= 24) monitors();
        if (Runtime.version().feature() >= 25) dump();
    }
}
