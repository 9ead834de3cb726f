import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class VirtualPingPong extends Kernel {
    private static long under(int depth, String context, Callable<Long> body) throws Exception {
        return depth == 0 ? body.call() : under(depth - 1, context, body) + context.length();
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        List<Future<Long>> results = new ArrayList<>();
        try (ExecutorService executor = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int pair = 0; pair < 8; pair++) {
                BlockingQueue<Long> requests = new ArrayBlockingQueue<>(1);
                BlockingQueue<Long> replies = new ArrayBlockingQueue<>(1);
                long seed = rng.nextLong();
                results.add(executor.submit(() -> under(150, "server", () -> {
                    for (int i = 0; i < size * 50; i++) {
                        replies.put(Checksum.mix(requests.take(), i));
                    }
                    return 0L;
                })));
                results.add(executor.submit(() -> under(150, "client", () -> {
                    long value = seed;
                    for (int i = 0; i < size * 50; i++) {
                        requests.put(value);
                        value = replies.take();
                    }
                    return value;
                })));
            }
        }
        for (Future<Long> result : results) {
            checksum.add(result.get());
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new VirtualPingPong().run(args);
    }
}
