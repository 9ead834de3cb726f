import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Decimals extends Kernel {
    private static final BigDecimal TAX = new BigDecimal("0.0825");
    private static final BigDecimal MONTHS = BigDecimal.valueOf(12);

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size * 20; round++) {
            BigDecimal total = BigDecimal.ZERO;
            for (int line = 0; line < 100; line++) {
                BigDecimal net = BigDecimal.valueOf(rng.nextInt(100_000), 2)
                        .multiply(BigDecimal.valueOf(1 + rng.nextInt(20)));
                total = total.add(net).add(net.multiply(TAX).setScale(2, RoundingMode.HALF_EVEN));
            }
            BigDecimal rate = BigDecimal.valueOf(100 + rng.nextInt(500), 4).divide(MONTHS, MathContext.DECIMAL128);
            for (int month = 0; month < 12; month++) {
                total = total.add(total.multiply(rate, MathContext.DECIMAL128), MathContext.DECIMAL128);
            }
            checksum.add(new BigDecimal(total.toPlainString()).setScale(4, RoundingMode.HALF_UP).stripTrailingZeros()
                    .hashCode());
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Decimals().run(args);
    }
}
