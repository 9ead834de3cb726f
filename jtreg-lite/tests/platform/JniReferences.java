/*
 * @test
 * @summary Local, global and weak JNI references, and critical sections, hold up while objects are collected and moved.
 * @run main/othervm -Xmx64m JniReferences
 */
import java.lang.ref.WeakReference;
import java.util.Arrays;

public class JniReferences {
    static { System.loadLibrary("JniReferences"); }

    static native void keep(Object strong, Object weak);
    static native Object kept(boolean weak);
    static native boolean weakCleared();
    static native void release();
    static native int[] kinds(Object argument);
    static native Object[] manyLocals(int count);
    static native int churn(int count);
    static native String throughFrames(int depth);
    static native void addCritically(int[] target, int[] terms);

    static volatile boolean finished;
    static Object garbage;

    static void collect() {
        for (int i = 0; i < 2000; i++) garbage = new byte[500];
        System.gc();
    }

    public static void main(String[] args) throws InterruptedException {
        Object strong = new StringBuilder("strong"), weak = new StringBuilder("weak");
        WeakReference<Object> watcher = new WeakReference<>(strong);
        int hash = strong.hashCode();
        keep(strong, weak);
        strong = null;
        collect();
        System.out.println("global: " + kept(false) + ", same hash " + (kept(false).hashCode() == hash) + ", watched " + watcher.get());
        System.out.println("weak, reachable: " + kept(true) + ", cleared " + weakCleared() + ", same " + (kept(true) == weak));
        System.out.println("kinds: " + Arrays.toString(kinds(weak)));
        weak = null;
        collect();
        System.out.println("weak, unreachable: " + kept(true) + ", cleared " + weakCleared());
        release();
        collect();
        System.out.println("global, released: " + watcher.get());

        Object[] locals = manyLocals(5000);
        System.out.println("locals: " + locals[0] + " " + locals[4999] + " " + Arrays.hashCode(locals));
        System.out.println("deleted locals free their objects: " + churn(600));
        System.out.println("frames: " + throughFrames(50));

        Thread collector = new Thread(() -> { for (int i = 0; i < 12; i++) collect(); finished = true; });
        int[] terms = new int[1000];
        Arrays.setAll(terms, i -> i * i);
        int wrong = 0;
        collector.start();
        do {
            int[] target = new int[terms.length];
            for (int i = 0; i < 10; i++) addCritically(target, terms);
            for (int i = 0; i < target.length; i++) if (target[i] != 10 * i * i) wrong++;
        } while (!finished);
        collector.join();
        System.out.println("critical sections: wrong elements " + wrong + ", terms " + Arrays.hashCode(terms));
    }
}
