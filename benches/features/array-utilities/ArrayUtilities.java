import java.util.Arrays;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class ArrayUtilities extends Kernel {
    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        byte[] page = new byte[4096];
        int[] sorted = new int[1024];
        long[] counters = new long[512];
        Object[] slots = new Object[256];
        for (int i = 0; i < sorted.length; i++) {
            sorted[i] = i * 64 + rng.nextInt(64);
        }
        for (int round = 0; round < size * 100; round++) {
            Arrays.fill(page, (byte) round);
            Arrays.fill(counters, rng.nextLong());
            Arrays.fill(slots, round % 2 == 0 ? null : page);
            byte[] changed = page.clone();
            changed[2048 + rng.nextInt(2048)]++;
            checksum.add(Arrays.mismatch(page, changed)).add(Arrays.equals(sorted, Arrays.copyOf(sorted, 1024)) ? 1
                    : 0);
            checksum.add(counters[round & 511]).add(Arrays.copyOf(slots, 300)[round & 255] == null ? 1 : 0);
            for (int i = 0; i < 16; i++) {
                int at = rng.nextInt(4000);
                byte[] key = Arrays.copyOfRange(changed, at, at + 8 + i);
                checksum.add(Arrays.hashCode(key)).add(Arrays.compareUnsigned(key, 0, key.length, page, 0, key.length));
                checksum.add(Arrays.binarySearch(sorted, at * 16));
            }
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new ArrayUtilities().run(args);
    }
}
