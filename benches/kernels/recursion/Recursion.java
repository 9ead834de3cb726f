import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Recursion extends Kernel {
    /** Fibonacci's recurrence, salted so that no two calls are alike. */
    private static int branch(int n, int salt) {
        return n < 2 ? n + salt : branch(n - 1, salt + 1) + branch(n - 2, salt ^ n);
    }

    private static int takeuchi(int x, int y, int z) {
        return y >= x ? z : takeuchi(takeuchi(x - 1, y, z), takeuchi(y - 1, z, x), takeuchi(z - 1, x, y));
    }

    private static long down(int depth, long value) {
        return depth == 0 ? value : 3 * across(depth - 1, value + depth) + depth;
    }

    private static long across(int depth, long value) {
        return depth == 0 ? ~value : down(depth - 1, value ^ depth) ^ value;
    }

    @Override
    protected long iterate(int size, Rng rng) {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size; round++) {
            int base = rng.nextInt(1 << 20);
            checksum.add(branch(24, base));
            checksum.add(takeuchi(base + 18, base + 12, base + 6));
            for (int i = 0; i < 20; i++) {
                checksum.add(down(1000, rng.nextLong()));
            }
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Recursion().run(args);
    }
}
