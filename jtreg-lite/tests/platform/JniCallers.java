/*
 * @test
 * @summary C code that blocks signals, changes the rounding, hoards references, or misuses critical regions and the exit.
 * @key davit-only
 * @run main/othervm -Xmx32m -Xbatch JniCallers
 */
public class JniCallers {
    static native boolean visitFromOddThread();
    static native void callWhileThreadEnds();
    static native void allocateInRegions(int[] array, int times);
    static native void stayInRegion(int[] array);
    static native void enter(Object lock);
    static native long slide(Object object);
    static native Object hoard(Object object, int count);
    static native boolean leaveAndReenter(Object lock);
    /** The handler turns the exit status into 0 if all is well. */
    static native void handleExit();

    static volatile double smallest = Double.MIN_NORMAL, one = 1;
    static volatile boolean wasVisited;
    static volatile long ticks, inspections;
    static volatile Object[] chain;

    static void check(boolean holds, String what) {
        if (!holds) throw new AssertionError(what);
    }

    static int share(int[] array) { return 1000 / array.length; }

    static void visited() {
        check(smallest / 4 > 0 && one / 3 == 1.0 / 3, "Java's floating-point mode");
        int thrown = 0;
        for (int[] array : new int[][] {null, {}}) {
            try {
                share(array);
            } catch (NullPointerException | ArithmeticException e) {
                thrown++;
            }
        }
        wasVisited = thrown == 2;
    }

    static void inspected() {
        Object frames = StackWalker.getInstance().walk(it -> it.count());
        try {
            ((String) frames).length();
        } catch (ClassCastException e) {
            inspections += (Long) frames;
        }
    }

    static void collect() { System.gc(); }

    static void startDaemon(Runnable work) {
        Thread thread = new Thread(work);
        thread.setDaemon(true);
        thread.start();
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("JniCallers");
        for (int i = 0; i < 20_000; i++) share(new int[1]);
        check(visitFromOddThread() && wasVisited, "the visit");
        callWhileThreadEnds();
        check(inspections == 2, "a call from a thread that is ending");

        int[] counter = new int[1];
        allocateInRegions(counter, 10_000);
        check(counter[0] == 10_000, "every write arrives");

        Object object = new Object();
        check(slide(object) < 4096, "deleted references are used again");
        check(hoard(object, 9_000_000) == object, "references do not run out");
        synchronized (object) {
            check(leaveAndReenter(object), "a block's monitor can be let go for a while");
        }
        check(!Thread.holdsLock(object), "the block has left it");
        Thread forgetful = new Thread(() -> enter(object));
        forgetful.start();
        forgetful.join();
        synchronized (object) {
            check(Thread.holdsLock(object), "a thread's end leaves its monitors");
        }

        int[] held = new int[1];
        startDaemon(() -> stayInRegion(held));
        while (held[0] == 0) Thread.sleep(1);
        System.gc();
        for (int i = 0; i < 10_000; i++) chain = new Object[] {chain, new byte[1000]};

        startDaemon(() -> { while (true) ticks++; });
        handleExit();
        System.exit(1);
    }
}
