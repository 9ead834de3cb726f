/*
 * @test
 * @summary Emptying sparse blocks changes nothing where arrays lay that were written, and then died, during the cycle.
 * @run main/othervm -Xmx200m -Xmn1m SparseBlocks 60
 * @run main/othervm -Xmx200m -Xmn4m -XX:+UnlockDiagnosticVMOptions -XX:+VerifyAfterGC SparseBlocks 3
 */
import java.util.Random;

public class SparseBlocks {
    static final class Cell { long a = 1, b = 2; }

    static Object garbage;

    /** Each looks like a reference into the heap's first blocks. */
    static int value(int index, int salt) {
        return 0x1000_0000 + (index * 40503 + salt * 7919 & (1 << 22) - 1);
    }

    static int[] filled(int salt) {
        int[] ints = new int[280];
        ints[0] = salt;
        for (int i = 1; i < ints.length; i++) ints[i] = value(i, salt);
        return ints;
    }

    public static void main(String[] args) {
        Random random = new Random(1);
        Cell[] cells = new Cell[20_000], neighbours = new Cell[3000];
        int[][] ints = new int[neighbours.length][];
        Object[][] arrays = new Object[neighbours.length][];
        int changed = 0;
        for (int round = Integer.parseInt(args[0]); round > 0; round--) {
            Cell[] many = new Cell[300_000];
            for (int i = 0; i < many.length; i++) many[i] = new Cell();
            for (int i = 0; i < 3000; i++) garbage = new byte[1000];
            for (int i = 0; i < cells.length; i++) cells[i] = many[i * 15];
            many = null;
            for (int step = 0; step < 4 * arrays.length; step++) {
                int i = step % arrays.length;
                // The first and last cards reach beyond the array.
                for (int j = 0; arrays[i] != null && j < 100; j++) arrays[i][j] = arrays[i][299 - j] = cells[random.nextInt(cells.length)];
                arrays[i] = new Object[300];
                arrays[i][150] = neighbours[i] = new Cell();
                for (int j = 1; ints[i] != null && j < ints[i].length; j++) changed += ints[i][j] == value(j, ints[i][0]) ? 0 : 1;
                ints[i] = filled(random.nextInt());
            }
        }
        System.out.println("changed: " + changed);
    }
}
