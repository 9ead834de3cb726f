import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class MappedFiles extends Kernel {
    private static final int SLOTS = 1 << 16;

    private static int find(MappedByteBuffer index, long key) {
        int slot = (int) Checksum.mix(0, key) & (SLOTS - 1);
        while (index.getLong(slot * 16) != 0 && index.getLong(slot * 16) != key) {
            slot = (slot + 1) & (SLOTS - 1);
        }
        return slot * 16;
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        Path path = Path.of("index.bin");
        try (FileChannel file = FileChannel.open(path, StandardOpenOption.CREATE_NEW, StandardOpenOption.READ,
                StandardOpenOption.WRITE)) {
            for (int round = 0; round < size; round++) {
                MappedByteBuffer index = file.map(FileChannel.MapMode.READ_WRITE, 0, SLOTS * 16);
                for (int i = 0; i < 100_000; i++) {
                    long key = 1 + rng.nextInt(SLOTS / 2);
                    int at = find(index, key);
                    if (i % 4 == 0) {
                        index.putLong(at, key).putLong(at + 8, index.getLong(at + 8) + i);
                    }
                    checksum.add(index.getLong(at + 8));
                }
            }
        }
        Files.delete(path);
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new MappedFiles().run(args);
    }
}
