/** Evaluates an expression tree through interface calls with one, two and many receivers. */
public class Dispatch extends Benchmark {
    interface Expression {
        int at(int x);
    }

    private final Expression tree = grow(6);

    private Expression grow(int depth) {
        if (depth == 0) {
            int constant = next(100);
            return constant < 50 ? x -> x : x -> constant;
        }
        Expression left = grow(depth - 1);
        Expression right = grow(depth - 1);
        return switch (next(4)) {
            case 0 -> x -> left.at(x) + right.at(x);
            case 1 -> x -> left.at(x) * right.at(x);
            case 2 -> x -> left.at(x) ^ right.at(x + 1);
            default -> x -> Math.max(left.at(x), right.at(x));
        };
    }

    @Override
    long iterate(int rounds) {
        long checksum = 0;
        for (int i = 0; i < rounds; i++) {
            checksum += tree.at(next(1000));
        }
        return checksum;
    }

    public static void main(String[] args) throws Exception {
        new Dispatch().run(args, 20_000);
    }
}
