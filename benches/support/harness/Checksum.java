package harness;

/** An order-sensitive 64-bit checksum, cheap enough not to show in a measurement. */
public final class Checksum {
    private long state = 1;

    public static long mix(long state, long value) {
        long product = (state ^ value) * 0xD6B5_3A97_41C8_E2F1L + 1;
        return product ^ (product >>> 29);
    }

    public Checksum add(long value) {
        state = mix(state, value);
        return this;
    }

    public Checksum add(double value) {
        return add(Double.doubleToLongBits(value));
    }

    public Checksum add(String text) {
        long local = state;
        for (int i = 0; i < text.length(); i++) {
            local = mix(local, text.charAt(i));
        }
        state = local;
        return add(text.length());
    }

    public Checksum add(byte[] bytes) {
        long local = state;
        for (byte b : bytes) {
            local = mix(local, b);
        }
        state = local;
        return add(bytes.length);
    }

    public long value() {
        return state;
    }

    @Override
    public String toString() {
        return Long.toHexString(state);
    }
}
