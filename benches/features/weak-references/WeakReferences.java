import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.WeakHashMap;
import java.util.concurrent.atomic.LongAdder;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class WeakReferences extends Kernel {
    record Key(long id) {}

    private static final Cleaner CLEANER = Cleaner.create();

    private final LongAdder cleaned = new LongAdder();

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        WeakHashMap<Key, Long> metadata = new WeakHashMap<>();
        ReferenceQueue<Key> queue = new ReferenceQueue<>();
        Key[] recent = new Key[1024];
        WeakReference<?>[] watchers = new WeakReference<?>[16_384];
        for (int i = 0; i < size * 1000; i++) {
            Key key = new Key(rng.nextLong());
            recent[i & 1023] = key;
            metadata.put(key, key.id() >>> 3);
            watchers[i & 16_383] = new WeakReference<>(key, queue);
            if (i % 8 == 0) {
                Cleaner.Cleanable cleanable = CLEANER.register(key, cleaned::increment);
                if (i % 32 != 0) {
                    cleanable.clean();
                }
            }
            int earlier = i - rng.nextInt(Math.min(i + 1, 1000));
            checksum.add(metadata.get(recent[earlier & 1023])).add(((Key) watchers[earlier & 16_383].get()).id());
            checksum.add(new byte[200 + (i & 63)].clone().length);
            for (Reference<?> gone = queue.poll(); gone != null; gone = queue.poll()) {
                gone.clear();
            }
        }
        Reference.reachabilityFence(recent);
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new WeakReferences().run(args);
    }
}
