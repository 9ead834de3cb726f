import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Set;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

/** The checksum depends on hashes being stable, and never on their values. */
public final class IdentityHash extends Kernel {
    static final class Node {
        final int label;
        Node link;

        Node(int label) {
            this.label = label;
        }
    }

    private final Node[] veterans = graph(20_000, new Rng(1));
    private final Set<Node> marked = new HashSet<>();

    private static Node[] graph(int count, Rng rng) {
        Node[] nodes = new Node[count];
        for (int i = 0; i < count; i++) {
            nodes[i] = new Node(rng.nextInt(1 << 20));
            nodes[i].link = nodes[rng.nextInt(i + 1)];
        }
        return nodes;
    }

    private static void copy(Node[] nodes, Checksum checksum) {
        Map<Node, Node> copies = new IdentityHashMap<>();
        for (Node node : nodes) {
            copies.put(node, new Node(node.label + 1));
        }
        for (Node node : nodes) {
            Node copy = copies.get(node);
            copy.link = copies.get(node.link);
            checksum.add(copy.link.label);
        }
    }

    private void toggle(Node node) {
        if (!marked.add(node)) {
            marked.remove(node);
        }
    }

    @Override
    protected long iterate(int size, Rng rng) {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size; round++) {
            copy(graph(5000, rng), checksum);
            for (int i = 0; i < 5000; i++) {
                toggle(veterans[rng.nextInt(veterans.length)]);
            }
            Node locked = veterans[rng.nextInt(veterans.length)];
            synchronized (locked) {
                toggle(locked);
            }
            checksum.add(marked.size());
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new IdentityHash().run(args);
    }
}
