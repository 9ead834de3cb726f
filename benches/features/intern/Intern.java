import java.util.Arrays;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Intern extends Kernel {
    private final char[][] names = Arrays.stream(new Rng(1).words(5000)).map(String::toCharArray)
            .toArray(char[][]::new);
    private final String[] known = Arrays.stream(names).map(name -> new String(name).intern()).toArray(String[]::new);

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        for (int i = 0; i < size * 1000; i++) {
            int index = rng.nextSkewed(names.length);
            checksum.add(new String(names[index]).intern() == known[index] ? index : -1);
            if (i % 8 == 0) {
                checksum.add(("id" + rng.nextInt(1 << 30)).intern().length());
            }
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Intern().run(args);
    }
}
