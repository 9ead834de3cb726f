/** Relaxes a grid of doubles, and takes running sums of ints. */
public class NumericLoops extends Benchmark {
    private static final int SIDE = 128;

    @Override
    long iterate(int rounds) {
        double[][] grid = new double[SIDE][SIDE];
        double[][] relaxed = new double[SIDE][SIDE];
        int[] sums = new int[SIDE * SIDE];
        for (int round = 0; round < rounds; round++) {
            grid[1 + next(SIDE - 2)][1 + next(SIDE - 2)] += 1000;
            for (int y = 1; y < SIDE - 1; y++) {
                for (int x = 1; x < SIDE - 1; x++) {
                    relaxed[y][x] = (grid[y - 1][x] + grid[y + 1][x] + grid[y][x - 1] + grid[y][x + 1]) / 4;
                }
            }
            double[][] previous = grid;
            grid = relaxed;
            relaxed = previous;
            for (int i = 1; i < sums.length; i++) {
                sums[i] += sums[i - 1] ^ i;
            }
        }
        return Double.doubleToLongBits(grid[SIDE / 2][SIDE / 2]) + sums[sums.length - 1];
    }

    public static void main(String[] args) throws Exception {
        new NumericLoops().run(args, 150);
    }
}
