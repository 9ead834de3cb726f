import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongFieldUpdater;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.LongAdder;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Atomics extends Kernel {
    record Link(long value, Link next) {}

    static final class Metrics {
        static final AtomicLongFieldUpdater<Metrics> PEAK = AtomicLongFieldUpdater.newUpdater(Metrics.class, "peak");

        final AtomicLong total = new AtomicLong();
        final LongAdder calls = new LongAdder();
        final AtomicIntegerArray buckets = new AtomicIntegerArray(64);
        final AtomicReference<Link> stack = new AtomicReference<>();
        volatile long peak;

        void record(long value) {
            total.addAndGet(value);
            calls.increment();
            buckets.incrementAndGet((int) value & 63);
            PEAK.accumulateAndGet(this, value, Math::max);
            stack.updateAndGet(top -> new Link(value, top));
            stack.updateAndGet(Link::next);
        }
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        Metrics[] metrics = {new Metrics(), new Metrics()};
        LongAdder shared = new LongAdder();
        Thread[] threads = new Thread[2];
        for (int t = 0; t < 2; t++) {
            long seed = rng.nextLong();
            Metrics own = metrics[t];
            threads[t] = new Thread(() -> {
                Rng local = new Rng(seed);
                for (int i = 0; i < size * 5000; i++) {
                    own.record(local.nextInt(1 << 20));
                    shared.add(i & 3);
                }
            });
            threads[t].start();
        }
        for (int t = 0; t < 2; t++) {
            threads[t].join();
            checksum.add(metrics[t].total.get()).add(metrics[t].calls.sum()).add(metrics[t].peak)
                    .add(metrics[t].buckets.toString());
        }
        checksum.add(shared.sum());
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Atomics().run(args);
    }
}
