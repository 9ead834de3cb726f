import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class BinaryTrees extends Kernel {
    record Tree(Tree left, Tree right, int label) {
        static Tree grow(int depth, int label) {
            if (depth == 0) {
                return new Tree(null, null, label);
            }
            return new Tree(grow(depth - 1, 3 * label + 1), grow(depth - 1, label ^ depth), label);
        }

        long fold() {
            return left == null ? label : 3 * left.fold() + right.fold() + label;
        }
    }

    private final Tree[] forest = new Tree[256];
    private int oldest;

    private BinaryTrees() {
        for (int i = 0; i < forest.length; i++) {
            forest[i] = Tree.grow(11, i);
        }
    }

    @Override
    protected long iterate(int size, Rng rng) {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size; round++) {
            for (int depth = 4; depth <= 13; depth += 3) {
                for (int count = 1 << (13 - depth); count > 0; count--) {
                    checksum.add(Tree.grow(depth, rng.nextInt(1000)).fold());
                }
            }
            checksum.add(forest[oldest].fold());
            forest[oldest] = Tree.grow(11, rng.nextInt(1000));
            oldest = (oldest + 1) % forest.length;
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new BinaryTrees().run(args);
    }
}
