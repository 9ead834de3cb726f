/*
 * @test
 * @summary JNI_OnLoad, RegisterNatives, threads attached from C, and monitors taken in native code.
 */
import java.util.Arrays;
import java.util.Map;
import java.util.TreeMap;

public class JniThreads {
    static final Map<String, String> VISITORS = new TreeMap<>();
    static final Object LOCK = new Object();
    static Thread lastVisitor;
    static int counter;

    static class Rebindable { static native int value(int x); }

    static native int rebind(Class<?> type, int choice);
    static native int[] runAttached(Object lock, int threads);
    static native int enter(Object lock);
    static native int exit(Object lock);
    static synchronized native boolean holdsOwnLock();

    static void loaded(String note) { System.out.println("JNI_OnLoad: " + note); }

    static synchronized void visit() {
        Thread self = lastVisitor = Thread.currentThread();
        VISITORS.put(self.getName(), "daemon " + self.isDaemon() + ", group " + self.getThreadGroup().getName()
                + ", frames " + new Throwable().getStackTrace().length);
        System.gc();
    }

    static String hotValue() {
        try {
            long sum = 0;
            for (int i = 0; i < 50_000; i++) sum += Rebindable.value(i);
            return "sum " + sum;
        } catch (UnsatisfiedLinkError e) {
            return "not linked";
        }
    }

    public static void main(String[] args) {
        System.out.println("before loading: " + hotValue());
        System.loadLibrary("JniThreads");
        System.loadLibrary("JniThreads");
        System.out.println("registered on load: " + hotValue());
        System.out.println("registered again: " + rebind(Rebindable.class, 1) + " " + hotValue());
        try {
            rebind(Rebindable.class, 2);
        } catch (NoSuchMethodError e) {
            System.out.println("wrong signature: NoSuchMethodError, " + hotValue());
        }
        System.out.println("unregistered: " + rebind(Rebindable.class, 3) + " " + hotValue());

        System.out.println("GetEnv before, attached, after: " + Arrays.toString(runAttached(LOCK, 4)));
        VISITORS.forEach((name, facts) -> System.out.println(name + ": " + facts));
        System.out.println("counter " + counter + ", detached thread is " + lastVisitor.getState());

        System.out.println("enter twice: " + enter(LOCK) + " " + enter(LOCK) + " " + Thread.holdsLock(LOCK));
        synchronized (LOCK) {
            LOCK.notify();
        }
        System.out.println("exit: " + exit(LOCK) + " " + Thread.holdsLock(LOCK) + " " + exit(LOCK) + " " + Thread.holdsLock(LOCK));
        try {
            exit(LOCK);
        } catch (IllegalMonitorStateException e) {
            System.out.println("exit without owning: IllegalMonitorStateException");
        }
        System.out.println("synchronized native: " + holdsOwnLock() + ", afterwards " + Thread.holdsLock(JniThreads.class));
    }
}
