import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class VirtualTasks extends Kernel {
    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size; round++) {
            Semaphore connections = new Semaphore(50);
            List<Future<Long>> results = new ArrayList<>();
            try (ExecutorService executor = Executors.newVirtualThreadPerTaskExecutor()) {
                for (int i = 0; i < 1000; i++) {
                    long seed = rng.nextLong();
                    results.add(executor.submit(() -> {
                        connections.acquire();
                        try {
                            Thread.yield();
                            return (long) new Rng(seed).word().hashCode();
                        } finally {
                            connections.release();
                        }
                    }));
                }
            }
            for (Future<Long> result : results) {
                checksum.add(result.get());
            }
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new VirtualTasks().run(args);
    }
}
