import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class HandlesVariable extends Kernel {
    private final MethodHandle[] rules = new MethodHandle[8];
    private final MethodHandle[] spread = new MethodHandle[8];

    private HandlesVariable() throws ReflectiveOperationException {
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        MethodType binary = MethodType.methodType(long.class, long.class, long.class);
        MethodHandle reverse = lookup.findStatic(Long.class, "reverseBytes", binary.dropParameterTypes(0, 1));
        String[] names = {"sum", "max", "min", "sum"};
        for (int i = 0; i < 4; i++) {
            rules[i] = lookup.findStatic(Long.class, names[i], binary);
            MethodHandle filtered = MethodHandles.filterArguments(rules[i], i & 1, reverse);
            rules[i + 4] = MethodHandles.filterReturnValue(filtered,
                    MethodHandles.insertArguments(rules[0], 0, (long) i));
        }
        for (int i = 0; i < 8; i++) {
            spread[i] = rules[i].asType(binary.generic()).asSpreader(Object[].class, 2);
        }
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        try {
            for (int i = 0; i < size * 1000; i++) {
                long a = (long) rules[i & 7].invokeExact(rng.nextLong(), (long) i);
                Object b = rules[(i >> 3) & 7].invoke((Object) a, i);
                Object c = spread[(i >> 6) & 7].invokeExact(new Object[] {a, b});
                checksum.add((Long) c);
            }
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new HandlesVariable().run(args);
    }
}
