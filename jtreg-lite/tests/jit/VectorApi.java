/*
 * @test
 * @summary Compiled Vector API operations give what their Java code gives, for each lane type and size, over merges and exits.
 * @run main/othervm --add-modules jdk.incubator.vector -Xbatch -XX:CompileThreshold=200 VectorApi
 */
import java.io.ByteArrayOutputStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.spi.ToolProvider;

/** A species must be a constant to be compiled well, so this writes a class for each. */
public class VectorApi {
    static final String ANY = """
            a.add(b) ;; a.sub(b, m) ;; a.mul(b) ;; a.min(b).max(($e) 3) ;; a.neg().abs() ;; a.blend(b, m) ;; a.addIndex(S.length() > 32 ? 1 : 2)
            ;; a.blend(b, a.compare(LE, b).and(a.compare(GE, ($e) 0)).or(a.eq(b).not().andNot(m))) ;; a.blend(b, a.compare(GT, b, m))
            ;; a.withLane(S.length() - 1, b.lane(0)) ;; a.broadcast(b.reduceLanes(MAX)).add(a.reduceLanes(MIN, m))
            ;; a.broadcast(m.trueCount() + m.firstTrue() - m.lastTrue() + (m.anyTrue() ? 1 : 0) + (m.allTrue() ? 2 : 0) + m.toLong() % 9)
            ;; a.blend(b, VectorMask.fromLong(S, n * 0x9E3779B97F4A7C15L)) ;; a.blend(b, S.indexInRange(n % 70, 66))
            ;; a.rearrange(SHUFFLE) ;; a.slice(1, b) ;; $VVector.fromArray(S, DATA, n, m)
            ;; a.convertShape(VectorOperators.Conversion.ofCast($e.class, short.class), ShortVector.SPECIES_256, 0)
            ;; a.castShape(LongVector.SPECIES_512, 0) ;; a.castShape(FloatVector.SPECIES_128, 0) ;; a.castShape(DoubleVector.SPECIES_256, 0)
            ;; a.castShape(ByteVector.SPECIES_64, 0) ;; a.reinterpretShape(IntVector.SPECIES_256, 0)
            ;; n % 3 == 0 ? a.add(b) : n % 3 == 1 ? b : n > 150 ? ZERO : a.neg() ;; total(a, b, n) ;; guarded(a, m, n)""";
    static final String INTEGRAL = """
             ;; a.and(b).or(($e) 1).lanewise(XOR, b.not()) ;; a.lanewise(LSHL, ($e) n).add(b.lanewise(ASHR, 3)).add(b.lanewise(LSHR, ($e) n))
            ;; a.lanewise(LSHR, b).add(a.lanewise(LSHL, b)).add(a.lanewise(ASHR, b)) ;; a.lanewise(ROL, ($e) n).add(a.lanewise(ROR, b))
            ;; a.div(b.or(($e) 1)) ;; a.broadcast(a.reduceLanes(ADD)).add(b.reduceLanes(XOR, m)).add(b.reduceLanes(MUL))
            ;; b.and(($e) (S.length() - 1)).selectFrom(a)""";
    static final String REAL = " ;; a.div(b).sqrt() ;; a.fma(b, a) ;; a.max(($e) 0).add(b.min(($e) -0.0)) ;; a.max(($e) -0.0).mul(b.min(($e) 0))";
    static final String CLASS = """
            import static jdk.incubator.vector.VectorOperators.*;
            import java.util.Arrays;
            import jdk.incubator.vector.*;

            public class $Name implements Runnable {
                static final VectorSpecies<$B> S = $VVector.SPECIES_$Size;
                static final $VVector ZERO = $VVector.zero(S);
                static final VectorShuffle<$B> SHUFFLE = VectorShuffle.fromOp(S, i -> (i * 5 + 3) % S.length());
                static final double[] EDGES = {0, -0.0, 1, -1, 127, -128, 32767, 1e10, -1e30, Double.NaN, Double.POSITIVE_INFINITY};
                static final $e[] DATA = new $e[400];
                static final boolean[] FLAGS = new boolean[400];

                static $VVector total($VVector a, $VVector b, int n) {
                    $VVector sum = ZERO, previous = a;
                    for (int i = 0; i < 4; i++) {
                        $VVector next = n == 190 + i ? b : $VVector.fromArray(S, DATA, n + i);
                        sum = sum.add(next).sub(previous);
                        previous = next;
                    }
                    return sum;
                }

                static $VVector guarded($VVector a, VectorMask<$B> m, int n) {
                    $VVector last = null;
                    try {
                        for (int i = 0; i < 3; i++) last = $VVector.fromArray(S, DATA, n > 180 ? 200 * i : i).blend(a, m = m.not());
                    } catch (IndexOutOfBoundsException e) {
                        last = last.neg().blend(a, m);
                    }
                    return last;
                }

                $Methods

                public void run() {
                    java.util.Random random = new java.util.Random(3);
                    for (int i = 0; i < DATA.length; i++) {
                        DATA[i] = i % 4 == 0 ? ($e) EDGES[random.nextInt(EDGES.length)] : ($e) (random.nextLong() >> random.nextInt(64));
                        FLAGS[i] = i < 70 || (i > 140 && random.nextBoolean());
                    }
                    $Checks
                }

                static void check(int index, java.util.function.IntFunction<Vector<?>> method) {
                    long hash = 0;
                    for (int n = 0; n < 200; n++) hash = hash * 131 + Arrays.deepHashCode(new Object[] {method.apply(n).toArray()});
                    System.out.println("$Name " + index + ": " + hash);
                }
            }""";
    static final String METHOD = """
            static Vector<?> method%d(int n) {
                $VVector a = $VVector.fromArray(S, DATA, n), b = $VVector.fromArray(S, DATA, n * 7 %% 300);
                VectorMask<$B> m = VectorMask.fromArray(S, FLAGS, n);
                return %s;
            }
            """;

    public static void main(String[] args) throws Exception {
        Path folder = Files.createTempDirectory(Path.of("."), "vectors");
        List<String> species = List.of("Byte 64", "Byte 512", "Short 256", "Int 128", "Long 256", "Float 256", "Double 512");
        for (String one : args.length > 0 ? List.of(args) : species) {
            String type = one.split(" ")[0], name = one.replace(" ", "");
            String[] forms = (ANY + (type.equals("Float") || type.equals("Double") ? REAL : INTEGRAL)).split(";;");
            StringBuilder methods = new StringBuilder(), checks = new StringBuilder();
            for (int i = 0; i < forms.length; i++) {
                methods.append(METHOD.formatted(i, forms[i].strip()));
                checks.append("check(%d, $Name::method%d);\n".formatted(i, i));
            }
            String source = CLASS.replace("$Methods", methods).replace("$Checks", checks).replace("$Name", name).replace("$V", type)
                    .replace("$B", type.replace("Int", "Integer")).replace("$e", type.toLowerCase()).replace("$Size", one.split(" ")[1]);
            Path file = Files.writeString(folder.resolve(name + ".java"), source);
            java.io.PrintStream errors = new java.io.PrintStream(new ByteArrayOutputStream());
            if (ToolProvider.findFirst("javac").orElseThrow().run(System.out, errors, "--add-modules", "jdk.incubator.vector", file.toString()) != 0) {
                throw new AssertionError(file);
            }
            try (URLClassLoader loader = new URLClassLoader(new URL[] {folder.toUri().toURL()})) {
                ((Runnable) loader.loadClass(name).getConstructor().newInstance()).run();
            }
        }
    }
}
