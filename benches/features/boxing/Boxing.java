import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BinaryOperator;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class Boxing extends Kernel {
    private static <T> T fold(List<T> values, T start, BinaryOperator<T> operator) {
        T result = start;
        for (T value : values) {
            result = operator.apply(result, value);
        }
        return result;
    }

    private static Double halve(Integer value) {
        return value % 10 == 0 ? null : (Double) (value / 2.0);
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size * 10; round++) {
            List<Integer> values = new ArrayList<>();
            for (int i = 0; i < 1000; i++) {
                values.add(rng.nextInt(5000));
            }
            Long total = 0L;
            Double halves = 0.0;
            for (Integer value : values) {
                total += value;
                Double half = halve(value);
                if (half != null) {
                    halves += half;
                }
                total += Objects.hash(value, round, half);
            }
            checksum.add(total).add(halves).add(fold(values, 0, Integer::sum)).add(fold(values, 0, Math::max));
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new Boxing().run(args);
    }
}
