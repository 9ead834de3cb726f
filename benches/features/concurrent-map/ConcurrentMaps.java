import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class ConcurrentMaps extends Kernel {
    private final String[] words = new Rng(1).words(20_000);

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        ConcurrentHashMap<String, Long> counts = new ConcurrentHashMap<>();
        ConcurrentHashMap<Integer, String> cache = new ConcurrentHashMap<>();
        ConcurrentSkipListMap<Integer, Integer> index = new ConcurrentSkipListMap<>();
        ConcurrentLinkedQueue<Integer> events = new ConcurrentLinkedQueue<>();
        Thread[] threads = new Thread[2];
        for (int t = 0; t < 2; t++) {
            long seed = rng.nextLong();
            threads[t] = new Thread(() -> {
                Rng local = new Rng(seed);
                for (int i = 0; i < size * 2000; i++) {
                    int key = local.nextSkewed(words.length);
                    counts.merge(cache.computeIfAbsent(key, k -> words[k]), 1L, Long::sum);
                    if (i % 16 == 0) {
                        cache.remove(key);
                        index.merge(key & 2047, 1, Integer::sum);
                        events.add(key);
                    }
                }
            });
            threads[t].start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
        checksum.add(counts.hashCode()).add(index.hashCode()).add(events.stream().mapToLong(v -> v).sum());
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new ConcurrentMaps().run(args);
    }
}
