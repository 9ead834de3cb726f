import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Sha256 extends Kernel {
    @Override
    protected long iterate(int size, Rng rng) throws NoSuchAlgorithmException {
        MessageDigest sha = MessageDigest.getInstance("SHA-256");
        byte[] block = new byte[64 * 1024];
        for (int i = 0; i < block.length; i++) {
            block[i] = (byte) rng.nextLong();
        }
        Checksum checksum = new Checksum();
        for (int round = 0; round < size; round++) {
            byte[] digest = sha.digest(block);
            for (int link = 0; link < 500; link++) {
                digest = sha.digest(digest);
            }
            System.arraycopy(digest, 0, block, rng.nextInt(block.length - digest.length), digest.length);
            checksum.add(digest);
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Sha256().run(args);
    }
}
