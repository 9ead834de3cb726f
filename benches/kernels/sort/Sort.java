import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Sort extends Kernel {
    record Runner(String name, int age, long time) {}

    private static final Comparator<Runner> RANKING = Comparator.comparingInt(Runner::age)
            .thenComparing(Runner::name)
            .thenComparingLong(Runner::time);

    private static void sink(int[] heap, int index, int length) {
        int value = heap[index];
        for (int child = 2 * index + 1; child < length; child = 2 * index + 1) {
            if (child + 1 < length && heap[child + 1] > heap[child]) {
                child++;
            }
            if (heap[child] <= value) {
                break;
            }
            heap[index] = heap[child];
            index = child;
        }
        heap[index] = value;
    }

    private static void heapSort(int[] values) {
        for (int i = values.length / 2 - 1; i >= 0; i--) {
            sink(values, i, values.length);
        }
        for (int end = values.length - 1; end > 0; end--) {
            int largest = values[0];
            values[0] = values[end];
            values[end] = largest;
            sink(values, 0, end);
        }
    }

    @Override
    protected long iterate(int size, Rng rng) {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size; round++) {
            int[] first = new int[10_000];
            Arrays.setAll(first, i -> (int) rng.nextLong());
            int[] second = first.clone();
            Arrays.sort(first);
            heapSort(second);
            checksum.add(Arrays.hashCode(first)).add(Arrays.hashCode(second));

            String[] names = rng.words(3000);
            List<Runner> runners = new ArrayList<>();
            for (String name : names) {
                runners.add(new Runner(name, 18 + rng.nextInt(50), rng.nextLong()));
            }
            Arrays.sort(names);
            runners.sort(RANKING);
            for (int i = 0; i < names.length; i++) {
                checksum.add(names[i].hashCode()).add(runners.get(i).time());
            }
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Sort().run(args);
    }
}
