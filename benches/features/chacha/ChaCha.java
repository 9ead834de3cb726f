import java.nio.ByteBuffer;
import javax.crypto.Cipher;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class ChaCha extends Kernel {
    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        byte[] plain = new byte[4096];
        for (int i = 0; i < plain.length; i++) {
            plain[i] = (byte) rng.nextLong();
        }
        SecretKeySpec key = new SecretKeySpec(plain, 0, 32, "ChaCha20");
        Cipher sender = Cipher.getInstance("ChaCha20-Poly1305");
        Cipher receiver = Cipher.getInstance("ChaCha20-Poly1305");
        for (int round = 0; round < size * 4; round++) {
            IvParameterSpec nonce = new IvParameterSpec(ByteBuffer.allocate(12).putLong(rng.nextLong()).putInt(round)
                    .array());
            sender.init(Cipher.ENCRYPT_MODE, key, nonce);
            byte[] sealed = sender.doFinal(plain);
            receiver.init(Cipher.DECRYPT_MODE, key, nonce);
            checksum.add(ByteBuffer.wrap(sealed).getLong(plain.length))
                    .add(receiver.doFinal(sealed)[rng.nextInt(4096)]);
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new ChaCha().run(args);
    }
}
