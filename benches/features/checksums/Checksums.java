import java.nio.ByteBuffer;
import java.util.zip.Adler32;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Checksums extends Kernel {
    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        byte[] block = new byte[32_768];
        for (int i = 0; i < block.length; i++) {
            block[i] = (byte) rng.nextLong();
        }
        ByteBuffer direct = ByteBuffer.allocateDirect(block.length).put(block);
        java.util.zip.Checksum[] kinds = {new CRC32(), new CRC32C(), new Adler32()};
        for (int round = 0; round < size * 5; round++) {
            for (java.util.zip.Checksum kind : kinds) {
                kind.reset();
                kind.update(block, round & 63, 32_000);
                kind.update(direct.limit(16_384).position(round & 63));
                checksum.add(kind.getValue());
                for (int i = 0; i < 50; i++) {
                    kind.reset();
                    kind.update(i);
                    kind.update(block, rng.nextInt(32_000), 40 + rng.nextInt(200));
                    checksum.add(kind.getValue());
                }
            }
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Checksums().run(args);
    }
}
