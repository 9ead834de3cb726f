import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.nio.charset.StandardCharsets;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Downcalls extends Kernel {
    private static final Linker LINKER = Linker.nativeLinker();
    private static final MethodHandle LABS =
            bind("labs", FunctionDescriptor.of(ValueLayout.JAVA_LONG, ValueLayout.JAVA_LONG));
    private static final MethodHandle STRLEN = bind("strlen",
            FunctionDescriptor.of(ValueLayout.JAVA_LONG, ValueLayout.ADDRESS));
    private static final MethodHandle DIV = bind("div", FunctionDescriptor.of(
            MemoryLayout.structLayout(ValueLayout.JAVA_INT, ValueLayout.JAVA_INT), ValueLayout.JAVA_INT,
                    ValueLayout.JAVA_INT));
    private static final MethodHandle STRNLEN = bind("strnlen",
            FunctionDescriptor.of(ValueLayout.JAVA_LONG, ValueLayout.ADDRESS, ValueLayout.JAVA_LONG),
                    Linker.Option.critical(true));

    private static MethodHandle bind(String name, FunctionDescriptor descriptor, Linker.Option... options) {
        return LINKER.downcallHandle(LINKER.defaultLookup().findOrThrow(name), descriptor, options);
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        try (Arena arena = Arena.ofConfined()) {
            String text = String.join(" ", rng.words(20));
            MemorySegment offHeap = arena.allocateFrom(text);
            MemorySegment onHeap = MemorySegment.ofArray(text.getBytes(StandardCharsets.UTF_8));
            SegmentAllocator scratch = SegmentAllocator.prefixAllocator(arena.allocate(16, 8));
            for (int i = 0; i < size * 1000; i++) {
                checksum.add((long) LABS.invokeExact(rng.nextLong() >> 1))
                        .add((long) STRLEN.invokeExact(offHeap.asSlice(i & 63)));
                MemorySegment result = (MemorySegment) DIV.invokeExact(scratch, i, 7);
                checksum.add(result.get(ValueLayout.JAVA_INT, 4))
                        .add((long) STRNLEN.invokeExact(onHeap, (long) (i & 63)));
            }
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Downcalls().run(args);
    }
}
