import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class MatMul extends Kernel {
    private static double[][] random(int order, Rng rng) {
        double[][] matrix = new double[order][order];
        for (double[] row : matrix) {
            for (int j = 0; j < order; j++) {
                row[j] = rng.nextDouble() - 0.5;
            }
        }
        return matrix;
    }

    private static double[][] byDotProducts(double[][] a, double[][] b) {
        int order = a.length;
        double[][] product = new double[order][order];
        for (int i = 0; i < order; i++) {
            for (int j = 0; j < order; j++) {
                double sum = 0;
                for (int k = 0; k < order; k++) {
                    sum += a[i][k] * b[k][j];
                }
                product[i][j] = sum;
            }
        }
        return product;
    }

    private static double[][] byRows(double[][] a, double[][] b) {
        int order = a.length;
        double[][] product = new double[order][order];
        for (int i = 0; i < order; i++) {
            double[] target = product[i];
            for (int k = 0; k < order; k++) {
                double factor = a[i][k];
                double[] source = b[k];
                for (int j = 0; j < order; j++) {
                    target[j] += factor * source[j];
                }
            }
        }
        return product;
    }

    @Override
    protected long iterate(int size, Rng rng) {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size; round++) {
            int order = 118 + rng.nextInt(5);
            double[][] a = random(order, rng);
            double[][] b = random(order, rng);
            for (double[] row : byRows(byRows(byDotProducts(a, b), a), b)) {
                for (double element : row) {
                    checksum.add(element);
                }
            }
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new MatMul().run(args);
    }
}
