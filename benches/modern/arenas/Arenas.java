import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Arenas extends Kernel {
    private final String[] words = new Rng(1).words(100);

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        int[] values = new int[32];
        for (int i = 0; i < size * 500; i++) {
            try (Arena arena = i % 500 == 0 ? Arena.ofShared() : Arena.ofConfined()) {
                values[i & 31] = rng.nextInt(1000);
                MemorySegment name = arena.allocateFrom(words[rng.nextInt(100)]);
                MemorySegment array = arena.allocateFrom(ValueLayout.JAVA_INT, values);
                MemorySegment buffer = arena.allocate(256).copyFrom(array);
                buffer.asSlice(64, 16).fill((byte) i);
                checksum.add(name.getString(0).hashCode()).add(buffer.asSlice(0, 128).mismatch(array));
                checksum.add(buffer.toArray(ValueLayout.JAVA_LONG)[i & 15]);
            }
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Arenas().run(args);
    }
}
