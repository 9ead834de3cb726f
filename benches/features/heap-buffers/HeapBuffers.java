import java.nio.ByteBuffer;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class HeapBuffers extends Kernel {
    private final ByteBuffer buffer = ByteBuffer.allocate(1 << 16);
    private final byte[] name = new byte[24];

    private static void putVarInt(ByteBuffer out, int value) {
        for (; value >= 128; value >>>= 7) {
            out.put((byte) (value | 128));
        }
        out.put((byte) value);
    }

    private static int getVarInt(ByteBuffer in) {
        int value = 0;
        for (int shift = 0; ; shift += 7) {
            byte next = in.get();
            value |= (next & 127) << shift;
            if (next >= 0) {
                return value;
            }
        }
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size * 5; round++) {
            buffer.clear();
            while (buffer.remaining() > 100) {
                int start = buffer.position();
                long id = rng.nextLong();
                name[3] = (byte) id;
                buffer.putShort((short) 0).putLong(id).putInt(round).putDouble(id * 0.5).put(name, 0, 16);
                putVarInt(buffer, (int) (id >>> 40));
                buffer.putShort(start, (short) (buffer.position() - start - 2));
            }
            buffer.flip();
            while (buffer.hasRemaining()) {
                int length = buffer.getShort();
                ByteBuffer frame = buffer.slice(buffer.position(), length);
                buffer.position(buffer.position() + length);
                checksum.add(frame.getLong() + frame.getInt()).add(frame.getDouble());
                checksum.add(getVarInt(frame.get(name, 0, 16)) + name[3]);
            }
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new HeapBuffers().run(args);
    }
}
