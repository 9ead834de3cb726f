/** Builds, splits, searches and parses strings. */
public class Text extends Benchmark {
    @Override
    long iterate(int rounds) {
        long checksum = 0;
        for (int i = 0; i < rounds; i++) {
            String line = "order-" + next(100_000) + ";" + (i % 3 == 0 ? "Zürich" : "Oslo") + ";" + next(999);
            String[] fields = line.split(";");
            String reversed = new StringBuilder(fields[1]).append('/').append(fields[0]).reverse().toString();
            checksum += reversed.toUpperCase().hashCode() + line.indexOf("ri") + Integer.parseInt(fields[2]);
        }
        return checksum;
    }

    public static void main(String[] args) throws Exception {
        new Text().run(args, 20_000);
    }
}
