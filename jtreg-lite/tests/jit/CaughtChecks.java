/*
 * @test
 * @summary A check that fails teaches nothing to other paths, proves nothing after its handler, and may move objects.
 * @run main/othervm -Xbatch -Xmn1m -XX:CompileThreshold=1000 CaughtChecks
 */

import testlib.Report;

public class CaughtChecks {
    static final class Cell {
        int value = 5;
        int[] row = {1, 2, 3};
    }

    static final Cell CELL = new Cell();
    static Object kept;

    // Each of these goes both ways in its profile, so an inlined copy keeps its branch.
    static int weigh(int number) {
        return number == 0 ? 10 : 20;
    }

    static int weigh(Object object) {
        return object == null ? 10 : object instanceof Cell ? 20 : 30;
    }

    static int contradictedRemainder(int divisor, boolean divides) {
        int result = 1;
        if (divisor == 0) {
            if (divides) {
                result = 9 % divisor;
            }
            result += weigh(divisor);
        }
        return result + weigh(divisor + 1);
    }

    static int contradictedCast(Object object, boolean casts) {
        int result = 1;
        if (!(object instanceof Cell)) {
            if (casts) {
                result = ((Cell) object).value;
            }
            result += weigh(object);
        }
        return result + weigh(kept);
    }

    static int contradictedInHandlersRange(Cell cell, boolean reads) {
        int result = 1;
        if (cell == null) {
            try {
                if (reads) {
                    result = cell.value;
                }
            } catch (NullPointerException e) {
                result = 2;
            }
            result += weigh(cell);
        }
        return result + weigh(CELL);
    }

    static int loopAfterCaughtLength(int[] row, int count) {
        int total;
        try {
            total = row.length;
        } catch (NullPointerException e) {
            total = 0;
        }
        for (int i = 0; i < count; i++) {
            total += row.length * i;
        }
        return total;
    }

    static int loopInHandler(Cell cell, int count) {
        try {
            return cell.value;
        } catch (NullPointerException e) {
            int total = 0;
            for (int i = 0; i < count; i++) {
                total += cell.value + i;
            }
            return total;
        }
    }

    static int catchingLoop(Cell young, Object other, int divisor) {
        for (int i = 0; i < 6; i++) {
            try {
                young.value += 12 / (i - divisor) + ((Cell) other).value;
            } catch (ArithmeticException | ClassCastException e) {
                young.value *= 3;
            }
            young.value++;
        }
        return young.value;
    }

    static void loopsAfterCaughtNulls() {
        Report.hot("loop after", i -> i % 8 == 0 ? loopAfterCaughtLength(null, 0) : loopAfterCaughtLength(CELL.row, 4));
        Report.hot("loop in handler", i -> loopInHandler(i % 2 == 0 ? null : CELL, i % 64 / 62));
    }

    public static void main(String[] args) {
        kept = CELL;
        Report.hot("remainder", i -> contradictedRemainder(i & 1, i % 3 == 0));
        Report.hot("cast", i -> contradictedCast((i & 1) == 0 ? CELL : "", i % 3 == 0));
        Report.hot("handled", i -> contradictedInHandlersRange((i & 1) == 0 ? CELL : null, i % 3 == 0));
        for (int round = 0; round < 3; round++) {
            loopsAfterCaughtNulls();
        }
        Report.hot("catching loop", i -> {
            Cell young = new Cell();
            kept = young;
            return catchingLoop(young, i % 5 == 0 ? "" : CELL, i % 7) * 31 + young.value;
        });
    }
}
