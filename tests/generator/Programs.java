import java.util.ArrayList;
import java.util.List;

/**
 * A random Java program that ends, and whose output the language defines: a line for each method. Its methods are called
 * often enough to reach every tier. Many get zeroes, nulls, aliases and other classes only late, so speculation fails.
 */
class Programs extends Lanes {
    static final int METHODS = 40;
    static final int HELPERS_WITHOUT_LOOPS = 5;
    private static final int HELPERS = 7;
    private static final String PARAMETERS = "int n, int i0, int z, long l0, double d0, Point p, Point r, Object o, int[] ic";

    /** What every program shares. It is in the same file, so that a failure is one file. */
    private static final String FRAME = """
            import java.lang.invoke.*;
            import java.nio.*;
            import java.util.*;
            import java.util.function.*;
            import jdk.incubator.vector.*;

            class Frame {
                interface Shape { int area(int scale); }
                static class Point implements Shape {
                    int x; long y; double z; byte b; short h; Point next;
                    Point(int x) { this.x = x; y = x * 3L; }
                    public int area(int scale) { return x * scale; }
                    Point moved(int by) { Point moved = new Point(x + by); moved.next = this; return moved; }
                    synchronized void bump(int by) { x += by; }
                }
                static class Corner extends Point {
                    int depth = 9;
                    Corner(int x) { super(x ^ 5); }
                    @Override public int area(int scale) { return b++ + scale; }
                }
                record Pair(int first, long second) {}

                static int si; static long sl; static volatile int vi; static Point shared;
                static int[] ints, others; static long[] la; static byte[] ba; static char[] ca; static short[] ha; static boolean[] za;
                static double[] da; static float[] fa; static int[][] grid; static Object[] oa, wide; static Point[] pa;
                static ByteBuffer heapView, direct;
                static final VectorSpecies<Integer> S = IntVector.SPECIES_256;
                static final IntVector STEPS = IntVector.zero(S).addIndex(3);
                static final Shape[] shapes = {x -> x + 1, x -> x * x, new Shape() { public int area(int x) { return -x; } }, x -> 7};
                static final Object[] OBJECTS = {"text", 1000, null, new int[1], 7L, new Point[0], new String[0]};
                static final int[] INTS = {Integer.MIN_VALUE, Integer.MAX_VALUE, -1, 0, 255, -128, 65535};
                static final double[] DOUBLES = {Double.NaN, -0.0, 0.0, 1.0, Double.POSITIVE_INFINITY, -1e19};
                static final RuntimeException FAILURE = new UnsupportedOperationException();
                static final VarHandle X = field("x", int.class), Y = field("y", long.class), NEXT = field("next", Point.class);
                static final VarHandle ELEMENT = MethodHandles.arrayElementVarHandle(int[].class);
                static final VarHandle VIEW = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);

                static VarHandle field(String name, Class<?> type) {
                    try {
                        return MethodHandles.lookup().findVarHandle(Point.class, name, type);
                    } catch (ReflectiveOperationException e) {
                        throw new AssertionError(e);
                    }
                }

                static IntUnaryOperator adder(int amount) { return x -> x + amount; }
                static int sign(int x) { return x == 0 ? 0 : x < 0 ? -1 : 1; }
                static int size(Point point) { return point == null ? 0 : 1 + point.b; }
                static boolean isSmall(int x) { return x >= 0 && x < 40; }
                static boolean isSet(Point point, int x) { return point != null && (x > 0 || point.b != 0); }
                static int triangle(int x) { return x == 0 ? 0 : x + triangle(x - 1); }
                static int fussy(int x) { if (x <= 0) throw FAILURE; return x - 1; }

                /** Gives an instance of a class that has had none, which breaks what compiled code assumes of its superclass. */
                @SuppressWarnings("unchecked")
                static <T> T evolve(T old, boolean isTime) {
                    try {
                        if (!isTime || old.getClass().getName().endsWith("Late")) return old;
                        return (T) Class.forName(old.getClass().getName() + "Late").getDeclaredConstructor().newInstance();
                    } catch (ReflectiveOperationException e) {
                        throw new AssertionError(e);
                    }
                }

                static Point find(int x) { return x < 0 ? null : (x & 1) == 0 ? new Point(x) : new Point(-x); }
                static int[] ordered(int a, int b) { return a == b ? null : a < b ? new int[] {a, b} : new int[] {b, a}; }

                static long describe(Throwable thrown) {
                    long description = thrown.getClass().getName().hashCode() * 31L + Objects.hashCode(thrown.getMessage());
                    for (StackTraceElement frame : thrown.getStackTrace()) {
                        description += frame.getClassName().equals("Generated") ? frame.getLineNumber() : 0;
                    }
                    return description;
                }

                static final Object[] ASSORTED = {7, "seven", 7L, 'x', new int[1], 7.5, null};

                static int kind(Object value) {
                    if (value instanceof Double) return 0;
                    if (value instanceof Character) return 1;
                    if (value instanceof Long) return 2;
                    if (value instanceof Integer) return 3;
                    if (value instanceof String) return 4;
                    return value == null ? -1 : 9;
                }

                static long contents(Object object, int depth) {
                    return object instanceof Point point ? point.x + point.y + point.b + point.h + Double.hashCode(point.z)
                            + (depth > 0 ? 3 * contents(point.next, depth - 1) : 0) : object == null ? 0 : 1;
                }

                static long heap() {
                    long sum = Arrays.deepHashCode(new Object[] {grid, la, ba, ca, ha, za, da, fa, direct});
                    for (int i = 0; i < 4; i++) sum = sum * 31 + contents(oa[i], 1) + 5 * contents(pa[i], 1);
                    for (Object element : wide) sum = sum * 3 + contents(element, 0);
                    return sum;
                }

                interface Method { int run(PARAMETERS); }

                static void check(String name, Method method, int calls, int firstEdge) {
                    Random random = new Random(1);
                    ints = random.ints(65).toArray(); others = random.ints(65, -9, 70).toArray(); la = random.longs(65).toArray();
                    da = random.doubles(65).toArray(); ba = new byte[65]; random.nextBytes(ba); ca = new char[65]; ha = new short[65];
                    for (int i = 0; i < 65; i++) { ca[i] = (char) ints[i]; ha[i] = (short) la[i]; }
                    fa = new float[65]; za = new boolean[65]; grid = new int[][] {ints, others, new int[65], new int[66]}; oa = new Object[4]; wide = new Object[300];
                    shared = new Point(1); pa = new Point[] {shared, new Point(2), new Point(3), new Point(4)}; si = vi = 0; sl = 0;
                    heapView = ByteBuffer.wrap(ba).order(ByteOrder.LITTLE_ENDIAN); direct = ByteBuffer.allocateDirect(140);
                    long sum = 0;
                    for (int n = 0; n < calls; n++) sum = sum * 31 + call(method, n, random, n >= firstEdge) + (n % 16 == 15 ? heap() : 0);
                    System.out.println(name + " " + sum);
                }

                static long call(Method method, int n, Random random, boolean hasEdges) {
                    // Each input is unusual when its own two bits are clear.
                    int usual = hasEdges ? random.nextInt() : -1;
                    int i = (usual & 3) == 0 ? INTS[n % INTS.length] : n % 3 == 0 ? random.nextInt() : random.nextInt(64);
                    int z = (usual & 4) == 0 ? n % 5 == 0 ? 3 : n % 5 == 1 ? -1 : n % 5 == 2 ? -2 : 0 : 1;
                    double d = (usual & 3 << 4) == 0 ? DOUBLES[n % DOUBLES.length] : (random.nextDouble() - 0.5) * n;
                    // An old array with cards, which is written to and then dies, as the collector's cycles go on.
                    wide[n % 300] = wide[n * 7 % 300] == null ? shared : wide[n * 7 % 300];
                    if (n % 200 == 0) wide = wide.clone();
                    Point p = (usual & 3 << 6) == 0 ? n % 2 == 0 ? new Corner(n) : shared : new Point(n);
                    Point r = (usual & 3 << 8) == 0 ? null : (usual & 3 << 10) == 0 ? p : new Point(-n);
                    Object o = (usual & 3 << 12) == 0 ? OBJECTS[n % OBJECTS.length] : p;
                    int[] ic = (usual & 3 << 14) == 0 ? n % 3 == 0 ? null : new int[n % 7] : n % 2 == 0 ? ints : others;
                    long result;
                    try {
                        result = method.run(n, i, z, random.nextLong() >> n, d, p, r, o, ic);
                    } catch (RuntimeException e) {
                        result = n % 16 == 0 ? describe(e) : e.getClass().getName().length();
                    }
                    return result + contents(p, 1) + 3 * contents(shared, 1) + si + sl + vi + (Thread.holdsLock(p) ? 1 : 0);
                }
            }

            public class Generated extends Frame {
            """.replace("PARAMETERS", PARAMETERS);

