import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class ExecutorTasks extends Kernel {
    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        ExecutorService pool = Executors.newFixedThreadPool(2);
        ScheduledThreadPoolExecutor timer = new ScheduledThreadPoolExecutor(1);
        timer.setRemoveOnCancelPolicy(true);
        timer.schedule(() -> {}, 10, TimeUnit.MINUTES);
        for (int round = 0; round < size; round++) {
            List<Future<Long>> results = new ArrayList<>();
            for (int i = 0; i < 1000; i++) {
                long seed = rng.nextLong();
                Future<?> timeout = timer.schedule(() -> {}, 1, TimeUnit.HOURS);
                results.add(pool.submit(() -> {
                    long value = seed;
                    for (int k = 0; k < 50; k++) {
                        value = Checksum.mix(value, k);
                    }
                    return timeout.cancel(false) ? value : 0;
                }));
            }
            for (Future<Long> result : results) {
                checksum.add(result.get());
            }
        }
        pool.shutdown();
        timer.shutdownNow();
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new ExecutorTasks().run(args);
    }
}
