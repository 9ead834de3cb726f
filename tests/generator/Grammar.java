import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Derives trees from lists of forms. {@code ;;} separates the forms of a list, and {@code #kind} is a hole in one. */
abstract class Grammar {
    private static final Pattern HOLE = Pattern.compile("#(\\w+)");

    final Random random;
    private long theme;
    private double variety = 1;

    Grammar(long seed) {
        random = new Random(seed * 0x9E3779B97F4A7C15L);
    }

    /** Something of this kind, with holes nested at most {@code depth} deep. */
    abstract Tree make(String kind, int depth);

    /**
     * From here on, uses only this share of each list's forms. A few forms that recur meet each other, and so share
     * values and facts, far more often than all of them would.
     */
    void narrowTo(double share) {
        theme = random.nextLong();
        variety = share;
    }

    String pickAny(String forms) {
        String[] all = forms.split(";;");
        return all[random.nextInt(all.length)].strip();
    }

    String pick(String forms) {
        List<String> all = Arrays.stream(forms.split(";;")).map(String::strip).toList();
        List<String> allowed = all.stream().filter(form -> new SplittableRandom(theme + form.hashCode()).nextDouble() < variety).toList();
        List<String> choices = allowed.size() < 2 ? all : allowed;
        return choices.get(random.nextInt(choices.size()));
    }

    Tree fill(String kind, String form, int depth) {
        List<String> texts = new ArrayList<>();
        List<Tree> children = new ArrayList<>();
        int end = 0;
        for (Matcher hole = HOLE.matcher(form); hole.find(); end = hole.end()) {
            texts.add(form.substring(end, hole.start()));
            children.add(make(hole.group(1), depth - 1));
        }
        texts.add(form.substring(end));
        return new Tree(kind, texts, children);
    }

    boolean chance(int percent) {
        return random.nextInt(100) < percent;
    }
}
