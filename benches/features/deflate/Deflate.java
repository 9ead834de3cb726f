import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Deflate extends Kernel {
    private final String[] words = new Rng(1).words(2000);

    private static byte[] roundTrip(byte[] plain) throws IOException {
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(packed)) {
            out.write(plain);
        }
        try (InputStream in = new GZIPInputStream(new ByteArrayInputStream(packed.toByteArray()))) {
            return in.readAllBytes();
        }
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size; round++) {
            StringBuilder text = new StringBuilder();
            while (text.length() < 30_000) {
                text.append("{\"name\":\"").append(words[rng.nextSkewed(2000)]).append("\",\"n\":")
                        .append(rng.nextInt(999)).append("},");
            }
            byte[] plain = text.toString().getBytes(StandardCharsets.UTF_8);
            checksum.add(roundTrip(plain));
            for (int i = 0; i < 10; i++) {
                checksum.add(roundTrip(Arrays.copyOfRange(plain, i * 1000, i * 1000 + 700)));
            }
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Deflate().run(args);
    }
}
