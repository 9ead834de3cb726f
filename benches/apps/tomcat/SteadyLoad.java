import harness.Rng;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;

/**
 * Visits the shop at a fixed rate, beside a cache that keeps changing, run as {@code SteadyLoad SECONDS}.
 *
 * <p>A visit's latency counts from when it was due, so a stall also counts against those that queue behind it. As its one
 * iteration this reports the 99.9th percentile after the warm-up, and it logs the resident size every minute.
 */
public final class SteadyLoad {
    private static final int VISITS_EACH_SECOND = 400;
    private static final int REQUESTS_EACH_VISIT = 4;
    private static final int WARM_UP_SECONDS = 10;
    private static final int CACHED_ENTRIES = 1_500_000;
    private static final int REPLACED_EACH_VISIT = 200;

    record Entry(String key, byte[] value) {}

    private static Entry entry(Rng rng) {
        return new Entry(rng.word(), new byte[100 + rng.nextInt(400)]);
    }

    private static long[] visit(int port, int seconds) throws Exception {
        Rng rng = new Rng(1);
        Entry[] cache = new Entry[CACHED_ENTRIES];
        Arrays.setAll(cache, index -> entry(rng));
        long[] latencies = new long[(WARM_UP_SECONDS + seconds) * VISITS_EACH_SECOND];
        long start = System.nanoTime();
        for (int visit = 0; visit < latencies.length; visit++) {
            long due = start + visit * (1_000_000_000L / VISITS_EACH_SECOND);
            while (System.nanoTime() < due) {
                LockSupport.parkNanos(due - System.nanoTime());
            }
            new Client(port, REQUESTS_EACH_VISIT, visit).call();
            for (int i = 0; i < REPLACED_EACH_VISIT; i++) {
                cache[rng.nextInt(cache.length)] = entry(rng);
            }
            latencies[visit] = System.nanoTime() - due;
            if (visit % (60 * VISITS_EACH_SECOND) == 0) {
                Files.readAllLines(Path.of("/proc/self/status")).stream().filter(line -> line.startsWith("VmRSS"))
                        .forEach(System.err::println);
            }
        }
        return Arrays.copyOfRange(latencies, WARM_UP_SECONDS * VISITS_EACH_SECOND, latencies.length);
    }

    public static void main(String[] args) throws Exception {
        Logger.getLogger("").setLevel(Level.SEVERE);
        Tomcat tomcat = WebShop.server();
        try {
            tomcat.start();
            ((Context) tomcat.getHost().findChild("")).setSessionTimeout(1);
            long[] latencies = visit(tomcat.getConnector().getLocalPort(), Integer.parseInt(args[0]));
            Arrays.sort(latencies);
            System.out.println(latencies.length + " visits");
            System.err.println("iteration nanoseconds: " + latencies[(int) (latencies.length * 0.999)]);
        } finally {
            tomcat.stop();
            tomcat.destroy();
        }
    }
}
