import java.security.MessageDigest;
import java.util.List;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Digests extends Kernel {
    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        byte[] file = new byte[16_384];
        for (int i = 0; i < file.length; i++) {
            file[i] = (byte) rng.nextLong();
        }
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(file, 0, 32, "HmacSHA256"));
        for (int round = 0; round < size; round++) {
            file[rng.nextInt(file.length)]++;
            for (String algorithm : List.of("MD5", "SHA-1", "SHA-512", "SHA3-256")) {
                checksum.add(MessageDigest.getInstance(algorithm).digest(file));
            }
            for (int i = 0; i < 50; i++) {
                mac.update(file, rng.nextInt(16_000), 120);
                checksum.add(mac.doFinal()[i & 31]);
            }
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Digests().run(args);
    }
}
