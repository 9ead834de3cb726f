/*
 * @test
 * @summary Objects that threads hide, weak references, interned strings and sleeping threads' locals hold up under cycles.
 * @key davit-only
 * @run main/othervm -Xmx128m -Xmn1m -XX:+ExplicitGCInvokesConcurrent -XX:ParallelGCThreads=3 -XX:ConcGCThreads=2 ConcurrentCycles
 */
import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CountDownLatch;

public class ConcurrentCycles {
    static final int CYCLES = 6;

    static final class Node {
        final int number;
        Node other;

        Node(int number) { this.number = number; }
    }

    static volatile boolean isDone;
    static volatile String problem = "none";

    /** The test checks itself, because G1 need not clear every reference in so few cycles. */
    static void expect(String expected, String actual) {
        if (!actual.equals(expected)) throw new AssertionError(actual + " is not " + expected);
    }

    static Node[] numbered(int count) {
        Node[] nodes = new Node[count];
        for (int i = 0; i < count; i++) (nodes[i] = new Node(i)).other = new Node(-i);
        return nodes;
    }

    static long sum(Node[] nodes) {
        long sum = 0;
        for (Node node : nodes) sum += 3L * node.number + node.other.number;
        return sum;
    }

    /** Moves the only references to old objects about, through fields, elements and bulk copies. */
    static void shuffle(Node[] nodes, Random random) {
        int i = random.nextInt(nodes.length - 300), j = random.nextInt(nodes.length);
        Node other = nodes[i].other;
        nodes[i].other = nodes[j].other;
        nodes[j].other = random.nextInt(8) == 0 ? new Node(other.number) : other;
        Node first = nodes[i];
        System.arraycopy(nodes, i + 1, nodes, i, 299);
        nodes[i + 299] = first;
    }

    static void underCycles(Runnable step) throws InterruptedException {
        isDone = false;
        Thread worker = new Thread(() -> { while (!isDone) step.run(); });
        worker.setUncaughtExceptionHandler((thread, error) -> problem = error.toString());
        worker.start();
        for (int i = 0; i < CYCLES; i++) System.gc();
        isDone = true;
        worker.join();
    }

    static void hiddenObjects() throws InterruptedException {
        Node[] nodes = numbered(40_000);
        Random random = new Random(1);
        underCycles(() -> shuffle(nodes, random));
        expect("1599960000", "" + sum(nodes));
    }

    /** Two references to one object are cleared at the same moment. */
    static void weakReferences() throws InterruptedException {
        ReferenceQueue<Node> queue = new ReferenceQueue<>();
        List<Reference<Node>> references = new ArrayList<>();
        Node[] nodes = numbered(10_000);
        for (Node node : nodes) {
            references.addAll(List.of(new WeakReference<>(node, queue), new WeakReference<>(node, queue), new PhantomReference<>(node, queue)));
        }
        System.gc();
        for (int i = 1; i < nodes.length; i += 2) nodes[i] = null;
        Random random = new Random(2);
        underCycles(() -> {
            int i = random.nextInt(nodes.length);
            boolean isCleared = references.get(3 * i).refersTo(null);
            Node node = references.get(3 * i + 1).get();
            if (node == null ? i % 2 == 0 : isCleared || node.other.number != -i) problem = "reference " + i;
        });
        System.gc();
        System.gc();
        for (int i = 0; i < references.size() / 2; i++) queue.remove();
        expect("15000 null", references.stream().filter(it -> it.refersTo(null)).count() + " " + queue.poll());
        Reference.reachabilityFence(nodes);
    }

    static void internedStrings() throws InterruptedException {
        String[] kept = new String[5000];
        Random random = new Random(3);
        underCycles(() -> {
            int i = random.nextInt(kept.length);
            String string = ("name " + i).intern();
            if (kept[i] != null && kept[i] != string || !string.equals("name " + i)) problem = "string " + i;
            kept[i] = random.nextBoolean() ? string : null;
        });
    }

    /** Their objects end up among dead ones, in blocks that are worth emptying. */
    static void sleepingThreads() throws InterruptedException {
        CountDownLatch ready = new CountDownLatch(20), wake = new CountDownLatch(1);
        List<Thread> threads = new ArrayList<>();
        long[] sums = new long[20];
        Node[] crowd = numbered(200_000);
        for (int i = 0; i < sums.length; i++) {
            int number = i;
            threads.add(new Thread(() -> {
                Node[] own = {crowd[10_000 * number], new Node(number)};
                Node local = own[1].other = crowd[10_000 * number + 5000];
                ready.countDown();
                try { wake.await(); } catch (InterruptedException e) { throw new AssertionError(e); }
                sums[number] = sum(own) + local.other.number;
            }));
            threads.get(i).start();
        }
        ready.await();
        for (int i = 0; i < crowd.length; i++) if (i % 16 != 1) crowd[i] = null;
        underCycles(() -> numbered(100));
        wake.countDown();
        for (Thread thread : threads) thread.join();
        expect("3800570 -17", java.util.Arrays.stream(sums).sum() + " " + crowd[17].other.number);
    }

    static void longCopies() {
        Node[] nodes = numbered(300_000);
        System.arraycopy(nodes, 0, nodes, 7, nodes.length - 7);
        System.arraycopy(nodes, 3, nodes, 0, nodes.length - 3);
        Object[] untyped = java.util.Arrays.copyOf(nodes.clone(), nodes.length, Object[].class);
        Node[] typed = new Node[nodes.length];
        untyped[290_000] = "no node";
        try {
            System.arraycopy(untyped, 0, typed, 0, typed.length);
            problem = "a string has been stored among nodes";
        } catch (ArrayStoreException e) {
            expect("89997300038 289995 null", sum(nodes) + " " + typed[289_999].number + " " + typed[290_000]);
        }
    }

    public static void main(String[] args) throws InterruptedException {
        hiddenObjects();
        weakReferences();
        internedStrings();
        sleepingThreads();
        longCopies();
        expect("none", problem);
    }
}
