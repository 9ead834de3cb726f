import java.util.Arrays;
import java.util.Base64;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Base64Codec extends Kernel {
    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        byte[] attachment = new byte[16_384];
        for (int i = 0; i < attachment.length; i++) {
            attachment[i] = (byte) rng.nextLong();
        }
        for (int round = 0; round < size * 10; round++) {
            attachment[rng.nextInt(attachment.length)]++;
            String text = Base64.getEncoder().encodeToString(attachment);
            checksum.add(text.charAt(rng.nextInt(text.length())))
                    .add(Arrays.mismatch(Base64.getDecoder().decode(text), attachment));
            for (int i = 0; i < 10; i++) {
                int at = rng.nextInt(16_000);
                String token = Base64.getUrlEncoder().withoutPadding()
                        .encodeToString(Arrays.copyOfRange(attachment, at, at + 100));
                checksum.add(token.charAt(i)).add(Base64.getUrlDecoder().decode(token)[i]);
            }
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Base64Codec().run(args);
    }
}
