import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class VarHandles extends Kernel {
    private static final VarHandle SLOT = MethodHandles.arrayElementVarHandle(Object[].class);
    private static final VarHandle LONGS = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
    private static final VarHandle INTS = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);
    private static final VarHandle TAIL;

    static {
        try {
            TAIL = MethodHandles.lookup().findVarHandle(VarHandles.class, "tail", long.class);
        } catch (ReflectiveOperationException e) {
            throw new ExceptionInInitializerError(e);
        }
    }

    private final Object[] ring = new Object[256];
    private final byte[][] frames = new byte[256][96];
    private long tail;

    private void offer(byte[] frame) {
        long position = (long) TAIL.getAcquire(this);
        SLOT.setRelease(ring, (int) position & 255, frame);
        TAIL.setRelease(this, position + 1);
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size * 10; round++) {
            for (byte[] frame : frames) {
                for (int at = 0; at < frame.length; at += 12) {
                    long value = rng.nextLong();
                    LONGS.set(frame, at, value);
                    INTS.set(frame, at + 8, (int) (value >>> 20));
                }
                offer(frame);
            }
            for (int i = 0; i < ring.length; i++) {
                byte[] frame = (byte[]) SLOT.getAndSet(ring, i, null);
                long sum = 0;
                for (int at = 0; at < frame.length; at += 12) {
                    sum += (long) LONGS.get(frame, at) ^ (int) INTS.get(frame, at + 8);
                }
                checksum.add(sum);
            }
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new VarHandles().run(args);
    }
}
