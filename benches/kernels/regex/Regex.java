import java.util.regex.Matcher;
import java.util.regex.Pattern;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Regex extends Kernel {
    private static final String[] LEVELS = {"INFO", "INFO", "Warn", "ERROR"};
    private static final Pattern NUMBER = Pattern.compile("\\b\\d{3,}\\b");
    private static final Pattern[] PATTERNS = {
        Pattern.compile("^(\\d+):(\\d+) (\\w+) (.*?) took (\\d+) ms$", Pattern.MULTILINE),
        Pattern.compile("([a-z]+)@([a-z]+)\\.(?:example|test)"),
        Pattern.compile("\\b(warn|error|fatal)\\b", Pattern.CASE_INSENSITIVE),
        Pattern.compile("([b-t][aeio])[a-z]*\\1"),
        Pattern.compile("(?<=/)[a-z]+(?=\\?id=\\d*[05] )"),
    };

    private static String log(Rng rng) {
        StringBuilder log = new StringBuilder();
        for (int line = 0; line < 100; line++) {
            log.append(rng.nextInt(24)).append(':').append(rng.nextInt(60)).append(' ');
            log.append(LEVELS[rng.nextInt(LEVELS.length)]).append(' ');
            log.append(rng.word()).append('@').append(rng.word()).append(line % 3 == 0 ? ".invalid" : ".example");
            log.append(" /").append(rng.word()).append('/').append(rng.word());
            log.append("?id=").append(rng.nextInt(100_000));
            log.append(" took ").append(rng.nextSkewed(5000)).append(" ms\n");
        }
        return log.toString();
    }

    @Override
    protected long iterate(int size, Rng rng) {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size; round++) {
            String log = log(rng);
            for (Pattern pattern : PATTERNS) {
                Matcher matcher = pattern.matcher(log);
                while (matcher.find()) {
                    checksum.add(matcher.start()).add(matcher.group(matcher.groupCount()));
                }
            }
            checksum.add(NUMBER.matcher(log).replaceAll("<$0>"));
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Regex().run(args);
    }
}
