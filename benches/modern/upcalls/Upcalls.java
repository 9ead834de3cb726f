import java.lang.foreign.AddressLayout;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.Arrays;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Upcalls extends Kernel {
    private static final Linker LINKER = Linker.nativeLinker();
    private static final MethodHandle QSORT = LINKER.downcallHandle(LINKER.defaultLookup().findOrThrow("qsort"),
            FunctionDescriptor.ofVoid(ValueLayout.ADDRESS, ValueLayout.JAVA_LONG, ValueLayout.JAVA_LONG,
                    ValueLayout.ADDRESS));

    private final MemorySegment comparator;

    private Upcalls() throws ReflectiveOperationException {
        AddressLayout pointer = ValueLayout.ADDRESS.withTargetLayout(ValueLayout.JAVA_INT);
        FunctionDescriptor descriptor = FunctionDescriptor.of(ValueLayout.JAVA_INT, pointer, pointer);
        MethodHandle compare = MethodHandles.lookup().findStatic(Upcalls.class, "compare", descriptor.toMethodType());
        comparator = LINKER.upcallStub(compare, descriptor, Arena.global());
    }

    private static int compare(MemorySegment a, MemorySegment b) {
        return Integer.compare(a.get(ValueLayout.JAVA_INT, 0), b.get(ValueLayout.JAVA_INT, 0));
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        int[] values = new int[500];
        for (int round = 0; round < size; round++) {
            Arrays.setAll(values, i -> rng.nextInt(1 << 20));
            try (Arena arena = Arena.ofConfined()) {
                MemorySegment array = arena.allocateFrom(ValueLayout.JAVA_INT, values);
                QSORT.invokeExact(array, (long) values.length, 4L, comparator);
                checksum.add(Arrays.hashCode(array.toArray(ValueLayout.JAVA_INT)));
            } catch (Throwable e) {
                throw new IllegalStateException(e);
            }
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Upcalls().run(args);
    }
}
