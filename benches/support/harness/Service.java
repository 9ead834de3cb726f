package harness;

/**
 * A program with much live data that keeps changing, run as {@code Name time|stall MEGABYTES}.
 *
 * <p>It builds its data, and then takes small steps until it has replaced all of it several times. As its one
 * iteration it reports either the time of those steps, or the longest time that one of them took.
 */
public abstract class Service {
    /** Builds about this much live data, and returns how many steps to take. */
    protected abstract long build(int megabytes, Rng rng);

    /** A few microseconds of work. */
    protected abstract long step(Rng rng);

    public final void run(String[] args) {
        Rng rng = new Rng(1);
        long steps = build(Integer.parseInt(args[1]), rng);
        long checksum = 0;
        long longest = 0;
        long start = System.nanoTime();
        long last = start;
        for (long i = 0; i < steps; i++) {
            checksum = Checksum.mix(checksum, step(rng));
            long now = System.nanoTime();
            longest = Math.max(longest, now - last);
            last = now;
        }
        System.out.println(Long.toHexString(checksum));
        System.err.println("iteration nanoseconds: " + (args[0].equals("stall") ? longest : last - start));
    }
}
