import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.PriorityQueue;
import java.util.TreeMap;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class OrderedCollections extends Kernel {
    record Bid(int price, long time, String owner) {}

    private static final Comparator<Bid> BEST = Comparator.comparingInt(Bid::price).reversed()
            .thenComparingLong(Bid::time);

    private final String[] owners = new Rng(1).words(300);

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size; round++) {
            PriorityQueue<Bid> bids = new PriorityQueue<>(BEST);
            TreeMap<String, ArrayDeque<Bid>> filled = new TreeMap<>(Comparator.comparing(String::length)
                    .thenComparing(Comparator.naturalOrder()));
            LinkedHashMap<String, Bid> latest = new LinkedHashMap<>(16, 0.75f, true);
            for (int time = 0; time < 3000; time++) {
                bids.add(new Bid(rng.nextInt(1000), time, owners[rng.nextInt(300)]));
                if (time % 3 != 0) {
                    Bid best = bids.remove();
                    filled.computeIfAbsent(best.owner(), owner -> new ArrayDeque<>()).add(best);
                    latest.put(best.owner(), best);
                    if (latest.size() > 64) {
                        latest.remove(latest.keySet().iterator().next());
                    }
                }
            }
            for (ArrayDeque<Bid> queue : filled.tailMap(owners[round % 300]).values()) {
                checksum.add(queue.getLast().time());
            }
            checksum.add(latest.keySet().iterator().next());
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new OrderedCollections().run(args);
    }
}
