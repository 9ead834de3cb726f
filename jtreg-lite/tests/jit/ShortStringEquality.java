/*
 * @test
 * @summary Compiled String.equals sees a difference at each place of each short length, and nothing beyond the end.
 */
import java.util.ArrayList;
import java.util.List;

public class ShortStringEquality {
    record Pair(String one, String other, boolean isEqual) {}

    static boolean equal(String one, String other) {
        return one.equals(other);
    }

    static boolean isKeyword(String word) {
        return word.equals("if") || "transient".equals(word) || word.equals("") || word.equals("sixteen_letters_");
    }

    public static void main(String[] args) {
        List<Pair> pairs = new ArrayList<>();
        for (String letters : List.of("abcdefghijklmnopqrstuvwxyz", "\u03b1bcdefghijklmnopqrstuvwxyz")) {
            for (int length = 0; length <= 20; length++) {
                String one = letters.substring(0, length);
                pairs.add(new Pair(one, (one + "tail").substring(0, length), true));
                pairs.add(new Pair(one, one + '\0', false));
                for (int place = 0; place < length; place++) {
                    char[] changed = one.toCharArray();
                    changed[place] ^= 0x80;
                    pairs.add(new Pair(one, new String(changed), false));
                }
            }
        }
        String[] words = {"if", "iF", "transient", "transienT", "", "sixteen_letters_", "sixteen_letters!", "Sixteen_letters_"};
        int keywords = 0;
        for (int round = 0; round < 1000; round++) {
            for (Pair pair : pairs) {
                if (equal(pair.one, pair.other) != pair.isEqual) throw new AssertionError(pair);
                keywords += isKeyword(new String(words[round % 8].toCharArray())) ? 1 << round % 8 : 0;
            }
        }
        System.out.println(keywords);
    }
}
