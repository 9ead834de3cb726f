import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class ShortLived extends Kernel {
    record Point(long x, long y) {
        Point plus(Point other) {
            return new Point(x + other.x, y + other.y);
        }

        Point times(long factor) {
            return new Point(x * factor, y * factor);
        }

        Point turned() {
            return new Point(-y, x);
        }

        long dot(Point other) {
            return x * other.x + y * other.y;
        }
    }

    record Box(Point corner, Point extent) {
        Point farCorner() {
            return corner.plus(extent);
        }
    }

    private static long weigh(long... parts) {
        return parts[0] + 3 * parts[1] + 5 * parts[2];
    }

    private static long trace(List<Point> path, long shift) {
        long total = 0;
        for (Point point : path) {
            Point moved = point.plus(new Point(shift, total & 0xFF));
            Point far = moved.plus(moved.turned().times(3));
            total += weigh(far.dot(Optional.of(point).orElseThrow()), far.x(), moved.y());
        }
        // Objects reachable only through another short-lived object are the harder case.
        Point corner = new Point(total, shift);
        return new Box(corner, corner.turned()).farCorner().dot(corner);
    }

    @Override
    protected long iterate(int size, Rng rng) {
        List<Point> path = new ArrayList<>();
        for (int i = 0; i < 16; i++) {
            path.add(new Point(rng.nextInt(1000), rng.nextInt(1000)));
        }
        long checksum = 0;
        for (int round = 0; round < size * 1000; round++) {
            checksum = Checksum.mix(checksum, trace(path, round));
        }
        return checksum;
    }

    public static void main(String[] args) throws Exception {
        new ShortLived().run(args);
    }
}
