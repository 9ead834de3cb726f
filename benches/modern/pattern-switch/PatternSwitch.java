import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class PatternSwitch extends Kernel {
    sealed interface Expr {}

    record Num(long value) implements Expr {}
    record Var(int index) implements Expr {}
    record Neg(Expr operand) implements Expr {}
    record Add(Expr left, Expr right) implements Expr {}
    record Mul(Expr left, Expr right) implements Expr {}

    private static Expr tree(int depth, Rng rng) {
        if (depth == 0) {
            return rng.nextInt(2) == 0 ? new Num(rng.nextInt(4)) : new Var(rng.nextInt(4));
        }
        return switch (rng.nextInt(5)) {
            case 0 -> new Neg(tree(depth - 1, rng));
            case 1, 2 -> new Add(tree(depth - 1, rng), tree(depth - 1, rng));
            default -> new Mul(tree(depth - 1, rng), tree(depth - 1, rng));
        };
    }

    private static Expr simplify(Expr expr) {
        return switch (expr) {
            case Neg(Neg(Expr inner)) -> simplify(inner);
            case Neg(Expr inner) -> new Neg(simplify(inner));
            case Add(Num(long a), Num(long b)) -> new Num(a + b);
            case Add(Expr left, Expr right) -> new Add(simplify(left), simplify(right));
            case Mul(Num(long a), Expr right) when a == 1 -> simplify(right);
            case Mul(Expr left, Expr right) -> new Mul(simplify(left), simplify(right));
            case Num _, Var _ -> expr;
        };
    }

    private static long evaluate(Expr expr, long[] variables) {
        return switch (expr) {
            case Num(long value) -> value;
            case Var(int index) -> variables[index];
            case Neg(Expr operand) -> -evaluate(operand, variables);
            case Add(Expr left, Expr right) -> evaluate(left, variables) + evaluate(right, variables);
            case Mul(Expr left, Expr right) -> evaluate(left, variables) * evaluate(right, variables);
        };
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size * 5; round++) {
            Expr expr = tree(9, rng);
            for (int i = 0; i < 8; i++) {
                checksum.add(evaluate(simplify(expr), new long[] {i, round, 3, rng.nextLong()}));
            }
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new PatternSwitch().run(args);
    }
}
