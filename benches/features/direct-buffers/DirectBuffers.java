import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class DirectBuffers extends Kernel {
    private final ByteBuffer page = ByteBuffer.allocateDirect(1 << 16).order(ByteOrder.LITTLE_ENDIAN);
    private final int[] values = new int[4096];

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size * 5; round++) {
            int seed = rng.nextInt(1 << 20);
            for (int at = 0; at < page.capacity(); at += 16) {
                page.putLong(at, (long) at * seed).putInt(at + 8, at ^ seed).putFloat(at + 12, at);
            }
            long sum = 0;
            for (int at = 0; at < page.capacity(); at += 16) {
                sum += page.getLong(at) + page.getInt(at + 8) + page.get(at + 14);
            }
            IntBuffer column = page.asIntBuffer();
            for (int i = 0; i < column.limit(); i++) {
                sum += column.get(i);
            }
            column.get(0, values);
            ByteBuffer wire = round % 16 == 0 ? ByteBuffer.allocateDirect(values.length * 4) : page.duplicate();
            wire.order(ByteOrder.BIG_ENDIAN).asIntBuffer().put(values);
            checksum.add(sum).add(wire.getLong(8 * rng.nextInt(2000)))
                    .add(wire.slice(0, 4096).mismatch(page.slice(0, 4096)));
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new DirectBuffers().run(args);
    }
}
