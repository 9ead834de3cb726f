/*
 * @test
 * @summary System.arraycopy explains each refusal, keeps what it copied before one, and handles large overlaps.
 */
import java.util.Arrays;
import java.util.stream.IntStream;

public class ArrayCopy {
    static void attempt(Object source, int from, Object target, int to, int count) {
        try {
            System.arraycopy(source, from, target, to, count);
            System.out.println("copied");
        } catch (ArrayStoreException | IndexOutOfBoundsException e) {
            System.out.println(e);
        }
    }

    public static void main(String[] args) {
        int[] ints = new int[4];
        Object[] mixed = {"a", null, 1, "d"};
        String[] strings = new String[4];
        attempt("text", 0, ints, 0, 0);
        attempt(ints, 0, "text", 0, 0);
        attempt(ints, 0, new long[4], 0, 0);
        attempt(ints, 0, mixed, 0, 0);
        attempt(mixed, 0, ints, 0, 0);
        attempt(ints, -1, ints, 0, 1);
        attempt(mixed, 0, mixed, -1, 1);
        attempt(ints, 0, ints, 0, -1);
        attempt(ints, 1, ints, 0, Integer.MAX_VALUE);
        attempt(mixed, 0, mixed, 2, 3);
        attempt(ints, 4, ints, 4, 0);
        attempt(mixed, 0, strings, 0, 4);
        attempt(strings, 0, new Integer[4], 0, 4);
        System.out.println(Arrays.toString(strings));

        for (int shift : new int[] {1, 511, 513, 2000}) {
            int[] up = IntStream.range(0, 5000).toArray(), down = up.clone();
            System.arraycopy(up, 0, up, shift, 5000 - shift);
            System.arraycopy(down, shift, down, 0, 5000 - shift);
            System.out.println(shift + ": " + Arrays.hashCode(up) + " " + Arrays.hashCode(down));
        }
    }
}
