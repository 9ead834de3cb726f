import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class VectorMaps extends Kernel {
    private static final int LENGTH = 2048;

    private final byte[] pixels = new byte[LENGTH];
    private final byte[] mask = new byte[LENGTH];
    private final short[] samples = new short[LENGTH];
    private final int[] colours = new int[LENGTH];
    private final float[] x = new float[LENGTH];
    private final float[] y = new float[LENGTH];
    private final double[] wide = new double[LENGTH];

    private static void xor(byte[] data, byte[] key) {
        for (int i = 0; i < data.length; i++) {
            data[i] ^= key[i];
        }
    }

    private static void attenuate(short[] data, short bias) {
        for (int i = 0; i < data.length; i++) {
            data[i] = (short) ((data[i] >> 1) + bias);
        }
    }

    private static void darken(int[] data, int tint) {
        for (int i = 0; i < data.length; i++) {
            data[i] = ((data[i] >>> 1) & 0x7F7F7F) + tint;
        }
    }

    private static void convert(int[] from, float[] to) {
        for (int i = 0; i < from.length; i++) {
            to[i] = from[i] * 0x1p-24f;
        }
    }

    private static void blend(float[] from, float[] to, float weight) {
        for (int i = 0; i < from.length; i++) {
            to[i] = Math.max(0f, from[i] * weight + to[i] * 0.5f);
        }
    }

    private static void decay(double[] data, double offset) {
        for (int i = 0; i < data.length; i++) {
            data[i] = data[i] * 0.75 + offset;
        }
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        for (int i = 0; i < LENGTH; i++) {
            mask[i] = (byte) rng.nextLong();
        }
        for (int round = 0; round < size * 100; round++) {
            int at = rng.nextInt(LENGTH);
            colours[at] = samples[at] = (short) rng.nextLong();
            xor(pixels, mask);
            attenuate(samples, (short) at);
            darken(colours, at);
            convert(colours, x);
            blend(x, y, at * 0.001f);
            decay(wide, y[at]);
            checksum.add(pixels[at] + samples[at ^ 1] + colours[at ^ 2]).add(wide[at]);
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new VectorMaps().run(args);
    }
}
