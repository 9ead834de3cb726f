/*
 * @test
 * @summary No kind of instruction grows the native stack: each runs often enough here to overflow it if it did.
 * @run main/othervm -Xss256k -XX:CompileThreshold=100000000 FlatNativeStack
 */

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.function.IntSupplier;

public class FlatNativeStack {
    static final int ROUNDS = 50_000;
    static long total;
    static volatile Object shared;

    boolean flag;
    byte small;
    char letter;
    short medium;
    float single;
    volatile double wide;

    static class Initialising {
        static int count;

        static {
            for (int i = 0; i < ROUNDS; i++) {
                count += new Initialising().hashCode() & zero();
            }
        }

        static int zero() {
            return 0;
        }
    }

    static void numbers(int i) {
        int j = i | 1;
        long l = i * 3L, m = j;
        float f = i;
        double d = l;
        total += (i + j - 2) * j / j % j ^ (i << j | i >> j & i >>> j) ^ i / 3 ^ i % 5 ^ i << 1 ^ i >> 1 ^ i >>> 1 ^ -i;
        total += (l + m - 2) * m / m % m ^ (l << j | l >> j & l >>> j) ^ l / 3 ^ l % 5 ^ l << 1 ^ l >> 1 ^ l >>> 1 ^ -l;
        total += (long) ((f + 1 - f) * f / 2 % 7 - -f) + (int) ((d + f - 1) * d / 3 % 9 + -d) + (int) l + (int) f;
        total += (byte) i + (char) i + (short) i + (long) Math.sqrt((float) d + (float) l + (double) i);
        total += (i < j ? 1 : 0) + (i == 3 ? 1 : 0) + (l >= m ? 1 : 0) + (f > 9 ? 1 : 0) + (d != 4 ? 1 : 0) + (d <= f ? 1 : 0);
        total += switch (i & 3) { case 0 -> 1; case 1 -> 2; case 2 -> 4; default -> 8; };
        total += switch (i) { case 0 -> 1; case 1000 -> 2; default -> 3; };
    }

    synchronized boolean objects(int i, MethodHandle handle) throws Throwable {
        flag = !flag;
        wide = single = medium = (short) (letter += small++);
        Object[] objects = {this, new boolean[] {flag}, new byte[] {small}, new char[] {letter}, new long[2][1]};
        short[] shorts = {medium};
        double[] doubles = new double[i % 1000 + 1];
        total += doubles[i % 1]++ + shorts[0]++ + ((byte[]) objects[2])[0] + objects.length;
        synchronized (shared = objects[i & 1]) {
            synchronized (this) {
                total++; // taken again, but not the newest: the slow path
            }
            IntSupplier supplier = () -> i;
            total += supplier.getAsInt() + (int) handle.invokeExact(-i) + toString().length() / 1000;
        }
        return shared instanceof FlatNativeStack && shared != null && shared == this;
    }

    static void failures(int i) {
        Object text = "";
        for (int kind = 0; kind < 7; kind++) {
            try {
                switch (kind) {
                    case 0 -> total += i / (i - i);
                    case 1 -> total += ((int[]) null).length;
                    case 2 -> total += (new int[0])[i];
                    case 3 -> total += (Integer) text;
                    case 4 -> ((Object[]) new Integer[1])[0] = text;
                    case 5 -> text.notify();
                    default -> throw new IllegalStateException();
                }
            } catch (RuntimeException e) {
                total++;
            }
        }
    }

    public static void main(String[] args) throws Throwable {
        MethodHandle abs = MethodHandles.lookup().findStatic(Math.class, "abs", MethodType.methodType(int.class, int.class));
        FlatNativeStack instance = new FlatNativeStack();
        int i = Initialising.count;
        do {
            numbers(i);
            failures(i);
            total = (instance.objects(i, abs) ? 1 : 0) + total % 1_000_003;
        } while (++i < ROUNDS);
        System.out.println(total);
    }
}
