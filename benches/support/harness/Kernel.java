package harness;

/**
 * A steady-state workload, run as {@code Name ITERATIONS SIZE}.
 *
 * <p>Every iteration draws new data from a seed that depends on the command line, and its checksum
 * is printed, so its work can be neither folded, nor reused, nor dropped. This class needs no
 * invokedynamic, so that a simple kernel runs on a simple VM.
 */
public abstract class Kernel {
    /** Does work in proportion to {@code size}, and returns a checksum over all that it computed. */
    protected abstract long iterate(int size, Rng rng) throws Exception;

    public final void run(String[] args) throws Exception {
        int iterations = Integer.parseInt(args[0]);
        int size = Integer.parseInt(args[1]);
        for (int i = 0; i < iterations; i++) {
            Rng rng = new Rng(Checksum.mix(size, (long) i << 32));
            long start = System.nanoTime();
            long checksum = iterate(size, rng);
            long elapsed = System.nanoTime() - start;
            System.out.println(Long.toHexString(checksum));
            System.err.println("iteration nanoseconds: ".concat(Long.toString(elapsed)));
        }
    }
}
