import java.io.InputStream;
import java.lang.invoke.CallSite;
import java.lang.invoke.LambdaMetafactory;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.function.LongUnaryOperator;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class ClassDefinition extends Kernel {
    public static final class Plugin implements LongUnaryOperator {
        @Override
        public long applyAsLong(long value) {
            StringBuilder text = new StringBuilder();
            for (int i = 0; i < 10; i++) {
                text.append(value >>> i & 7);
            }
            return text.toString().hashCode();
        }
    }

    static final class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    private static long use(Class<?> type, long value) throws ReflectiveOperationException {
        return ((LongUnaryOperator) type.getConstructor().newInstance()).applyAsLong(value);
    }

    private static LongUnaryOperator spin(MethodHandles.Lookup lookup, String name) {
        MethodType type = MethodType.methodType(long.class, long.class);
        try {
            MethodHandle target = lookup.findStatic(Long.class, name, type);
            MethodType factory = MethodType.methodType(LongUnaryOperator.class);
            CallSite site = LambdaMetafactory.metafactory(lookup, "applyAsLong", factory, type, target, type);
            return (LongUnaryOperator) site.getTarget().invokeExact();
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        byte[] bytes;
        try (InputStream in = ClassDefinition.class.getResourceAsStream("ClassDefinition$Plugin.class")) {
            bytes = in.readAllBytes();
        }
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        for (int i = 0; i < size * 2; i++) {
            checksum.add(use(new Loader().define(bytes), rng.nextLong()));
            checksum.add(use(lookup.defineHiddenClass(bytes, true).lookupClass(), rng.nextLong()));
            checksum.add(spin(lookup, i % 2 == 0 ? "reverse" : "highestOneBit").applyAsLong(rng.nextLong()));
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new ClassDefinition().run(args);
    }
}
