import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.MathContext;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class BigIntegers extends Kernel {
    private static BigInteger odd(int bits, Rng rng) {
        byte[] bytes = new byte[bits / 8];
        for (int i = 0; i < bytes.length; i++) {
            bytes[i] = (byte) rng.nextLong();
        }
        return new BigInteger(1, bytes).setBit(bits - 1).setBit(0);
    }

    private static BigDecimal compound(Rng rng) {
        BigDecimal rate = BigDecimal.valueOf(1 + rng.nextInt(999), 5);
        BigDecimal balance = BigDecimal.valueOf(rng.nextInt(1_000_000), 2);
        for (int month = 0; month < 600; month++) {
            balance = balance.add(balance.multiply(rate), MathContext.DECIMAL128);
        }
        return balance;
    }

    @Override
    protected long iterate(int size, Rng rng) {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size; round++) {
            BigInteger modulus = odd(1024, rng);
            BigInteger power = odd(1024, rng).modPow(odd(1024, rng), modulus);
            BigInteger product = BigInteger.ONE;
            for (int i = 0; i < 300; i++) {
                product = product.multiply(odd(64, rng)).add(power);
            }
            BigInteger[] division = product.pow(2).divideAndRemainder(product.shiftRight(9000).add(modulus));
            checksum.add(division[0].toByteArray()).add(division[1].toString());
            checksum.add(power.gcd(modulus).longValue()).add(compound(rng).toString());
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new BigIntegers().run(args);
    }
}
