import java.util.concurrent.ConcurrentHashMap;
import harness.Rng;
import harness.Service;

public final class Table extends Service {
    record Row(long version, String name, byte[] body) {}

    private final ConcurrentHashMap<Integer, Row> rows = new ConcurrentHashMap<>();
    private int count;

    private static Row row(Rng rng) {
        return new Row(rng.nextLong(), "row-" + rng.nextInt(1_000_000), new byte[100 + rng.nextInt(500)]);
    }

    @Override
    protected long build(int megabytes, Rng rng) {
        count = megabytes * 2100;
        for (int key = 0; key < count; key++) {
            rows.put(key, row(rng));
        }
        return 3L * count;
    }

    @Override
    protected long step(Rng rng) {
        StringBuilder reply = new StringBuilder();
        for (int i = 0; i < 3; i++) {
            Row row = rows.get(rng.nextSkewed(count));
            reply.append(row.name()).append('=').append(row.body().clone().length).append(';');
        }
        return reply.toString().hashCode() + rows.put(rng.nextInt(count), row(rng)).version();
    }

    public static void main(String[] args) {
        new Table().run(args);
    }
}
