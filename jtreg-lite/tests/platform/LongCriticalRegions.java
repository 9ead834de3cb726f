/*
 * @test
 * @summary An array in a critical region stays where it is, and collections of every kind go on around it.
 * @key davit-only
 * @run main/othervm -Xmx16m -XX:MaxMetaspaceSize=16m LongCriticalRegions
 * @run main/othervm -Xmx16m -XX:MaxMetaspaceSize=16m -XX:+ExplicitGCInvokesConcurrent -XX:+VerifyHeap LongCriticalRegions
 */
import java.lang.ref.WeakReference;
import testlib.BytesLoader;
import testlib.ClassBuilder;

public class LongCriticalRegions {
    static { System.loadLibrary("LongCriticalRegions"); }

    /** Counts in the first element until the second is no longer 0, and gives the count. */
    static native int stay(int[] array);

    static Object garbage;

    interface Work { void run() throws Exception; }

    static void around(int[] array, Work work) throws Exception {
        int[] counted = new int[1];
        Thread holder = new Thread(() -> counted[0] = stay(array));
        holder.start();
        while (array[0] == 0) Thread.sleep(1);
        work.run();
        array[1] = 1;
        holder.join();
        if (array[0] != counted[0]) throw new AssertionError("the array has moved");
        System.gc();
        if (array[0] != counted[0]) throw new AssertionError("the array has been lost");
    }

    static void collectInEveryWay() {
        WeakReference<Object> weak = new WeakReference<>(new Object());
        System.gc();
        if (weak.get() != null) throw new AssertionError("System.gc() was held up");
        for (int i = 0; i < 100; i++) garbage = new byte[100_000];
        byte[] file = ClassBuilder.newClass("C").method("static f()V", "nop, ".repeat(60_000) + "return").toBytes();
        for (int i = 0; i < 300; i++) new BytesLoader().define("C", file);
    }

    static long fullCollections() {
        return java.lang.management.ManagementFactory.getGarbageCollectorMXBeans().get(1).getCollectionCount();
    }

    /** Two arrays take nearly all of a small heap's first eden. */
    static void crowdEden() throws Exception {
        fullCollections();
        System.gc();
        int[] first = new int[245_000], second = new int[245_000];
        around(first, () -> around(second, () -> {
            long before = fullCollections();
            for (int i = 0; i < 100; i++) garbage = new byte[30_000];
            if (fullCollections() > before) throw new AssertionError("held arrays have left no room in eden");
        }));
    }

    public static void main(String[] args) throws Exception {
        around(new int[2], LongCriticalRegions::collectInEveryWay);
        crowdEden();
        garbage = new byte[3_000_000];
        System.gc();
        int[] old = new int[50_000];
        System.gc();
        garbage = null;
        around(old, LongCriticalRegions::collectInEveryWay);
    }
}
