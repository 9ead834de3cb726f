import java.util.AbstractList;
import java.util.List;

/** A spread of instructions and attributes to mutate. It needs nothing newer than version 49 but stack maps. */
public class Sample extends AbstractList<Object> implements Cloneable {
    static final long LIMIT = 1L << 40;
    @Deprecated List<String> names;
    double weight;

    Sample(boolean heavy) {
        this(heavy ? 2.5 : 1, new int[2][3]);
    }

    Sample(double weight, int[][] grid) {
        this.weight = weight * grid[1].length;
    }

    public int size() {
        return modCount++;
    }

    public Object get(int index) {
        switch (index) {
            case 0: return new Sample(index > weight);
            case 1: return new Object[] {names, "one"};
            case 2: return index % 2 == 0 ? new Error() : new Exception();
            default: throw new IllegalStateException();
        }
    }

    static long sum(long[] values, byte[] steps, float scale) {
        long total = 0;
        for (int i = 0; i < values.length; i++) {
            total += values[i]++ << (steps[i] -= 1);
            switch ((int) total) {
                case -7: continue;
                case 1000: total = (long) -scale;
            }
        }
        return total;
    }

    String guarded(Object lock) throws CloneNotSupportedException {
        try {
            synchronized (lock) {
                return lock instanceof String ? (String) lock : names.get(super.hashCode());
            }
        } catch (RuntimeException e) {
            return clone().toString();
        } finally {
            weight++;
        }
    }
}
