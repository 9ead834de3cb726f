/**
 * A random Java program that ends, and whose output the language defines. Its methods are called often enough to be
 * compiled, and take some paths only late, so that speculation fails.
 */
class Programs extends Expressions {
    static final int CALLS = 400;
    private static final int HELPERS = 8;
    private static final int METHODS = 30;

    private static final String FRAME = """
            import java.util.*;
            import java.util.function.*;

            public class Generated {
                interface Shape { int area(int scale); }
                static class Point implements Shape {
                    int x; long y; double z; byte b; Point next;
                    Point(int x) { this.x = x; y = x * 3L; }
                    public int area(int scale) { return x * scale; }
                    Point moved(int by) { Point moved = new Point(x + by); moved.next = this; return moved; }
                    synchronized void bump(int by) { x += by; }
                }
                static class Corner extends Point {
                    Corner(int x) { super(x ^ 5); }
                    @Override public int area(int scale) { return b++ + scale; }
                }
                static int si; static long sl; static volatile int vi; static Point shared;
                static int[] ints, others; static long[] la; static byte[] ba; static char[] ca; static short[] ha;
                static double[] da; static float[] fa; static int[][] grid; static Object[] oa;
                static final Shape[] shapes = {x -> x + 1, x -> x * x, new Shape() { public int area(int x) { return -x; } }, x -> 7};
                static final Object[] ARGUMENTS = {"text", 1000, null, new int[1], 7L};

                static IntUnaryOperator adder(int amount) { return x -> x + amount; }

                static long describe(Throwable thrown) {
                    long line = Arrays.stream(thrown.getStackTrace()).limit(1).mapToInt(StackTraceElement::getLineNumber).sum();
                    return thrown.getClass().getName().hashCode() * 31L + Objects.hashCode(thrown.getMessage()) + Math.max(line, 0);
                }

                interface Method { int run(int n, int i, long l, double d, Point p, Object o); }

                static void check(String name, Method method) {
                    Random random = new Random(1);
                    ints = random.ints(65).toArray(); others = random.ints(65, -9, 70).toArray(); la = random.longs(65).toArray();
                    da = random.doubles(65).toArray(); ba = new byte[65]; random.nextBytes(ba); ca = new char[65]; ha = new short[65];
                    fa = new float[65]; grid = new int[][] {ints, others, new int[65], new int[66]}; oa = new Object[4];
                    shared = new Point(1); si = vi = 0; sl = 0;
                    long sum = 0;
                    for (int n = 0; n < %d; n++) {
                        Point point = n > 300 && n %% 7 == 0 ? new Corner(n) : new Point(n);
                        Object object = n < 250 ? point : ARGUMENTS[n %% ARGUMENTS.length];
                        int i = n %% 3 == 0 ? random.nextInt() : random.nextInt(64);
                        try {
                            sum = sum * 31 + method.run(n, i, random.nextLong() >> n, random.nextGaussian() * n, point, object);
                        } catch (RuntimeException e) {
                            sum = sum * 31 + (n %% 16 == 0 ? describe(e) : 1);
                        }
                        sum += point.x + point.y + point.b + si + sl + vi + shared.x + (Thread.holdsLock(point) ? 1 : 0);
                        if (n %% 20 == 19) {
                            sum += Arrays.deepHashCode(new Object[] {grid, la, ba, ca, ha, da, fa});
                        }
                    }
                    System.out.println(name + " " + sum);
                }
            """.formatted(CALLS);

    private static final String SIMPLE = """
            i0 = #int; ;; i1 = #int; ;; i2 #op= #int; ;; i0 += #small; ;; l0 = #long; ;; l1 #op= #long; ;; d0 = #double; ;; f0 = #float;
            ;; ia[#index] = #int; ;; ib[#index] #op= #int; ;; la[#index] = #long; ;; ba[#index] = (byte) #int; ;; ca[#index] += #int;
            ;; ha[#index] = (short) #int; ;; da[#index] = #double; ;; fa[#index] = #float; ;; grid[#int & 3][#index] = #int;
            ;; p.x = #int; ;; q.x += #int; ;; q.y = #long; ;; p.z = #double; ;; q.b += #int; ;; q.next = #point; ;; q = #point; ;; si = #int;
            ;; sl += #long; ;; o = #object; ;; oa[#int & 3] = #object; ;; s = #string; ;; #point.bump(#int); ;; if (#bool && q != null) shared = q;
            ;; if (#bool) ib = ia; ;; if (n > #late) ib = new int[#small & 63]; ;; ib = ia.clone(); ;; if (n > #late) return #int;
            ;; if ((n & 31) == 3 && #bool) throw new IllegalStateException(); ;; if (n == #late) q = null;
            ;; System.arraycopy(ia, #int & 31, ib, #int & 31, #int & 31); ;; Arrays.fill(ba, #int & 15, 16 + (#int & 31), (byte) #int);
            ;; { Integer box = (int) #int; if (#bool) box = box + 1; i1 += box; } ;; { Point t = new Point(#int); if (#bool) t.x++; i2 += t.x + t.y; }""";

