import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class StackWalks extends Kernel {
    private static final StackWalker WALKER = StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);

    private static long locate(int kind) {
        if (kind == 0) {
            return WALKER.walk(frames -> frames.mapToLong(frame -> frame.getDeclaringClass().getName().length()).sum());
        }
        if (kind < 4) {
            return WALKER.getCallerClass().getName().length();
        }
        StackWalker.StackFrame caller = WALKER.walk(frames -> frames.skip(1).findFirst()).orElseThrow();
        return caller.getMethodName().hashCode() + caller.getLineNumber();
    }

    private static long descend(int depth, int kind) {
        return depth == 0 ? locate(kind) : descend(depth - 1, kind) * 3 + 1;
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        for (int i = 0; i < size * 50; i++) {
            checksum.add(descend(30 + rng.nextInt(20), i & 7));
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new StackWalks().run(args);
    }
}
