import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Maps extends Kernel {
    private final String[] words = new Rng(1).words(4000);

    private static void hashed(Rng rng, Checksum checksum) {
        Map<Integer, Long> totals = new HashMap<>();
        for (int i = 0; i < 20_000; i++) {
            Integer key = rng.nextInt(10_000) * 37;
            Long total = totals.get(key);
            totals.put(key, total == null ? i : total + i);
            if (i % 8 == 0) {
                totals.remove(rng.nextInt(10_000) * 37);
            }
        }
        long sum = 0;
        for (Map.Entry<Integer, Long> entry : totals.entrySet()) {
            sum += Checksum.mix(entry.getKey(), entry.getValue());
        }
        checksum.add(sum);
    }

    private void counted(Rng rng, Checksum checksum) {
        Map<String, Integer> counts = new HashMap<>();
        for (int i = 0; i < 15_000; i++) {
            String word = words[rng.nextSkewed(words.length)];
            int count = counts.getOrDefault(word, 0) + 1;
            counts.put(word, count);
            checksum.add(count);
        }
    }

    private static void ordered(Rng rng, Checksum checksum) {
        TreeMap<Long, Integer> events = new TreeMap<>();
        for (int i = 0; i < 5000; i++) {
            events.put((long) rng.nextInt(1 << 20), i);
            Map.Entry<Long, Integer> next = events.ceilingEntry((long) rng.nextInt(1 << 20));
            if (next != null && i % 4 == 0) {
                checksum.add(events.remove(next.getKey()));
            }
        }
        for (long key : events.keySet()) {
            checksum.add(key);
        }
    }

    @Override
    protected long iterate(int size, Rng rng) {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size; round++) {
            hashed(rng, checksum);
            counted(rng, checksum);
            ordered(rng, checksum);
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Maps().run(args);
    }
}
