import harness.Rng;
import harness.Service;

public final class Graph extends Service {
    static final class Node {
        Node left;
        Node right;
        long weight;
    }

    private static final int DEPTH = 5;

    private Node[] trees;

    private static Node tree(int depth, Rng rng) {
        Node node = new Node();
        node.weight = rng.nextLong();
        if (depth > 0) {
            node.left = tree(depth - 1, rng);
            node.right = tree(depth - 1, rng);
        }
        return node;
    }

    private static long weight(Node node) {
        return node == null ? 0 : node.weight + weight(node.left) + weight(node.right);
    }

    @Override
    protected long build(int megabytes, Rng rng) {
        trees = new Node[megabytes * 520];
        for (int i = 0; i < trees.length; i++) {
            trees[i] = tree(DEPTH, rng);
        }
        return 4L * trees.length;
    }

    @Override
    protected long step(Rng rng) {
        Node first = trees[rng.nextInt(trees.length)];
        Node second = trees[rng.nextInt(trees.length)];
        Node moved = first.left;
        first.left = second.right;
        second.right = moved;
        trees[rng.nextInt(trees.length)] = tree(DEPTH, rng);
        return weight(moved) + weight(tree(DEPTH, rng));
    }

    public static void main(String[] args) {
        new Graph().run(args);
    }
}
