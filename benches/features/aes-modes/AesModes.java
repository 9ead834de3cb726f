import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.spec.AlgorithmParameterSpec;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class AesModes extends Kernel {
    private final Cipher[] ciphers = {
        Cipher.getInstance("AES/GCM/NoPadding"), Cipher.getInstance("AES/CBC/PKCS5Padding"),
                Cipher.getInstance("AES/CTR/NoPadding")
    };

    private AesModes() throws GeneralSecurityException {}

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        byte[] plain = new byte[16_384];
        for (int i = 0; i < plain.length; i++) {
            plain[i] = (byte) rng.nextLong();
        }
        SecretKeySpec key = new SecretKeySpec(plain, 0, 32, "AES");
        byte[] sealed = new byte[17_000];
        byte[] opened = new byte[17_000];
        for (int round = 0; round < size * 8; round++) {
            for (int mode = 0; mode < 3; mode++) {
                byte[] iv = ByteBuffer.allocate(16).putLong(rng.nextLong()).array();
                AlgorithmParameterSpec spec = mode == 0 ? new GCMParameterSpec(128, iv, 0, 12)
                        : new IvParameterSpec(iv);
                Cipher cipher = ciphers[mode];
                cipher.init(Cipher.ENCRYPT_MODE, key, spec);
                int length = cipher.doFinal(plain, 0, round % 4 == 0 ? plain.length : 256, sealed);
                cipher.init(Cipher.DECRYPT_MODE, key, spec);
                checksum.add(cipher.doFinal(sealed, 0, length, opened)).add(sealed[length - 1])
                        .add(opened[rng.nextInt(256)]);
            }
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new AesModes().run(args);
    }
}