    Programs(long seed) {
        super(seed);
    }

    /** Its children are the helpers, and then the methods. Each of those brings the code that calls it. */
    Tree program() {
        List<Tree> members = new ArrayList<>();
        for (helpers = 0; helpers < HELPERS; helpers++) {
            begin(helpers >= HELPERS_WITHOUT_LOOPS);
            members.add(method("helper" + helpers, 1, random.nextInt(2), ""));
        }
        for (int i = 0; i < METHODS; i++) {
            begin(chance(60));
            int firstEdge = chance(50) ? 0 : calls * 2 / 3;
            String check = "static { CHECKS.add(() -> check(\"method%d\", Generated::method%d, %d, %d)); }\n".formatted(i, i, calls, firstEdge);
            members.add(method("method" + i, 1 + random.nextInt(4), 1 + random.nextInt(3), check));
        }
        String start = FRAME + "static final List<Runnable> CHECKS = new ArrayList<>();\n";
        String end = "public static void main(String[] args) { CHECKS.forEach(Runnable::run); }\n}\n";
        return new Tree("program", List.of(start, end), List.of(Tree.sequence("members", members)));
    }

    private void begin(boolean mayLoop) {
        loops = mayLoop;
        calls = mayLoop ? 900 : 4800;
        daring = Integer.parseInt(pickAny("0 ;; 0 ;; 3 ;; 10"));
        narrowTo(Double.parseDouble(pickAny("0.1 ;; 0.2 ;; 0.4 ;; 1")));
        earlier.clear();
    }

