/*
 * @test
 * @summary A virtual thread that yields deep in its stack finds its older frames whole when it returns, throws or walks there.
 * @requires jdk.version.major >= 21
 */
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

public class DeepVirtualStacks {
    static final RuntimeException QUIET = new RuntimeException("no trace is taken when this is thrown");

    final Random random;
    int budget = 4000;

    DeepVirtualStacks(long seed) {
        random = new Random(seed);
    }

    long next(int depth) {
        if (random.nextInt(depth == 0 ? 1 : 30) == 0) Thread.yield();
        if (depth == 0 || budget-- < 0) return bottom();
        long result = switch (random.nextInt(12)) {
            case 0 -> locking(depth - 1);
            case 1 -> catching(depth - 1);
            case 2 -> (long) real(depth - 1, depth * 0.5);
            case 3 -> many(depth - 1, 1, 2, 3, 4, "five", 6, new int[] {7});
            case 4 -> object(depth - 1).length();
            default -> holding(depth - 1);
        };
        if (random.nextInt(8) == 0) Thread.yield();
        return random.nextInt(25) == 0 ? result ^ next(depth - 1) : result;
    }

    long bottom() {
        return switch (random.nextInt(40)) {
            case 0, 1, 2, 3 -> throw QUIET;
            case 4 -> StackWalker.getInstance().walk(frames -> frames.filter(frame -> frame.getMethodName().equals("next")).count());
            case 5 -> new byte[1 << 20].length;
            default -> 1;
        };
    }

    long holding(int depth) {
        long[] held = {depth, random.nextLong()};
        String name = "frame " + depth;
        return next(depth) * 31 + held[random.nextInt(2)] + name.hashCode();
    }

    long locking(int depth) {
        Object lock = new Object();
        synchronized (lock) {
            return next(depth) + (Thread.holdsLock(lock) ? 1 : 0);
        }
    }

    long catching(int depth) {
        try {
            return next(depth);
        } catch (RuntimeException e) {
            if (random.nextBoolean()) throw e;
            Thread.yield();
            return -depth;
        }
    }

    double real(int depth, double kept) {
        return next(depth) % 1000 + kept;
    }

    long many(int depth, int a, long b, int c, long d, String e, int f, int[] g) {
        return next(depth) + a + b + c + d + e.length() + f + g[0];
    }

    String object(int depth) {
        return Long.toString(next(depth));
    }

    public static void main(String[] args) throws Exception {
        List<Future<Long>> results = new ArrayList<>();
        try (ExecutorService executor = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int seed = 0; seed < 150; seed++) {
                DeepVirtualStacks task = new DeepVirtualStacks(seed);
                results.add(executor.submit(() -> {
                    try {
                        return task.next(20 + task.random.nextInt(100));
                    } catch (RuntimeException e) {
                        return (long) task.budget;
                    }
                }));
            }
        }
        long hash = 0;
        for (Future<Long> result : results) hash = hash * 31 + result.get();
        System.out.println(hash);
    }
}
