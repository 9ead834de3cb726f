import java.util.Objects;
import java.util.stream.LongStream;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class LongLoops extends Kernel {
    static final class BigArray {
        private final int[][] pages = new int[16][4096];
        private final long length = 16 * 4096;

        int get(long index) {
            Objects.checkIndex(index, length);
            return pages[(int) (index >>> 12)][(int) index & 4095];
        }

        void set(long index, int value) {
            pages[(int) (index >>> 12)][(int) index & 4095] = value;
        }
    }

    private static long digitSums(long from, long to) {
        long sum = 0;
        for (long n = from; n < to; n++) {
            for (long rest = n; rest != 0; rest /= 10) {
                sum += rest % 10;
            }
        }
        return sum;
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        BigArray array = new BigArray();
        long[] flat = new long[32_768];
        for (int round = 0; round < size; round++) {
            long seed = rng.nextLong() >>> 30;
            for (long i = 0; i < array.length; i++) {
                array.set(i, (int) (i * seed));
            }
            long sum = digitSums(seed, seed + 2000);
            for (long i = 0; i < array.length; i += 2) {
                sum += array.get(i);
            }
            for (long i = 0; i < flat.length; i++) {
                flat[(int) i] += i ^ sum;
            }
            checksum.add(sum).add(flat[round & 32_767]).add(LongStream.range(seed, seed + 10_000)
                    .filter(n -> n % 7 == 0).sum());
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new LongLoops().run(args);
    }
}
