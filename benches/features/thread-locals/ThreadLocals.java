import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class ThreadLocals extends Kernel {
    private static final ThreadLocal<StringBuilder> BUFFER = ThreadLocal.withInitial(StringBuilder::new);
    private static final ThreadLocal<int[]> DEPTH = ThreadLocal.withInitial(() -> new int[1]);
    private static final ThreadLocal<String> USER = new ThreadLocal<>();
    private static final ClassValue<Integer> TAG = new ClassValue<>() {
        @Override
        protected Integer computeValue(Class<?> type) {
            return type.getName().length();
        }
    };

    private final String[] words = new Rng(1).words(100);
    private final Object[] payloads = {"text", 1, 2L, new int[0]};

    private long layer(int level) {
        DEPTH.get()[0]++;
        try {
            long inner = level == 0 ? BUFFER.get().append(USER.get()).length() : layer(level - 1);
            return inner + DEPTH.get()[0] * USER.get().length() + TAG.get(payloads[level & 3].getClass());
        } finally {
            DEPTH.get()[0]--;
        }
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        for (int i = 0; i < size * 1000; i++) {
            USER.set(words[rng.nextInt(100)]);
            BUFFER.get().setLength(0);
            checksum.add(layer(4) + (Thread.currentThread().isInterrupted() ? 1 : 0));
            USER.remove();
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new ThreadLocals().run(args);
    }
}
