import java.util.Arrays;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class ArrayLoops extends Kernel {
    private static final int LENGTH = 1000;

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        byte[] bytes = new byte[LENGTH];
        int[] ints = new int[LENGTH];
        double[] reals = new double[LENGTH];
        for (int i = 0; i < LENGTH; i++) {
            reals[i] = bytes[i] = (byte) rng.nextLong();
        }
        for (int round = 0; round < size * 100; round++) {
            int threshold = rng.nextInt(100), above = 0, dot = 0, greatest = 0;
            long series = 0;
            Arrays.fill(ints, threshold);
            for (int i = LENGTH - 1; i >= 0; i--) {
                ints[i] += (int) (reals[i] * 0.5);
            }
            for (int i = 0; i < LENGTH; i++) {
                if (ints[i] > threshold) {
                    above++;
                }
                greatest = Math.max(greatest, ints[i]);
            }
            for (int i = 1; i < LENGTH; i++) {
                dot += bytes[i] * bytes[i - 1];
            }
            for (int i = 0; i < threshold * 10; i++) {
                series += i;
            }
            checksum.add(above).add(dot).add(greatest).add(series);
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new ArrayLoops().run(args);
    }
}