    private static final String VECTOR = """
            ia[@] = ib[@] #op ia[@]; ;; ia[@] += ib[@] * i1; ;; i2 += ia[@]; ;; i2 ^= ib[@] #shift #small; ;; l1 += ia[@]; ;; l1 += la[@];
            ;; ia[@ + 1] = ib[@] + #small; ;; ib[@] = ia[@ + 1] #op i0; ;; da[@] = da[@] #real d0; ;; d0 += da[@]; ;; fa[@] = fa[@] * f0 + 1f;
            ;; ba[@] = (byte) (ba[@] #op #small); ;; ba[@] = (byte) (ba[@] #shift #small); ;; ha[@] += ca[@]; ;; la[@] = la[@] #op l0;
            ;; ia[@] = @; ;; ia[@] = i1; ;; i2 = Math.max(i2, ia[@]); ;; ca[@] = (char) ba[@]; ;; i2 = i2 * 31 + ba[@]; ;; ia[@] = ia[@] #shift i0;""";

    private int names;

    Programs(long seed) {
        super(seed);
    }

    String source() {
        StringBuilder source = new StringBuilder(FRAME);
        StringBuilder main = new StringBuilder();
        for (helpers = 0; helpers < HELPERS; helpers++) {
            source.append(method("helper" + helpers, 1 + random.nextInt(2), random.nextInt(2)));
        }
        for (int i = 0; i < METHODS; i++) {
            source.append(method("method" + i, 1 + random.nextInt(6), 3));
            main.append("check(\"method%d\", Generated::method%d);\n".formatted(i, i));
        }
        return source + "public static void main(String[] args) {\n" + main + "}\n}\n";
    }

    private String method(String name, int statements, int depth) {
        daring = Integer.parseInt(pick("0 ;; 0 ;; 2 ;; 8"));
        return """
                static %s int %s(int n, int i0, long l0, double d0, Point p, Object o) {
                int i1 = n, i2 = 1; long l1 = 5; float f0 = n; int[] ia = ints, ib = others; Point q = new Point(i0); String s = "seed";
                %s return i0 + 3 * i1 + 5 * i2 + Long.hashCode(l0 ^ l1 * 7) + Double.hashCode(d0) + Float.hashCode(f0) + s.length() %s;
                }
                """.formatted(pick(" ;; ;; ;; synchronized"), name, block(statements, depth), pick(" ;; + q.x ;; + (int) q.y + q.b"));
    }

    private String block(int statements, int depth) {
        StringBuilder block = new StringBuilder();
        for (int i = 0; i < statements; i++) {
            block.append(depth <= 0 || random.nextBoolean() ? simple() : compound(depth - 1)).append('\n');
        }
        return block.toString();
    }

    private String simple() {
        boolean leavesLoop = !counters.isEmpty() && random.nextInt(8) == 0;
        return fill(leavesLoop ? "if (#bool) break; ;; if (#bool) continue;" : SIMPLE, 2 + random.nextInt(3));
    }

    private String compound(int depth) {
        int kind = random.nextInt(counters.size() < 2 ? 10 : 5);
        if (kind >= 5) {
            return loop(depth, kind >= 8);
        }
        String name = "e" + names++;
        String form = fill("""
                if (#bool) { $ } ;; if (#bool) { $ } else { $ } ;; synchronized (#point) { $ } ;; try { $ } finally { $ }
                ;; try { $ } catch (RuntimeException @) { i1 += @.getClass().getName().length(); $ }
                ;; try { $ } catch (ArithmeticException | IndexOutOfBoundsException @) { l1 += n % 16 == 0 ? describe(@) : 2; }
                ;; switch (#int & 7) { case 0: $ case 1: $ break; case 3: case 4: $ break; default: $ }
                ;; switch ((int) #int) { case -1: $ break; case 64: $ break; case Integer.MAX_VALUE: $ }""", 3).replace("@", name);
        String[] parts = form.split("\\$", -1);
        StringBuilder statement = new StringBuilder(parts[0]);
        for (int i = 1; i < parts.length; i++) {
            statement.append('\n').append(block(1 + random.nextInt(2), depth)).append(parts[i]);
        }
        return statement.toString();
    }

    private String loop(int depth, boolean overArrays) {
        String counter = "k" + names++;
        String header = fill(!counters.isEmpty() ? "for (int @ = 0; @ < 3; @++) ;; for (int @ = #counter & 7; @ > 0; @ -= 2)" : """
                for (int @ = 0; @ < 64; @++) ;; for (int @ = 0; @ < ia.length - 1; @++) ;; for (int @ = 0, @end = #int & 63; @ < @end; @++)
                ;; for (int @ = #int & 15; @ <= 40; @ += 3) ;; for (int @ = 63; @ >= 0; @--) ;; for (int @ = 60; @ > (n & 31); @ -= 4)
                ;; for (int @ = 0; @ < n / 5; @++) ;; for (int @ = 1 - n / 350 * 2; @ != 20; @++) ;; for (int @ = 1; @ < 64; @ *= 2)
                ;; for (int @ = Integer.MAX_VALUE - 9 - (n & 3); @ > 0; @ += 2) ;; for (int @ = Integer.MAX_VALUE - 6; @ < Integer.MAX_VALUE; @++)""", 2);
        counters.add(counter);
        // Helpers may loop themselves, so calling them from a loop would multiply the time.
        int callable = helpers;
        helpers = counters.size() > 1 ? 0 : Math.min(helpers, 2);
        String body = overArrays ? fill(VECTOR, 1) + (random.nextBoolean() ? "" : fill(VECTOR, 1)) : block(1 + random.nextInt(3), depth);
        helpers = callable;
        counters.remove(counter);
        return (header + " {\n" + body + "\n}").replace("@", counter);
    }
}
