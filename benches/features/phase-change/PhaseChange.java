import java.util.Objects;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class PhaseChange extends Kernel {
    interface Node {
        Number evaluate(Number[] row);
    }

    record Column(int index) implements Node {
        public Number evaluate(Number[] row) { return row[index]; }
    }

    record Sum(Node left, Node right) implements Node {
        public Number evaluate(Number[] row) {
            Number a = left.evaluate(row);
            Number b = right.evaluate(row);
            if (a == null || b == null) {
                return a == null ? b : a;
            }
            if (a instanceof Integer x && b instanceof Integer y) {
                return x + y;
            }
            return a.doubleValue() + b.doubleValue();
        }
    }

    record Larger(Node left, Node right) implements Node {
        public Number evaluate(Number[] row) {
            Number a = left.evaluate(row);
            Number b = right.evaluate(row);
            return a == null || b != null && b.doubleValue() > a.doubleValue() ? b : a;
        }
    }

    record Fallback(Node first, Node second) implements Node {
        public Number evaluate(Number[] row) {
            Number value = first.evaluate(row);
            return value != null ? value : second.evaluate(row);
        }
    }

    private int phase;

    private Node tree(int depth, Rng rng) {
        if (depth == 0) {
            return new Column(rng.nextInt(8));
        }
        Node left = tree(depth - 1, rng);
        Node right = tree(depth - 1, rng);
        int kind = rng.nextInt(phase < 4 ? 1 : phase < 7 ? 2 : 3);
        return kind == 0 ? new Sum(left, right) : kind == 1 ? new Larger(left, right) : new Fallback(left, right);
    }

    private Number value(Rng rng) {
        int kind = rng.nextInt(Math.max(1, Math.min(5, phase - 4)));
        int value = rng.nextInt(1000);
        return switch (kind) {
            case 0 -> Integer.valueOf(value);
            case 1 -> Double.valueOf(value / 4.0);
            case 2 -> Long.valueOf(value);
            case 3 -> null;
            default -> Float.valueOf(value);
        };
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        phase++;
        Number[] row = new Number[8];
        for (int round = 0; round < size; round++) {
            Node query = tree(5, rng);
            for (int i = 0; i < 1000; i++) {
                row[i & 7] = value(rng);
                if (i >= 8 || round > 0) {
                    checksum.add(Objects.hashCode(query.evaluate(row)));
                }
            }
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new PhaseChange().run(args);
    }
}
