import java.time.DayOfWeek;
import java.util.EnumSet;
import java.util.zip.Adler32;
import java.util.zip.CRC32;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class SmallCalls extends Kernel {
    private final String[] words = new Rng(1).words(64);

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        CRC32 crc = new CRC32();
        Adler32 adler = new Adler32();
        for (int i = 0; i < size * 1000; i++) {
            String word = words[rng.nextInt(64)];
            crc.update(i);
            adler.update(i);
            checksum.add(word.indexOf("ta") + word.compareTo(words[i & 63]) + (Thread.holdsLock(word) ? 1 : 0));
            checksum.add(EnumSet.of(DayOfWeek.of(1 + i % 7), DayOfWeek.MONDAY).size()).add(i * 1.37 % 7.1);
        }
        checksum.add(crc.getValue()).add(adler.getValue());
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new SmallCalls().run(args);
    }
}
