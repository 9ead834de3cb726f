import java.util.HashMap;
import java.util.Map;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Records extends Kernel {
    record Point(int x, int y) {
        Point plus(Point other) {
            return new Point(x + other.x, y + other.y);
        }

        Point clamp(int limit) {
            return x > limit || y > limit ? new Point(x % limit, y % limit) : this;
        }
    }

    record Visit(Point place, String who, long day) {}

    private final String[] names = new Rng(1).words(4);

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size; round++) {
            Map<Visit, Integer> visits = new HashMap<>();
            Point place = new Point(0, 0);
            for (int i = 0; i < 2000; i++) {
                for (int step = 0; step < 8; step++) {
                    place = place.plus(new Point(rng.nextInt(3), step & 1)).clamp(24);
                }
                Visit visit = new Visit(place, names[i & 3], i / 1000);
                checksum.add(visits.merge(visit, 1, Integer::sum));
                if (i % 16 == 0) {
                    checksum.add(visit.toString().length());
                }
            }
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Records().run(args);
    }
}
