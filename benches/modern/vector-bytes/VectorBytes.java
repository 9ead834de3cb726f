import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import jdk.incubator.vector.ByteVector;
import jdk.incubator.vector.VectorMask;
import jdk.incubator.vector.VectorOperators;
import jdk.incubator.vector.VectorSpecies;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class VectorBytes extends Kernel {
    private static final VectorSpecies<Byte> BYTES = ByteVector.SPECIES_PREFERRED;

    private static int delimiters(byte[] text) {
        int count = 0;
        for (int i = 0; i < text.length; i += BYTES.length()) {
            ByteVector chunk = ByteVector.fromArray(BYTES, text, i);
            count += chunk.eq((byte) ',').or(chunk.eq((byte) '\n')).trueCount();
        }
        return count;
    }

    private static void upperCase(byte[] text, byte[] out) {
        for (int i = 0; i < text.length; i += BYTES.length()) {
            ByteVector chunk = ByteVector.fromArray(BYTES, text, i);
            VectorMask<Byte> lower = chunk.compare(VectorOperators.GE, (byte) 'a')
                    .and(chunk.compare(VectorOperators.LE, (byte) 'z'));
            chunk.blend(chunk.sub((byte) 32), lower).intoArray(out, i);
        }
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        byte[] text = Arrays.copyOf(String.join(",", rng.words(3000)).getBytes(StandardCharsets.UTF_8), 16_384);
        byte[] out = new byte[text.length];
        for (int round = 0; round < size * 20; round++) {
            text[rng.nextInt(text.length)] = (byte) (round % 8 == 0 ? '\n' : 'a' + round % 26);
            upperCase(text, out);
            checksum.add(delimiters(out)).add(out[rng.nextInt(out.length)]);
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new VectorBytes().run(args);
    }
}
