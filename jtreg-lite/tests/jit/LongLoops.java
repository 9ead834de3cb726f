/*
 * @test
 * @summary Loops that are long enough to be cut into strips and unrolled, at every remainder and way out.
 */
import testlib.Report;

public class LongLoops {
    static final int[] NUMBERS = new int[40_000];

    static long up(int from, int to) {
        long hash = 0;
        for (int i = from; i < to; i++) hash = hash * 31 + NUMBERS[i];
        return hash;
    }

    static long down(int from, int to) {
        long hash = 0;
        for (int i = to - 1; i >= from; i -= 3) hash = hash * 31 + NUMBERS[i];
        return hash;
    }

    static long neighbours(int from, int to) {
        long hash = 0;
        for (int i = from + 1; i <= to - 2; i += 2) hash = hash * 31 + NUMBERS[i - 1] - NUMBERS[i + 1];
        return hash;
    }

    static long search(int from, int to) {
        int i = from;
        while (i < to && NUMBERS[i] != to) i++;
        return i;
    }

    static long nearTheLimit(int from, int to) {
        long hash = 0;
        for (int i = Integer.MAX_VALUE - to; i < Integer.MAX_VALUE - from; i++) hash = hash * 31 + i;
        for (int i = Integer.MIN_VALUE + to; i > Integer.MIN_VALUE + from; i--) hash = hash * 31 + i;
        return hash;
    }

    static long updating(int from, int to) {
        for (int i = from; i < to; i++) NUMBERS[i] += i & 1;
        return NUMBERS[to / 2];
    }

    interface Loop {
        long run(int from, int to);
    }

    static void test(String name, Loop loop) {
        long hash = 0;
        for (int round = 0; round < 300; round++) {
            hash = hash * 31 + loop.run(round % 5, round < 100 ? 32_720 + round : round < 200 ? 16_230 + round : round - 200);
        }
        Report.value(name, hash);
        Report.message("past the end", () -> loop.run(0, NUMBERS.length + 3));
        Report.message("before the start", () -> loop.run(-4, 20_000));
    }

    public static void main(String[] args) {
        for (int i = 0; i < NUMBERS.length; i++) NUMBERS[i] = i * 7919 % 50_021;
        test("up", LongLoops::up);
        test("down", LongLoops::down);
        test("neighbours", LongLoops::neighbours);
        test("search", LongLoops::search);
        test("near the limit", LongLoops::nearTheLimit);
        test("updating", LongLoops::updating);
        Report.value("all", up(0, NUMBERS.length));
    }
}
