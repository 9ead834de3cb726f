import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.File;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;

/**
 * Runs generated programs on davit in several ways, and stops at the first that prints something other than it does on
 * the VM that runs this class. That program stays in the working folder, beside a shrunk copy.
 *
 * <p>Usage: {@code CompareTiers DAVIT FIRST_SEED SEEDS [MINUTES]}
 */
public class CompareTiers {
    /** The options of runs that share a cache, which starts empty. */
    private static final List<List<String>> WAYS = List.of(
            List.of("-Xbatch -XX:CompileThreshold=1000 -Xmn256k", "-Xbatch -XX:CompileThreshold=1000 -Xmn256k"),
            List.of("--no-cache -Xbatch -XX:CompileThreshold=300 -XX:GCStressInterval=211"),
            List.of("--no-cache -Xbatch -XX:CompileThreshold=500 -XX:-UseCompressedOops -XX:GCStressInterval=1009"),
            List.of("--no-cache -Xbatch -XX:+StressCompiler"),
            List.of("--no-cache --Xcomp -Xbatch -XX:CompileThreshold=2000 -Xmn256k"),
            List.of("--no-cache --Xint"),
            List.of("-Xbatch -XX:CompileThreshold=300 -Xmn256k " + Disturber.OPTION, "-Xmn256k " + Disturber.OPTION),
            List.of("", ""));
    /** HotSpot's compilers word some exceptions' messages differently, or drop them. */
    private static final String REFERENCE_OPTIONS = "-Xint -XX:+UseSerialGC";
    private static final String REFERENCE = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    private static final String VECTORS = "--add-modules=jdk.incubator.vector";
    private static final String SUCCESS = "status 0";
    /** i2s, i2c, and i2b or i2s, before bastore, sastore or putfield. */
    private static final String THREE_CASTS = "\\x93\\x92[\\x91\\x93](?=[\\x54\\x56\\xB5])";
    private static final int SHRINKING_MINUTES = 5;
    private static final Path WORK = Path.of("work");

    private static String davit;

    public static void main(String[] args) throws IOException {
        davit = new File(args[0]).getAbsolutePath();
        long first = Long.parseLong(args[1]);
        long end = first + Long.parseLong(args[2]);
        long deadline = args.length > 3 ? minutesFromNow(Long.parseLong(args[3])) : Long.MAX_VALUE;
        long seed = first;
        for (; seed < end && System.currentTimeMillis() < deadline; seed++) {
            check(seed);
        }
        System.out.println((seed - first) + " programs with " + (seed - first) * Programs.METHODS + " methods, and no mismatch");
    }

    private static long minutesFromNow(long minutes) {
        return System.currentTimeMillis() + minutes * 60_000;
    }

    private static void check(long seed) throws IOException {
        Tree program = new Programs(seed).program();
        compile(program.toString()).ifPresent(errors -> {
            throw new IllegalStateException("seed " + seed + " does not compile:\n" + errors);
        });
        List<String> expected = run(REFERENCE, REFERENCE_OPTIONS);
        if (!expected.contains(SUCCESS)) {
            throw new IllegalStateException("seed " + seed + " fails on the JDK's own VM: " + expected);
        }
        for (List<String> way : WAYS) {
            Optional<String> mismatch = mismatch(way, expected);
            if (mismatch.isPresent()) {
                System.out.println("Mismatch with seed " + seed + ": " + mismatch.get());
                keep("seed-" + seed, program.toString());
                String small = new Shrinker(program, source -> fails(source, way), minutesFromNow(SHRINKING_MINUTES)).shrink();
                System.out.println("Shrunk to " + keep("seed-" + seed + "-shrunk", small));
                System.exit(1);
            }
        }
    }

    /** Leaves the source and its classes in a folder of this name. */
    private static Path keep(String folder, String source) throws IOException {
        compile(source);
        delete(Path.of(folder));
        return Files.move(WORK, Path.of(folder)).resolve("Generated.java");
    }

    private static boolean fails(String source, List<String> way) {
        try {
            List<String> expected = compile(source).isEmpty() ? run(REFERENCE, REFERENCE_OPTIONS) : List.of();
            return expected.contains(SUCCESS) && mismatch(way, expected).isPresent();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Optional<String> mismatch(List<String> way, List<String> expected) throws IOException {
        delete(WORK.resolve("cache"));
        for (int i = 0; i < way.size(); i++) {
            List<String> actual = run(davit, way.get(i));
            if (!actual.equals(expected)) {
                actual.removeAll(expected);
                return Optional.of("run " + (i + 1) + " with [" + way.get(i) + "] prints " + actual.subList(0, Math.min(4, actual.size())));
            }
        }
        return Optional.empty();
    }

    /** Gives the errors, if there are any. */
    private static Optional<String> compile(String source) throws IOException {
        delete(WORK);
        StringWriter errors = new StringWriter();
        PrintWriter out = new PrintWriter(errors);
        Path saved = Files.writeString(Files.createDirectories(WORK).resolve("Generated.java"), source);
        int status = ToolProvider.findFirst("javac").orElseThrow().run(out, out, "-g", "-nowarn", "-proc:none", VECTORS, saved.toString());
        if (status != 0) {
            return Optional.of(errors.toString());
        }
        // javac narrows every value that it stores, which other compilers leave to the store.
        Path file = WORK.resolve("Generated.class");
        String withoutCasts = Files.readString(file, ISO_8859_1).replaceAll(THREE_CASTS, "\0\0\0");
        Files.writeString(file, withoutCasts, ISO_8859_1);
        return Optional.empty();
    }

    private static void delete(Path folder) throws IOException {
        try (Stream<Path> paths = Files.exists(folder) ? Files.walk(folder) : Stream.empty()) {
            paths.sorted(Comparator.reverseOrder()).map(Path::toFile).forEach(File::delete);
        }
    }

    /** The lines that it prints, and its exit status. */
    private static List<String> run(String vm, String options) throws IOException {
        List<String> command = new ArrayList<>(List.of("timeout", "--signal=KILL", "120", vm, VECTORS));
        command.addAll(List.of((options + " Generated").strip().split(" ")));
        ProcessBuilder builder = new ProcessBuilder(command).directory(WORK.toFile()).redirectErrorStream(true);
        builder.environment().put("DAVIT_CACHE_DIR", WORK.resolve("cache").toAbsolutePath().toString());
        builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
        Process process = builder.start();
        List<String> lines = new ArrayList<>();
        CompletableFuture<List<String>> complaints = CompletableFuture.completedFuture(List.of());
        for (String line : (Iterable<String>) process.inputReader().lines()::iterator) {
            if (line.startsWith(Disturber.GREETING)) {
                complaints = CompletableFuture.supplyAsync(() -> new Disturber().disturb(line));
            } else {
                lines.add(line);
            }
        }
        lines.addAll(complaints.join());
        lines.add("status " + process.onExit().join().exitValue());
        return lines;
    }
}
