import java.util.Arrays;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class ArrayAllocation extends Kernel {
    private final Object[] recent = new Object[16];

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size; round++) {
            for (int i = 0; i < 500; i++) {
                double[][] matrix = new double[4][4];
                int[][][] cube = new int[2 + (i & 1)][3][5];
                matrix[i & 3][round & 3] = cube[1][2][i % 5] = rng.nextInt(100);
                recent[i & 3] = matrix;
                recent[4 + (i & 3)] = cube;
                checksum.add(matrix[1][1] + cube[1][2][0]);
            }
            for (int i = 0; i < 50; i++) {
                byte[] buffer = new byte[8192];
                buffer[rng.nextInt(8192)] = 1;
                recent[8 + (i & 3)] = buffer;
                checksum.add(buffer[i]);
            }
            int[] list = new int[16];
            for (int length = 16; length < 100_000; length *= 2) {
                list[length - 1] = rng.nextInt(100);
                list = Arrays.copyOf(list, length * 2);
            }
            long[] large = new long[100_000 + rng.nextInt(200_000)];
            for (int i = 0; i < large.length; i += 512) {
                large[i] = list[15] + i;
            }
            recent[12 + (round & 3)] = large;
            checksum.add(large[512 * rng.nextInt(100)]).add(list[1023]);
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new ArrayAllocation().run(args);
    }
}
