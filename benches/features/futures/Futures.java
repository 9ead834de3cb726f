import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Futures extends Kernel {
    @SuppressWarnings("serial")
    static final class Refused extends CompletionException {
        Refused() {
            super("refused");
        }

        @Override
        public Throwable fillInStackTrace() {
            return this;
        }
    }

    private static long check(long value) {
        if ((value & 31) == 0) {
            throw new Refused();
        }
        return value;
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        ExecutorService pool = Executors.newSingleThreadExecutor();
        for (int round = 0; round < size; round++) {
            CompletableFuture<Long> start = new CompletableFuture<>();
            List<CompletableFuture<Long>> replies = new ArrayList<>();
            for (int i = 0; i < 2000; i++) {
                long key = rng.nextLong();
                CompletableFuture<Long> user = start.thenApply(v -> v ^ key).thenApply(Futures::check)
                        .exceptionally(e -> -1L);
                CompletableFuture<Long> price = user.thenCompose(v -> CompletableFuture.completedFuture(v * 31));
                replies.add(user.thenCombine(price, Checksum::mix).handle((v, e) -> v + 1));
            }
            long seed = rng.nextLong();
            CompletableFuture<Void> all = CompletableFuture.allOf(replies.toArray(new CompletableFuture<?>[0]));
            start.completeAsync(() -> seed, pool);
            all.join();
            for (CompletableFuture<Long> reply : replies) {
                checksum.add(reply.join());
            }
        }
        pool.shutdown();
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Futures().run(args);
    }
}
