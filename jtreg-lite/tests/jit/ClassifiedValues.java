/*
 * @test
 * @summary Switches on what an inlined method gives, and chains of type tests, meet cases that they have not seen.
 * @run main/othervm -Xbatch ClassifiedValues
 */
import testlib.Report;

public class ClassifiedValues {
    static final Object[] VALUES = {7, 7L, "seven", 7.5, 'x', (short) 9, new int[2], null};

    static int kind(Object value) {
        if (value instanceof Long) return 0;
        if (value instanceof String) return 1;
        if (value instanceof Double) return 2;
        if (value instanceof Integer) return 3;
        if (value instanceof Character) return 4;
        return value == null ? -1 : 40;
    }

    static int byTable(Object value) {
        int kind = kind(value);
        switch (kind) {
            case 0: return ((Long) value).intValue() + kind;
            case 1: return ((String) value).length();
            case 2: return ((Double) value).intValue() * kind;
            case 3: return (Integer) value - kind;
            case 4: return (Character) value;
            default: return kind * 1000;
        }
    }

    static int byChain(Object value) {
        int kind = kind(value);
        return kind == 3 ? 5 : kind == 1 ? kind + 6 : kind < 0 ? 100 / (kind + 1) : kind;
    }

    static int usedAfterMerging(Object value) {
        int kind = kind(value), weight = kind == 2 ? value.hashCode() : 1;
        return weight + kind;
    }

    public static void main(String[] args) {
        for (int kinds : new int[] {1, 2, 5, 7}) {
            long hash = 0;
            for (int i = 0; i < 60_000; i++) {
                Object value = VALUES[i % kinds];
                hash = hash * 31 + byTable(value) + 3 * byChain(value) + 7 * usedAfterMerging(value);
            }
            Report.value(kinds + " kinds", hash);
        }
        Report.value("null", byTable(null) + usedAfterMerging(null));
        Report.message("null in the chain", () -> byChain(null));
    }
}
