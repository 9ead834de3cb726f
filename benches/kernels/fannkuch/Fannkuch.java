import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Fannkuch extends Kernel {
    private static void swap(int[] values, int i, int j) {
        int kept = values[i];
        values[i] = values[j];
        values[j] = kept;
    }

    private static int flips(int[] permutation, int[] stack) {
        for (int i = 0; i < stack.length; i++) {
            stack[i] = permutation[i];
        }
        int flips = 0;
        while (stack[0] != 0) {
            for (int low = 0, high = stack[0]; low < high; low++, high--) {
                swap(stack, low, high);
            }
            flips++;
        }
        return flips;
    }

    /** Visits every permutation by Heap's method; the checksum depends on where it starts. */
    private static long visitAll(int[] permutation) {
        int[] stack = new int[permutation.length];
        int[] counters = new int[permutation.length];
        long checksum = flips(permutation, stack);
        int level = 1;
        while (level < permutation.length) {
            if (counters[level] == level) {
                counters[level++] = 0;
            } else {
                swap(permutation, level % 2 == 0 ? 0 : counters[level], level);
                counters[level]++;
                level = 1;
                checksum = checksum * 31 + flips(permutation, stack);
            }
        }
        return checksum;
    }

    @Override
    protected long iterate(int size, Rng rng) {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size; round++) {
            int[] permutation = new int[8];
            for (int i = 0; i < permutation.length; i++) {
                permutation[i] = i;
                swap(permutation, i, rng.nextInt(i + 1));
            }
            checksum.add(visitAll(permutation));
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Fannkuch().run(args);
    }
}
