/*
 * @test
 * @summary Inflater with arrays and direct buffers, in pieces, with dictionaries and on damaged input.
 */
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Random;
import java.util.zip.Deflater;
import java.util.zip.Inflater;
import testlib.Report;

public class Inflating {
    static final byte[] TEXT = new byte[100_000];
    static final byte[] DICTIONARY = "abcabcabd".getBytes();

    static byte[] deflate(boolean raw, byte[] dictionary) {
        Deflater deflater = new Deflater(6, raw);
        if (dictionary != null) deflater.setDictionary(dictionary);
        deflater.setInput(TEXT);
        deflater.finish();
        byte[] packed = new byte[TEXT.length];
        return Arrays.copyOf(packed, deflater.deflate(packed) + 3);
    }

    static ByteBuffer buffer(boolean direct, int size) {
        return direct ? ByteBuffer.allocateDirect(size) : ByteBuffer.allocate(size);
    }

    static String inflate(Inflater inflater, byte[] packed, int kinds, int piece) throws Exception {
        ByteBuffer in = buffer((kinds & 1) != 0, packed.length).put(packed).flip().limit(0);
        ByteBuffer out = buffer((kinds & 2) != 0, TEXT.length + 1);
        String asked = "";
        while (!inflater.finished()) {
            if (inflater.needsDictionary()) {
                asked = "dictionary " + inflater.getAdler();
                inflater.setDictionary(buffer((kinds & 1) != 0, DICTIONARY.length).put(DICTIONARY).flip());
            }
            inflater.setInput(in.limit(Math.min(in.position() + piece, packed.length)));
            inflater.inflate(out.limit(Math.min(out.position() + piece, out.capacity())));
        }
        return out.flip().equals(ByteBuffer.wrap(TEXT)) + " " + inflater.getAdler() + " " + inflater.getBytesWritten()
                + " " + (packed.length - inflater.getBytesRead()) + " " + asked;
    }

    /** The longer texts take several of the VM's pieces. */
    static boolean writesOnlyItsCount(int length) throws Exception {
        byte[] text = Arrays.copyOf("a few words, ".repeat(length).getBytes(), length), packed = new byte[length + 100];
        Deflater deflater = new Deflater();
        deflater.setInput(text);
        deflater.finish();
        deflater.deflate(packed);
        byte[] buffer = new byte[length + 1000];
        Inflater inflater = new Inflater();
        inflater.setInput(packed);
        return inflater.inflate(buffer) == length && inflater.finished() && Arrays.equals(buffer, Arrays.copyOf(text, buffer.length));
    }

    public static void main(String[] args) {
        for (int length : new int[] {100, 1001, 1 << 18, 600_001}) Report.outcome("exactly " + length, () -> writesOnlyItsCount(length));
        Random random = new Random(3);
        for (int i = 0; i < TEXT.length; i++) TEXT[i] = (byte) ('a' + random.nextInt(1 + i % 7));
        for (boolean raw : new boolean[] {false, true}) {
            Inflater inflater = new Inflater(raw);
            Report.value("fresh", inflater.getAdler());
            for (int kinds = 0; kinds < 4; kinds++) {
                int chosen = kinds;
                Report.message("whole", () -> inflate(inflater, deflate(raw, null), chosen, 1 << 20));
                inflater.reset();
                if (raw) inflater.setDictionary(DICTIONARY);
                Report.message("pieces", () -> inflate(inflater, deflate(raw, DICTIONARY), chosen, 37));
                inflater.reset();
            }
            inflater.end();
        }
        for (int at : new int[] {0, 1, 2, -5}) {
            byte[] packed = deflate(false, null);
            packed[Math.floorMod(at, packed.length)] ^= at == 2 ? 2 : 0x41;
            Inflater inflater = new Inflater();
            Report.message("damaged at " + at, () -> inflate(inflater, packed, 0, 1 << 20));
            Report.value("written", inflater.getBytesWritten());
        }
        Report.message("unwanted dictionary", () -> {
            new Inflater().setDictionary(DICTIONARY);
            return "accepted";
        });
    }
}
