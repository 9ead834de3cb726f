import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class MathFunctions extends Kernel {
    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size; round++) {
            double prices = 0;
            double distances = 0;
            long rounded = 0;
            for (int i = 0; i < 2000; i++) {
                double x = rng.nextDouble();
                double y = 0.5 + rng.nextDouble();
                double d = Math.log(y / (x + 0.5)) / Math.sqrt(y);
                prices += y / (1 + Math.exp(-1.7 * d)) * Math.pow(1.05, -y) + Math.log10(y);
                double s = Math.sin((y - x) / 2);
                distances += s * s + Math.cos(3 * x) * Math.cos(y);
                rounded += Math.round(Math.fma(Math.fma(x, 31.0, y), x, 7.0) * 1000) + (long) Math.signum(x - 0.5);
            }
            // These functions may be an ulp apart on two VMs, so only the leading digits count.
            checksum.add(Math.round(prices * 10)).add(Math.round(distances * 10)).add(rounded);
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new MathFunctions().run(args);
    }
}
