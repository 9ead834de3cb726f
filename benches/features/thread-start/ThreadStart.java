import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class ThreadStart extends Kernel {
    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size; round++) {
            long[] results = new long[8];
            Thread[] threads = new Thread[8];
            for (int t = 0; t < threads.length; t++) {
                int slot = t;
                long seed = rng.nextLong();
                threads[t] = new Thread(() -> results[slot] = String.join(" ", new Rng(seed).words(10)).hashCode(),
                        "job-" + t);
                threads[t].start();
            }
            for (int t = 0; t < threads.length; t++) {
                threads[t].join();
                checksum.add(results[t]);
            }
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new ThreadStart().run(args);
    }
}
