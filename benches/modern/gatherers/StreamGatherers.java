import java.util.List;
import java.util.stream.Gatherer;
import java.util.stream.Gatherers;
import java.util.stream.Stream;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class StreamGatherers extends Kernel {
    private static Gatherer<Integer, ?, Integer> changes() {
        return Gatherer.<Integer, int[], Integer>ofSequential(() -> new int[] {-1}, (last, value, downstream) -> {
            boolean isRepeat = last[0] == value;
            last[0] = value;
            return isRepeat || downstream.push(value);
        });
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size; round++) {
            List<Integer> readings = Stream.generate(() -> rng.nextSkewed(300)).limit(2000).toList();
            checksum.add(readings.stream().gather(changes()).gather(Gatherers.windowSliding(4))
                    .mapToInt(window -> window.getLast() - window.getFirst()).filter(rise -> rise > 0).sum());
            checksum.add(readings.stream().gather(Gatherers.scan(() -> 0L, (sum, value) -> sum + value))
                    .gather(Gatherers.windowFixed(50)).map(List::getLast).toList().hashCode());
            checksum.add(readings.stream().gather(Gatherers.fold(() -> 1L, (hash, value) -> Checksum.mix(hash, value)))
                    .findFirst().orElseThrow());
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new StreamGatherers().run(args);
    }
}
