import java.nio.charset.StandardCharsets;
import java.util.Locale;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Strings extends Kernel {
    private final String[] words = new Rng(1).words(500);

    private String compose(Rng rng, String separator) {
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < 200; i++) {
            text.append(words[rng.nextInt(words.length)]).append(separator);
            text.append(words[rng.nextInt(words.length)]).append('=').append(rng.nextInt(1_000_000)).append(';');
        }
        return text.toString();
    }

    private void takeApart(String text, Checksum checksum) {
        String previous = "";
        for (String field : text.split(";")) {
            int equals = field.indexOf('=');
            String key = field.substring(0, equals);
            int value = Integer.parseInt(field.substring(equals + 1));
            String label = key.toUpperCase(Locale.ROOT) + "[" + value + "]" + key.length();
            checksum.add(label.hashCode()).add(key.compareTo(previous)).add(label.endsWith("]9") ? 1 : 0);
            previous = key;
        }
    }

    private void scan(String text, Rng rng, Checksum checksum) {
        for (int i = 0; i < 10; i++) {
            checksum.add(text.indexOf(words[rng.nextInt(words.length)]));
        }
        String decoded = new String(text.getBytes(StandardCharsets.UTF_8), StandardCharsets.UTF_8);
        checksum.add(decoded.equals(text) ? 1 : 0).add(decoded.replace("ta", "<ta>").hashCode());
        checksum.add(new StringBuilder(text).reverse().toString());
    }

    @Override
    protected long iterate(int size, Rng rng) {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size; round++) {
            for (String separator : new String[] {".", "-", "\u2192"}) {
                String text = compose(rng, separator);
                takeApart(text, checksum);
                scan(text, rng, checksum);
            }
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Strings().run(args);
    }
}
