/*
 * @test
 * @summary Collections that several threads share lose no object, hash or weak reference.
 * @run main/othervm -Xmx256m -XX:ParallelGCThreads=4 WideAndDeepGraphs
 */

import java.lang.ref.WeakReference;
import java.util.Random;

public class WideAndDeepGraphs {
    static final class Node {
        Node left;
        Node right;
        WeakReference<Node> self;
        final long[] payload;
        final int hash;

        Node(int size, boolean hashed) {
            payload = new long[size + 1];
            payload[size] = size;
            hash = hashed ? hashCode() : 0;
        }
    }

    public static void main(String[] args) {
        Random random = new Random(5);
        Node[] nodes = new Node[200_000];
        for (int step = 0; step < 1_500_000; step++) {
            Node node = new Node(step % 5000 == 0 ? 6000 : random.nextInt(8), step % 3 == 0);
            node.left = nodes[random.nextInt(nodes.length)];
            node.self = step % 50 == 0 ? new WeakReference<>(node) : null;
            if (node.left != null) {
                node.left.left = null;
                node.left.right = step % 2 == 0 ? node : null;
            }
            nodes[step % nodes.length] = node;
            if (step % 700_000 == 0) {
                System.gc();
            }
        }
        long checksum = 0;
        for (Node node : nodes) {
            for (Node seen : new Node[] {node, node.left, node.right}) {
                if (seen != null) {
                    boolean intact = (seen.hash == 0 || seen.hash == seen.hashCode()) && (seen.self == null || seen.self.get() == seen);
                    checksum = checksum * 31 + (intact ? seen.payload[seen.payload.length - 1] : -1);
                }
            }
        }
        System.out.println(checksum);
    }
}
