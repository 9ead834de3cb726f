/*
 * @test
 * @summary A check that fails teaches nothing to other paths, proves nothing after its handler, and may move objects.
 * @run main/othervm -Xbatch -Xmn1m CaughtChecks
 */

import testlib.Report;

public class CaughtChecks {
    static final class Cell {
        int value = 5;
        int[] row = {1, 2, 3};
    }

    static final Cell CELL = new Cell();
    static Object kept;

    static int contradictedRemainder(int divisor, boolean divides) {
        int result = 1;
        if (divisor == 0) {
            if (divides) {
                result = 9 % divisor;
            }
            result += divisor == 0 ? 10 : 20;
        }
        return result;
    }

    static int contradictedCast(Object object, boolean casts) {
        int result = 1;
        if (!(object instanceof Cell)) {
            if (casts) {
                result = ((Cell) object).value;
            }
            result += object instanceof Cell ? 10 : 20;
        }
        return result;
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
            result += cell == null ? 10 : 20;
        }
        return result;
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

    public static void main(String[] args) {
        Report.hot("remainder", i -> contradictedRemainder(i & 1, i % 3 == 0));
        Report.hot("cast", i -> contradictedCast((i & 1) == 0 ? CELL : "", i % 3 == 0));
        Report.hot("handled", i -> contradictedInHandlersRange((i & 1) == 0 ? CELL : null, i % 3 == 0));
        Report.hot("loop after", i -> i % 8 == 0 ? loopAfterCaughtLength(null, 0) : loopAfterCaughtLength(CELL.row, 4));
        Report.hot("loop in handler", i -> loopInHandler(i % 2 == 0 ? null : CELL, i % 64 / 62));
        Report.hot("catching loop", i -> {
            Cell young = new Cell();
            kept = young;
            return catchingLoop(young, i % 5 == 0 ? "" : CELL, i % 7) * 31 + young.value;
        });
    }
}
