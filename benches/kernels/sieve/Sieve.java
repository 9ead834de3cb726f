import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Sieve extends Kernel {
    private static long primeChecksum(int limit) {
        boolean[] composite = new boolean[limit];
        long checksum = 0;
        for (int candidate = 2; candidate < limit; candidate++) {
            if (!composite[candidate]) {
                checksum = checksum * 31 + candidate;
                for (int multiple = 2 * candidate; multiple < limit; multiple += candidate) {
                    composite[multiple] = true;
                }
            }
        }
        return checksum;
    }

    @Override
    protected long iterate(int size, Rng rng) {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size; round++) {
            checksum.add(primeChecksum(200_000 + rng.nextInt(1000)));
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Sieve().run(args);
    }
}
