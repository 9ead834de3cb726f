/*
 * @test
 * @summary Touching a mapped file beyond its new end is an InternalError, not a crash.
 * @key davit-only
 */
import java.io.RandomAccessFile;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.util.List;

public class TruncatedMapping {
    public static void main(String[] args) throws Exception {
        try (RandomAccessFile file = new RandomAccessFile("mapped", "rw")) {
            MappedByteBuffer buffer = file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, 1 << 16);
            file.setLength(0);
            List<Runnable> accesses = List.of(() -> System.out.println(buffer.getLong(8192)),
                    () -> buffer.put(8192, (byte) 1), () -> buffer.get(8192, new byte[4096]));
            for (Runnable access : accesses) {
                try {
                    access.run();
                    // Compiled code throws at a later call.
                    System.out.println("after the access");
                    throw new AssertionError("the access succeeded");
                } catch (InternalError expected) {
                    System.out.println(expected);
                }
            }
        }
    }
}
