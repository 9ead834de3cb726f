import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class DispatchMega extends Kernel {
    interface Costed {
        int cost();
    }

    interface Reversible {
        int undo(int value);
    }

    abstract static class Step implements Costed {
        int operand;

        abstract int apply(int value);
    }

    static final class Add extends Step implements Reversible {
        @Override int apply(int value) { return value + operand; }
        @Override public int undo(int value) { return value - operand; }
        @Override public int cost() { return 1; }
    }

    static final class Toggle extends Step implements Reversible {
        @Override int apply(int value) { return value ^ operand; }
        @Override public int undo(int value) { return value ^ operand; }
        @Override public int cost() { return operand & 1; }
    }

    static final class Rotate extends Step implements Reversible {
        @Override int apply(int value) { return Integer.rotateLeft(value, operand); }
        @Override public int undo(int value) { return Integer.rotateRight(value, operand); }
        @Override public int cost() { return operand & 31; }
    }

    static final class Scale extends Step {
        @Override int apply(int value) { return value * (operand | 1); }
        @Override public int cost() { return 3; }
    }

    static final class Fold extends Step {
        @Override int apply(int value) { return value ^ (value >>> 15); }
        @Override public int cost() { return 2; }
    }

    static final class Reflect extends Step {
        @Override int apply(int value) { return operand - value; }
        @Override public int cost() { return operand >>> 12; }
    }

    private static Step step(int kind) {
        return switch (kind) {
            case 0 -> new Add();
            case 1 -> new Toggle();
            case 2 -> new Rotate();
            case 3 -> new Scale();
            case 4 -> new Fold();
            default -> new Reflect();
        };
    }

    private static long pass(Step[] steps, Costed[] costs, int value) {
        long total = 0;
        for (int i = 0; i < steps.length; i++) {
            value = steps[i].apply(value);
            total += costs[i].cost();
            if (costs[i] instanceof Reversible reversible) {
                total += reversible.undo(value);
            }
        }
        return total + value;
    }

    @Override
    protected long iterate(int size, Rng rng) {
        // Short enough for a branch predictor to learn, so that the calls themselves are measured.
        Step[] steps = new Step[60];
        Costed[] costs = new Costed[steps.length];
        for (int i = 0; i < steps.length; i++) {
            steps[i] = step(i % 6);
            steps[i].operand = rng.nextInt(1 << 16);
            costs[steps.length - 1 - i] = steps[i];
        }
        Checksum checksum = new Checksum();
        for (int round = 0; round < size * 100; round++) {
            checksum.add(pass(steps, costs, (int) checksum.value()));
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new DispatchMega().run(args);
    }
}
