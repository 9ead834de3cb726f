import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class StringSearch extends Kernel {
    private final String[] words = new Rng(1).words(400);
    private final String[] lines = new String[512];
    private final String document;

    private StringSearch() {
        Rng rng = new Rng(2);
        for (int i = 0; i < lines.length; i++) {
            StringBuilder line = new StringBuilder("GET /srv/application/static/resources/");
            for (int k = 0; k < 10; k++) {
                line.append(words[rng.nextSkewed(400)]).append(k < 4 ? '/' : ' ');
            }
            lines[i] = line.append(i % 4 == 0 ? "\u2713" : "ok").toString();
        }
        document = String.join("\n", lines);
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size; round++) {
            for (String line : lines) {
                String other = lines[rng.nextInt(lines.length)];
                String word = words[rng.nextInt(400)];
                checksum.add(line.indexOf(word) + line.indexOf(' ', 5) + line.lastIndexOf('/')
                        + (line.contains("static/res") ? 1 : 0));
                checksum.add(line.compareTo(other)).add(line.startsWith("GET /srv/application") ? 1 : 0);
                checksum.add(line.regionMatches(true, 0, "get /SRV", 0, 8) ? 1 : 0).add(line.equals(other) ? 1 : 0);
            }
            for (int i = 0; i < 8; i++) {
                checksum.add(document.indexOf(words[rng.nextInt(400)] + " ok", rng.nextInt(1000)));
            }
            for (int at = document.indexOf('\n'); at >= 0; at = document.indexOf('\n', at + 1)) {
                checksum.add(at);
            }
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new StringSearch().run(args);
    }
}
