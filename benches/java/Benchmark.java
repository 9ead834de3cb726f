/**
 * A benchmark with a steady state, run as {@code Name SCALE}. Each iteration prints a checksum of its work on standard
 * output, so that the work cannot be dropped, and its time on standard error.
 */
abstract class Benchmark {
    private static final int ITERATIONS = 12;

    private long random = 0x2545F4914F6CDD1DL;

    /** Does {@code rounds} units of work, and returns a checksum. */
    abstract long iterate(int rounds) throws Exception;

    /** A repeatable number from 0 up to, but not including, {@code bound}. */
    final int next(int bound) {
        random = random * 6364136223846793005L + 1442695040888963407L;
        return (int) ((random >>> 33) % bound);
    }

    final void run(String[] args, int rounds) throws Exception {
        int scaled = (int) Math.ceil(rounds * Double.parseDouble(args[0]));
        for (int i = 0; i < ITERATIONS; i++) {
            long start = System.nanoTime();
            long checksum = iterate(scaled);
            long elapsed = System.nanoTime() - start;
            System.out.println(checksum);
            System.err.println("iteration nanoseconds: ".concat(Long.toString(elapsed)));
        }
    }
}
