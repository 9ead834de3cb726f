/*
 * @test
 * @summary Critical regions that outlast the collector's patience delay collections, but do not prevent them.
 * @key davit-only
 * @run main/othervm -Xmx16m -XX:MaxMetaspaceSize=16m LongCriticalRegions
 */
import java.lang.ref.WeakReference;
import testlib.BytesLoader;
import testlib.ClassBuilder;

public class LongCriticalRegions {
    static { System.loadLibrary("LongCriticalRegions"); }

    static native void stay(int[] array, int milliseconds);
    static native int inside();

    static volatile boolean overlapping = true;
    static Object garbage;

    static Thread startInRegion(Runnable work) throws InterruptedException {
        int before = inside();
        Thread thread = new Thread(work);
        thread.start();
        while (inside() <= before && thread.isAlive()) Thread.sleep(1);
        return thread;
    }

    static void skippedCollectionIsMadeUpFor() throws InterruptedException {
        Thread holder = startInRegion(() -> stay(new int[1], 1000));
        WeakReference<Object> weak = new WeakReference<>(new Object());
        System.gc();
        stay(new int[1], 0);
        holder.join();
        if (weak.get() != null) throw new AssertionError("System.gc() was lost");
    }

    static void classesAreUnloaded() throws InterruptedException {
        byte[] file = ClassBuilder.newClass("C").method("static f()V", "nop, ".repeat(60_000) + "return").toBytes();
        Thread holder = startInRegion(() -> stay(new int[1], 2000));
        for (int i = 0; i < 400; i++) new BytesLoader().define("C", file);
        holder.join();
    }

    static void overlappingRegionsGiveWay() throws InterruptedException {
        Runnable again = () -> { while (overlapping) stay(new int[1], 1400); };
        Thread first = startInRegion(again);
        Thread.sleep(700);
        Thread second = new Thread(again);
        second.start();
        for (int i = 0; i < 200; i++) garbage = new byte[100_000];
        overlapping = false;
        first.join();
        second.join();
    }

    public static void main(String[] args) throws InterruptedException {
        skippedCollectionIsMadeUpFor();
        classesAreUnloaded();
        overlappingRegionsGiveWay();
    }
}
