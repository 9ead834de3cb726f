/*
 * @test
 * @summary What a profiler asks of JVM TI: tags, freed objects, heap walks, stack traces, samples, and the specified errors.
 * @run main/othervm -Xmx64m ToolInterface
 */
import java.lang.ref.Reference;
import java.util.Arrays;

public class ToolInterface {
    static class Node {
        Node next;
        int weight;
    }

    static volatile Object sink;

    static native void start();
    static native void tag(Object object, long tag);
    static native long tagOf(Object object);
    static native int freed();
    /** How many instances the heap has, and the sum of their int fields. */
    static native int[] census(Class<?> type);
    /** How many instances can be reached from the object. */
    static native int reachable(Object from, Class<?> type);
    static native String methodAt(Thread thread, int depth);
    static native void sample(boolean isOn);
    static native int samples();
    static native int[] errors(Thread unstarted);

    static Node chain(int length) {
        Node head = null;
        for (int i = 1; i <= length; i++) {
            Node node = new Node();
            node.next = head;
            node.weight = i;
            tag(head = node, i);
        }
        return head;
    }

    static String nested(int levels) {
        return levels == 0 ? methodAt(null, 4) : nested(levels - 1);
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("ToolInterface");
        start();
        Node head = chain(100);
        System.gc();
        System.out.println("tags after a collection: " + tagOf(head) + " " + tagOf(head.next) + " " + tagOf(args));
        System.out.println("census: " + Arrays.toString(census(Node.class)));
        System.out.println("reachable: " + reachable(head.next, Node.class));
        head.next.next = null;
        while (freed() < 98) {
            System.gc();
            Thread.sleep(10);
        }
        System.out.println("freed: " + freed());
        Reference.reachabilityFence(head);

        String caller = null;
        for (int i = 0; i < 5000; i++) {
            caller = nested(2);
        }
        System.out.println("four frames up: " + caller);

        sample(true);
        for (int i = 0; i < 4000; i++) {
            sink = new byte[4096];
        }
        sample(false);
        System.out.println("about a sample for each 64 KB: " + (samples() > 100 && samples() < 600));
        System.out.println("errors: " + Arrays.toString(errors(new Thread())));
    }
}
