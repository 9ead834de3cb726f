package harness;

/** Seeded input data that is the same on every VM and JDK. */
public final class Rng {
    private static final String CONSONANTS = "bcdfghklmnprstvz";
    private static final String VOWELS = "aeio";

    private long state;

    public Rng(long seed) {
        state = Checksum.mix(Checksum.mix(0, seed), seed);
    }

    public long nextLong() {
        state = state * 0x5A3C_96E1_7B24_D8C5L + 0x2F6B;
        return state ^ (state >>> 32);
    }

    /** A number in [0, bound). */
    public int nextInt(int bound) {
        return (int) (((nextLong() >>> 33) * bound) >>> 31);
    }

    /** A number in [0, bound) with small ones far more common, as the ranks of words in a text are. */
    public int nextSkewed(int bound) {
        return nextInt(1 + nextInt(1 + nextInt(bound)));
    }

    /** A number in [0, 1). */
    public double nextDouble() {
        return (nextLong() >>> 11) * 0x1p-53;
    }

    /** A pronounceable lower-case word of two to four syllables. */
    public String word() {
        char[] letters = new char[2 * (2 + nextInt(3))];
        for (int i = 0; i < letters.length; i += 2) {
            letters[i] = CONSONANTS.charAt(nextInt(CONSONANTS.length()));
            letters[i + 1] = VOWELS.charAt(nextInt(VOWELS.length()));
        }
        return new String(letters);
    }

    public String[] words(int count) {
        String[] words = new String[count];
        for (int i = 0; i < count; i++) {
            words[i] = word();
        }
        return words;
    }
}
