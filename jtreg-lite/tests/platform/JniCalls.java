/*
 * @test
 * @summary Native code calls Java in every form and return type, makes objects, and throws and catches exceptions.
 */
import java.lang.reflect.Method;

public class JniCalls {
    static { System.loadLibrary("JniCalls"); }

    static final StringBuilder LOG = new StringBuilder();

    static class Base {
        String made = "by initialiser";
        Base() { }
        Base(byte b, float f, long l, String s) { made = b + " " + f + " " + l + " " + s; }

        int bias() { return 0; }
        boolean ofBoolean(byte b, float f, long l, String s) { return b < 0; }
        byte ofByte(byte b, float f, long l, String s) { return b; }
        char ofChar(byte b, float f, long l, String s) { return (char) b; }
        short ofShort(byte b, float f, long l, String s) { return (short) (b * 300); }
        int ofInt(byte b, float f, long l, String s) { return s.length(); }
        long ofLong(byte b, float f, long l, String s) { return l; }
        float ofFloat(byte b, float f, long l, String s) { return f; }
        double ofDouble(byte b, float f, long l, String s) { return f * (double) l; }
        Object ofObject(byte b, float f, long l, String s) { return s + bias(); }
        void ofVoid(byte b, float f, long l, String s) { LOG.append(" base").append(f); }

        static boolean staticBoolean(byte b, float f, long l, String s) { return f > 0; }
        static byte staticByte(byte b, float f, long l, String s) { return (byte) (b * 2); }
        static char staticChar(byte b, float f, long l, String s) { return s.charAt(0); }
        static short staticShort(byte b, float f, long l, String s) { return Short.MIN_VALUE; }
        static int staticInt(byte b, float f, long l, String s) { return b << 20; }
        static long staticLong(byte b, float f, long l, String s) { return -l; }
        static float staticFloat(byte b, float f, long l, String s) { return f / b; }
        static double staticDouble(byte b, float f, long l, String s) { return f / 3.0; }
        static Object staticObject(byte b, float f, long l, String s) { return l; }
        static void staticVoid(byte b, float f, long l, String s) { LOG.append(" static").append(l); }
    }

    static class Derived extends Base {
        @Override int bias() { return 1; }
        @Override boolean ofBoolean(byte b, float f, long l, String s) { return false; }
        @Override int ofInt(byte b, float f, long l, String s) { return -1; }
        @Override double ofDouble(byte b, float f, long l, String s) { return -0.0; }
        @Override void ofVoid(byte b, float f, long l, String s) { LOG.append(" derived").append(b); }
    }

    /** Prints nine results for each return type: virtual, non-virtual and static, each plain, V and A. */
    static native void callAll(Class<?> base, Base receiver, String text);
    static native Base construct(Class<?> base, int form, String text);
    static native int callReflected(Method method, Object receiver);
    static native Method reflect(Class<?> type);
    static native Throwable provoke(int what, Class<?> base);
    static native void raise(Throwable existing);
    static native int pingPong(int depth);
    static native void unlinked();

    static void report(String label, double value) { System.out.println(label + " " + value); }
    static void report(String label, Object value) { System.out.println(label + " " + value); }

    static int bounce(int depth) {
        if (depth == 0) throw new IllegalStateException("bottom");
        try {
            return pingPong(depth - 1) + 1;
        } catch (IllegalStateException e) {
            if (depth < 20) throw e;
            return (int) java.util.Arrays.stream(e.getStackTrace()).filter(StackTraceElement::isNativeMethod).count() * 100;
        }
    }

    public static void main(String[] args) throws Exception {
        callAll(Base.class, new Derived(), "text");
        System.out.println("void calls:" + LOG);
        for (int form = 0; form < 4; form++) System.out.println("construct " + form + ": " + construct(Base.class, form, "new").made);
        System.out.println("interface method: " + callReflected(CharSequence.class.getMethod("length"), new StringBuilder("four")));
        System.out.println("reflected: " + reflect(Derived.class));
        for (int what = 0; what < 6; what++) System.out.println("provoked " + what + ": " + provoke(what, Base.class).getClass().getName());
        for (Throwable existing : new Throwable[] {null, new java.io.IOException("checked")}) {
            try {
                raise(existing);
            } catch (Throwable e) {
                System.out.println("raised: " + e + ", same " + (e == existing) + ", from " + e.getStackTrace()[0].getMethodName());
            }
        }
        System.out.println("ping-pong: " + pingPong(40));
        try {
            unlinked();
        } catch (UnsatisfiedLinkError e) {
            System.out.println("unlinked: " + e.getClass().getName());
        }
    }
}
