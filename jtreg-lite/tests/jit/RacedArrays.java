/*
 * @test
 * @summary A thread that changes an array while the library works on it spoils only the result.
 */
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Random;

public class RacedArrays {
    static final int LENGTH = 400;
    static final int[] INTS = new int[LENGTH];
    static final double[] DOUBLES = new double[LENGTH];
    static final byte[] BYTES = new byte[LENGTH];
    static final char[] CHARS = new char[LENGTH];
    static volatile boolean isOver;

    static void meddle() {
        Random random = new Random(1);
        for (int last = 0; !isOver; ) {
            int index = random.nextInt(LENGTH), value = random.nextInt();
            INTS[index] = value;
            DOUBLES[index] = value;
            CHARS[last] = 'a';
            BYTES[last] = 'a';
            CHARS[index] = (char) value;
            BYTES[index] = (byte) value;
            last = index;
        }
    }

    public static void main(String[] args) throws InterruptedException {
        Arrays.fill(BYTES, (byte) 'a');
        Thread meddler = new Thread(RacedArrays::meddle);
        meddler.start();
        List<Runnable> jobs = List.of(
                () -> Arrays.sort(INTS),
                () -> Arrays.sort(DOUBLES),
                () -> Base64.getDecoder().decode(BYTES),
                () -> Base64.getMimeEncoder().encode(BYTES),
                () -> new String(BYTES, StandardCharsets.UTF_8).indexOf("ab"),
                () -> new String(CHARS).getBytes(StandardCharsets.ISO_8859_1));
        for (Runnable job : jobs) {
            for (int round = 0; round < 3000; round++) {
                try {
                    job.run();
                } catch (IllegalArgumentException | IndexOutOfBoundsException spoiled) {
                    // The Java code may notice the race.
                }
            }
        }
        isOver = true;
        meddler.join();
        Arrays.sort(INTS);
        for (int i = 1; i < LENGTH; i++) {
            if (INTS[i - 1] > INTS[i]) throw new AssertionError("not sorted at " + i);
        }
        System.out.println("survived");
    }
}
