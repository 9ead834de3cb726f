/** One small method for each snapshot. It is compiled against a model of the VM, and never run. */
final class Inputs {
    interface Shape {
        int area();
    }

    static class Cell {
        int value;
        Object item;

        int weight() {
            return value;
        }

        int neverOverridden() {
            return value;
        }
    }

    static volatile int shared;
    static Object kept;

    static native void opaque();

    static boolean isDigit(int c) {
        return c >= '0' && c <= '9';
    }

    static int twice(int x) {
        return 2 * x;
    }

    static int threading(int c) {
        return isDigit(c) ? c - '0' : -1;
    }

    static int simplify(int[] row, int i) {
        row[i] = i + 1;
        return row[i] * (i + 1);
    }

    static int escape(int x) {
        Cell cell = new Cell();
        if (x > 0) {
            cell.value = x;
        }
        return cell.value;
    }

    static int merged(int x) {
        Cell cell;
        if (x > 0) {
            cell = new Cell();
            cell.value = x;
        } else {
            cell = new Cell();
        }
        return cell.value;
    }

    static int selects(int x, int y) {
        return x < y ? x + 1 : y * 3;
    }

    static long series(int count) {
        long total = 0;
        for (int i = 0; i < count; i++) {
            total += i;
        }
        return total;
    }

    static int hoisting(Cell cell, long count) {
        int total = 0;
        for (long rest = count; rest != 0; rest >>>= 1) {
            total += cell.value * 3;
        }
        return total;
    }

    static int sum(int[] row, int count) {
        int total = 0;
        for (int i = 0; i < count; i++) {
            total += row[i];
        }
        return total;
    }

    static int unrolling(int hash) {
        for (int i = 0; i < 1000; i++) {
            hash = hash * 31 + i;
        }
        return hash;
    }

    static void locks(Cell cell) {
        synchronized (cell) {
            kept = cell;
        }
        synchronized (cell) {
            kept = null;
        }
    }

    static Cell sinking() {
        Cell cell = new Cell();
        cell.item = new int[1];
        return cell;
    }

    static int prologue(int x) {
        return x + 1;
    }

    static int invalidation() {
        int sum = twice(shared) + twice(shared);
        opaque();
        return twice(sum);
    }

    static int assumption(Cell cell) {
        int first = cell.neverOverridden();
        opaque();
        return first + ((Cell) kept).neverOverridden();
    }

    static int guards(int[] row) {
        try {
            return row[0] + row[1];
        } catch (RuntimeException e) {
            return -1;
        }
    }

    static int deferral(int[] row, int x) {
        int fallback = x + 7;
        try {
            return row[x];
        } catch (RuntimeException e) {
            return fallback;
        }
    }

    static Class<?> anchors(Cell cell) {
        cell.weight();
        return cell.getClass();
    }

    static Object allocation() {
        return new Cell();
    }

    static Object arrayAllocation(int length) {
        return new long[length];
    }

    static synchronized void locking() {
        kept = null;
    }

    static int identityHash(Object object) {
        return System.identityHashCode(object);
    }

    static Object barriers(Cell cell, Object item) {
        Object old = cell.item;
        cell.item = item;
        return old;
    }

    static void staticCall() {
        staticCall();
    }

    static void nativeCall() {
        opaque();
    }

    static int virtualCall(Cell cell) {
        return cell.weight();
    }

    static int interfaceCall(Shape shape) {
        return shape.area();
    }
}