    private Tree method(String name, int statements, int depth, String check) {
        plant = name + "Plant";
        String hierarchy = """

                static class @Kind { int growth = 2; int grow(int x) { return x + growth; } }
                static final class @KindLate extends @Kind { long age; int grow(int x) { return x * 5 + (int) age++; } }
                static @Kind @ = new @Kind();""".replace("@", plant);
        String start = hierarchy + """

                static %s int %s(%s) {
                int i1 = n, i2 = 1; long l1 = 5; float f0 = n; int[] ia = ints, ib = %s; Point q = %s; String s = "seed";
                """.formatted(pickAny(" ;; ;; ;; ;; ;; synchronized"), name, PARAMETERS,
                pickAny("others ;; others ;; z == 0 ? ints : others"), pickAny("new Point(i0) ;; new Point(i0) ;; shared"));
        String end = "return i0 + 3 * i1 + 5 * i2 + (int) ((l0 ^ l1 * 7) * 0x9E3779B97F4A7C15L >> 32) %s %s;\n}\n".formatted(
                pickAny(" ;; + Double.hashCode(d0) + Float.hashCode(f0) + s.length()"), pickAny(" ;; + q.x ;; + (int) q.y + q.b + q.h"));
        return new Tree("member", List.of(start, end + check), List.of(block(statements, depth)));
    }
}
