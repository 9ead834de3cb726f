/** Updates a persistent search tree, so that most new nodes die young and some last. */
public class Allocation extends Benchmark {
    record Node(int key, Node left, Node right) {
        static Node with(Node node, int key) {
            if (node == null || node.key == key) {
                return node == null ? new Node(key, null, null) : node;
            }
            return key < node.key
                    ? new Node(node.key, with(node.left, key), node.right)
                    : new Node(node.key, node.left, with(node.right, key));
        }

        static int height(Node node) {
            return node == null ? 0 : 1 + Math.max(height(node.left), height(node.right));
        }
    }

    @Override
    long iterate(int rounds) {
        Node root = null;
        for (int i = 0; i < rounds; i++) {
            root = Node.with(root, next(1 << 30));
        }
        return root.key * 100L + Node.height(root);
    }

    public static void main(String[] args) throws Exception {
        new Allocation().run(args, 40_000);
    }
}
