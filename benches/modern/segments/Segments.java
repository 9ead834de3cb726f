import java.lang.foreign.Arena;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemoryLayout.PathElement;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Segments extends Kernel {
    private static final int COUNT = 1024;
    private static final VarHandle Y = MemoryLayout
            .sequenceLayout(COUNT / 2, MemoryLayout.structLayout(ValueLayout.JAVA_INT, ValueLayout.JAVA_INT.withName("y")))
            .varHandle(PathElement.sequenceElement(), PathElement.groupElement("y"));

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        MemorySegment heap = MemorySegment.ofArray(new int[COUNT]);
        try (Arena arena = Arena.ofShared()) {
            MemorySegment outside = arena.allocate(ValueLayout.JAVA_INT, COUNT);
            for (int round = 0; round < size * 100; round++) {
                int seed = rng.nextInt(1000);
                for (long i = 0; i < COUNT; i++) {
                    outside.setAtIndex(ValueLayout.JAVA_INT, i, (int) i ^ seed);
                }
                heap.copyFrom(outside);
                long sum = 0;
                for (int i = 0; i < COUNT; i++) {
                    sum += heap.get(ValueLayout.JAVA_INT, 4L * i);
                }
                for (long i = 0; i < COUNT / 2; i++) {
                    sum += (int) Y.get(outside, 0L, i);
                }
                checksum.add(sum);
            }
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Segments().run(args);
    }
}
