/**
 * Keeps a given amount of data alive while it makes garbage, as {@code Pauses MEGABYTES}; run it with {@code -Xlog:gc}.
 * The data is one huge array of small trees, a few of which are replaced all the time.
 */
public class Pauses {
    record Tree(Tree left, Tree right, long[] leaves) {
        /** About a kilobyte at depth 3. */
        static Tree grow(int depth) {
            return depth == 0 ? new Tree(null, null, new long[8]) : new Tree(grow(depth - 1), grow(depth - 1), null);
        }
    }

    static volatile Tree garbage;

    public static void main(String[] args) {
        Tree[] forest = new Tree[Integer.parseInt(args[0]) * 1024];
        for (int i = 0; i < forest.length; i++) {
            forest[i] = Tree.grow(3);
        }
        System.gc();
        System.out.println("steady");
        for (long i = 0; i < 10_000_000; i++) {
            garbage = Tree.grow(3);
            if (i % 1000 == 0) {
                forest[(int) (i * 7919 % forest.length)] = garbage;
            }
        }
        System.gc();
        System.out.println(forest.length);
    }
}
