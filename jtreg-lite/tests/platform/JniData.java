/*
 * @test
 * @summary Native code reads and writes fields, strings, arrays and direct buffers.
 */
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.function.Supplier;

public class JniData {
    static { System.loadLibrary("JniData"); }

    private boolean ownBoolean = true;
    private byte ownByte = -1;
    private char ownChar = '\uffee';
    private short ownShort = -3;
    private volatile int ownInt = 1 << 30;
    private long ownLong = Long.MIN_VALUE;
    private float ownFloat = -0.0f;
    private double ownDouble = 1e300;
    private Object ownObject = "own";
    static boolean sharedBoolean;
    static byte sharedByte = 100;
    static char sharedChar = 'c';
    static short sharedShort = 30_000;
    static int sharedInt = -5;
    static volatile long sharedLong = 6;
    static float sharedFloat = 7.5f;
    static double sharedDouble = Double.NaN;
    static Object sharedObject;

    native void swapFields();
    static native Object reversed(char type, Object array);
    static native void releaseModes(int[] array);
    static native byte[] modifiedUtf8(String text);
    static native String fromModifiedUtf8(byte[] bytes);
    static native String mirrored(String text);
    static native String region(String text, int start, int length);
    static native int intAt(int[] array, int index);
    static native Object[] filled(Class<?> type, Object initial, int index, Object element);
    static native ByteBuffer nativeBuffer();
    static native long sumBuffer(Object buffer);
    static native String relate(Class<?> a, Class<?> b);

    static void show(String label, Supplier<Object> action) {
        try {
            System.out.println(label + ": " + Arrays.deepToString(new Object[] {action.get()}));
        } catch (RuntimeException e) {
            System.out.println(label + ": " + e.getClass().getName());
        }
    }

    public static void main(String[] args) {
        JniData d = new JniData();
        d.swapFields();
        show("instance", () -> Arrays.asList(d.ownBoolean, d.ownByte, d.ownChar, d.ownShort, d.ownInt, d.ownLong, d.ownFloat, d.ownDouble, d.ownObject));
        show("static", () -> Arrays.asList(sharedBoolean, sharedByte, (int) sharedChar, sharedShort, sharedInt, sharedLong, sharedFloat, sharedDouble, sharedObject));

        Object[] arrays = {new boolean[] {true, false, false}, new byte[] {1, -2, 3}, new char[] {'a', 'b'}, new short[] {-300, 4},
            new int[] {1, 2, 3, 4, 5}, new int[0], new long[] {1L << 40, -1}, new float[] {0.5f, -0f}, new double[] {1e-300, 2}};
        for (Object array : arrays) {
            String type = array.getClass().getName();
            show("reversed " + type + Array.getLength(array), () -> reversed(type.charAt(1), array));
        }
        show("release modes", () -> { int[] a = new int[3]; releaseModes(a); return a; });
        for (int index : new int[] {1, 2, -1}) show("int at " + index, () -> intAt(new int[] {8, 9}, index));
        show("object array", () -> filled(CharSequence.class, "x", 1, null));
        show("wrong element", () -> filled(String.class, null, 0, 5));
        show("wrong index", () -> filled(String.class, null, 3, "y"));

        for (String text : new String[] {"", "ascii", "caf\u00e9", "a\0b", "\u4e2d\u6587", "\ud83d\ude00", "\ud800"}) {
            byte[] bytes = modifiedUtf8(text);
            System.out.println("string " + HexFormat.of().formatHex(bytes) + ": back " + fromModifiedUtf8(bytes).equals(text)
                    + ", mirrored " + Arrays.toString(mirrored(text).chars().toArray()));
        }
        show("region", () -> region("na\u00efve text", 1, 4));
        show("region too long", () -> region("short", 3, 3));

        ByteBuffer buffer = nativeBuffer();
        show("native buffer", () -> buffer.isDirect() + " " + buffer.capacity() + " " + buffer.order() + " " + buffer.getInt(0));
        show("written through", () -> sumBuffer(buffer.put(7, (byte) 100)));
        show("slice", () -> sumBuffer(ByteBuffer.allocateDirect(8).putLong(0, 0x0102030405060708L).slice(5, 3)));
        show("heap buffer", () -> sumBuffer(ByteBuffer.allocate(8)));

        Class<?>[] types = {Object.class, Integer.class, Comparable.class, int.class, String[].class, Object[].class};
        for (Class<?> a : types) show(a.getSimpleName(), () -> Arrays.stream(types).map(b -> relate(a, b)).toList());
    }
}
