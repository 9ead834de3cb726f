import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Exceptions extends Kernel {
    static final class Rejected extends Exception {
        final int code;

        Rejected(int code, boolean withTrace) {
            super("rejected", null, false, withTrace);
            this.code = code;
        }
    }

    private static final Rejected PREALLOCATED = new Rejected(-1, false);

    private final int[] table = {3, 1, 4, 1, 5, 9, 2};
    private final Object[] mixed = {"a", "bc", "def", 4, "ghij", null, "k", "lm"};
    private long unwound;

    private int descend(int depth, int value) throws Rejected {
        if (depth > 0) {
            try {
                return descend(depth - 1, value) + depth;
            } finally {
                unwound += depth;
            }
        }
        return switch (value & 7) {
            case 0 -> throw new IllegalStateException("state");
            case 1 -> throw new Rejected(value, false);
            case 2 -> throw PREALLOCATED;
            default -> value;
        };
    }

    private int thrown(int value) {
        try {
            return descend(value >> 3 & 7, value);
        } catch (Rejected rejected) {
            return rejected.code;
        } catch (IllegalStateException failure) {
            return failure.getMessage().length();
        }
    }

    private int raised(int value) {
        try {
            return table[value & 7] * ((String) mixed[value >> 3 & 7]).length() / (value >> 6 & 7);
        } catch (ArrayIndexOutOfBoundsException e) {
            return -1;
        } catch (ClassCastException e) {
            return -2;
        } catch (NullPointerException e) {
            return -3;
        } catch (ArithmeticException e) {
            return -4;
        }
    }

    private static int parsed(int value) {
        try {
            return Integer.parseInt(value % 16 == 0 ? "12x" : "125");
        } catch (NumberFormatException e) {
            return value;
        }
    }

    @Override
    protected long iterate(int size, Rng rng) {
        Checksum checksum = new Checksum();
        for (int i = 0; i < size * 1000; i++) {
            int value = rng.nextInt(1 << 20);
            checksum.add(thrown(value)).add(raised(value)).add(parsed(value));
        }
        return checksum.add(unwound).value();
    }

    public static void main(String[] args) throws Exception {
        new Exceptions().run(args);
    }
}
