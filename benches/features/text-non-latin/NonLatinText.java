import java.text.Normalizer;
import java.util.Arrays;
import java.util.Locale;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class NonLatinText extends Kernel {
    private static final int[] ALPHABETS = {0x3b1, 0x430, 0x410, 0x4e00, 0xe0};

    private static String sentence(Rng rng) {
        StringBuilder text = new StringBuilder();
        for (int word = 0; word < 60; word++) {
            int first = ALPHABETS[rng.nextInt(ALPHABETS.length)];
            for (int k = 3 + rng.nextInt(6); k > 0; k--) {
                text.appendCodePoint(first + rng.nextInt(16));
            }
            text.append(word % 20 == 7 ? "\ud83d\ude00 " : " ");
        }
        return text.toString();
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size * 10; round++) {
            String text = sentence(rng);
            String[] words = text.toLowerCase(Locale.ROOT).strip().split(" ");
            Arrays.sort(words, String.CASE_INSENSITIVE_ORDER);
            for (String word : words) {
                checksum.add(word.toUpperCase(Locale.ROOT).hashCode() + text.indexOf(word));
            }
            checksum.add(text.codePoints().filter(Character::isLetter).count());
            checksum.add(Normalizer.normalize(text, Normalizer.Form.NFD).replace("\u0301", "").hashCode());
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new NonLatinText().run(args);
    }
}
