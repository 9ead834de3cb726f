/*
 * @test
 * @summary Native methods are found by mangled name and get more mixed arguments than fit in registers, cold and hot.
 */
public class JniArguments {
    static { System.loadLibrary("JniArguments"); }

    static native String describe(boolean z, byte b, float f1, char c, double d1, short s, float f2, int i, double d2, long l,
            Object absent, float f3, double d3, float f4, double d4, byte b2, float f5, String text, double d5, char c2, float f6, long l2);
    native double weigh(int a, double b, long c, float d, int e, double f, long g, float h, int i, double j, long k, float l,
            int m, double n, long o, float p, int[] q, double r, short s, float t);
    static native void callBack();

    static native byte asByte(int x);
    static native char asChar(int x);
    static native short asShort(int x);
    static native boolean asBoolean(int x);
    static native float asFloat(int bits);

    static native int overloaded(int x);
    static native int overloaded(String s, long[][] table);
    static native int under_score();
    static native int caf\u00e9();
    static class Inner { static native int nested(); }

    static void received(byte a, float b, short c, double d, char e, float f, boolean g, double h, int i, float j, long k, double l,
            byte m, float n, short o, double p, Object q, float r, long s, double t) {
        System.out.println("received: " + java.util.Arrays.asList(a, b, c, d, (int) e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t));
    }

    static String sample(int n) {
        return describe(n % 2 == 0, (byte) -n, 1.5f, (char) -n, 2.25, (short) -n, 3.5f, n, 4.25, (long) n << 35,
                null, 5.5f, 6.25, 7.5f, 8.25, (byte) (n + 128), n * 0.5f, "text", n * 0.25, '\u8000', -11.5f, Long.MIN_VALUE + n);
    }

    public static void main(String[] args) {
        System.out.println("cold: " + sample(1));
        int hash = 0;
        for (int n = 0; n < 20_000; n++) hash = hash * 31 + sample(n).hashCode();
        System.out.println("hot: " + sample(54_322) + ", hash " + hash);

        JniArguments receiver = new JniArguments();
        double sum = 0;
        long narrow = 0;
        for (int n = 0; n < 50_000; n++) {
            sum += receiver.weigh(n, 2, 3, 4, -5, 6, 7, 8, 9, 10, -n, 12, 13, 14, 15, 16, new int[n % 5], 18, (short) n, 20);
            narrow = narrow * 3 + asByte(n * 77) + asChar(-n) + asShort(n * 5) + (asBoolean(n) ? 1 : 0);
        }
        System.out.println("weighed " + sum + ", narrow results " + narrow + ", float " + asFloat(0xc0490fdb));
        callBack();
        System.out.println("names: " + overloaded(0) + " " + overloaded("", null) + " " + under_score() + " " + caf\u00e9() + " " + Inner.nested());
    }
}
