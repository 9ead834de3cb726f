import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.LongAdder;

/** A million virtual threads that all exist at once, and then sleep for a second. */
public class SleepingThreads {
    public static void main(String[] args) throws InterruptedException {
        Thread[] threads = new Thread[(int) Math.ceil(1_000_000 * Double.parseDouble(args[0]))];
        CountDownLatch allStarted = new CountDownLatch(1);
        LongAdder sum = new LongAdder();
        for (int i = 0; i < threads.length; i++) {
            int number = i;
            threads[i] = Thread.startVirtualThread(() -> {
                try {
                    allStarted.await();
                    Thread.sleep(1000);
                } catch (InterruptedException e) {
                    throw new IllegalStateException(e);
                }
                sum.add(number);
            });
        }
        allStarted.countDown();
        for (Thread thread : threads) {
            thread.join();
        }
        System.out.println(sum);
    }
}
