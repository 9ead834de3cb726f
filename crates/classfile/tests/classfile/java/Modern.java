import java.util.function.Supplier;

/** Bootstrap methods, nests, records and sealing, to mutate. */
public sealed interface Modern {
    record Pair<T>(T left, long right) implements Modern {
        Supplier<String> describe() {
            return () -> left + " and " + right;
        }
    }

    static Modern create() {
        return new Pair<>(new Object() {}, 0);
    }
}
