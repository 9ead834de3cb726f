/** The last instruction before each method's return meets a null. */
class Nulls {
    static Nulls[][] grid;
    Nulls next;

    int parameter(long first, String second) { return second.length(); }
    int reassigned(int[] values) { values = null; return values.length; }
    Object path(int row) { return grid[row][2].next.next; }
    Object longPath() { return next.next.next.next.next.next.next; }
    Object result() { return ((StringBuilder) path(0)).append((StringBuffer) null); }
    byte either(boolean first, byte[] a, byte[] b) { return (first ? a : b)[0]; }
    Object explicit() { return new NullPointerException(); }
}
