import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CharsetEncoder;
import java.nio.charset.StandardCharsets;
import java.util.List;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Charsets extends Kernel {
    private final String[] texts = new String[3];

    private Charsets() {
        String plain = String.join(" ", new Rng(1).words(300));
        texts[0] = plain;
        texts[1] = plain.replace("ta", "t\u00e9");
        texts[2] = plain.replace('a', '\u0430').replace('o', '\u043e').replace("zi", "\u6f22");
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        CharsetEncoder encoder = StandardCharsets.UTF_8.newEncoder();
        CharsetDecoder decoder = StandardCharsets.UTF_8.newDecoder();
        ByteBuffer bytes = ByteBuffer.allocate(16_384);
        CharBuffer chars = CharBuffer.allocate(8192);
        for (int round = 0; round < size * 30; round++) {
            String text = texts[round % 3].substring(rng.nextInt(100));
            for (Charset charset : List.of(StandardCharsets.UTF_8, round % 3 == 2 ? StandardCharsets.UTF_16LE
                    : StandardCharsets.ISO_8859_1)) {
                byte[] encoded = text.getBytes(charset);
                checksum.add(encoded.length).add(new String(encoded, charset).equals(text) ? 1 : 0);
            }
            encoder.reset().encode(CharBuffer.wrap(text.toCharArray()), bytes.clear(), true);
            decoder.reset().decode(bytes.flip(), chars.clear(), true);
            checksum.add(bytes.limit()).add(chars.get(rng.nextInt(chars.position())));
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Charsets().run(args);
    }
}
