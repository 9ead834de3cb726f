import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.spi.ToolProvider;

/**
 * Runs generated programs in each tier, and fails if one prints something other than the interpreter does.
 *
 * <p>Usage: {@code CompareTiers DAVIT FIRST_SEED SEEDS [MINUTES]}. Each program is in a folder named after its seed,
 * which stays if it failed.
 */
public class CompareTiers {
    private static final List<String> TIERS = List.of(
            "-Xbatch -XX:CompileThreshold=300",
            "-Xbatch -XX:CompileThreshold=1500 -XX:TieredStopAtLevel=1 -XX:GCStressInterval=9973",
            "-Xbatch -XX:+StressCompiler",
            "--Xcomp");

    public static void main(String[] args) throws Exception {
        long first = Long.parseLong(args[1]);
        long end = first + Long.parseLong(args[2]);
        long deadline = args.length > 3 ? System.currentTimeMillis() + Long.parseLong(args[3]) * 60_000 : Long.MAX_VALUE;
        int failures = 0;
        long seed = first;
        for (; seed < end && System.currentTimeMillis() < deadline; seed++) {
            failures += agrees(args[0], seed) ? 0 : 1;
        }
        System.out.println((seed - first) + " programs, " + failures + " with a mismatch");
        System.exit(failures == 0 ? 0 : 1);
    }

    private static boolean agrees(String davit, long seed) throws Exception {
        Path folder = Files.createDirectories(Path.of("seed-" + seed));
        Path source = Files.writeString(folder.resolve("Generated.java"), new Programs(seed).source());
        if (ToolProvider.findFirst("javac").orElseThrow().run(System.out, System.out, "-g", "-nowarn", source.toString()) != 0) {
            throw new IllegalStateException(source + " does not compile");
        }
        List<String> expected = run(davit, "--Xint", folder);
        boolean agrees = expected.contains("status 0");
        if (!agrees) {
            System.out.println(folder + ", --Xint: " + expected);
        }
        for (String options : TIERS) {
            List<String> differences = run(davit, options, folder);
            differences.removeAll(expected);
            if (!differences.isEmpty()) {
                System.out.println(folder + ", " + options + ": " + differences.subList(0, Math.min(4, differences.size())));
                agrees = false;
            }
        }
        if (agrees) {
            for (java.io.File file : folder.toFile().listFiles()) {
                Files.delete(file.toPath());
            }
            Files.delete(folder);
        }
        return agrees;
    }

    private static List<String> run(String davit, String options, Path folder) throws Exception {
        List<String> command = new ArrayList<>(List.of("timeout", "--signal=KILL", "120", davit));
        command.addAll(List.of(options.split(" ")));
        command.add("Generated");
        ProcessBuilder builder = new ProcessBuilder(command).directory(folder.toFile()).redirectErrorStream(true);
        // Every program has the same names, so one cache also tests that code for another program is refused.
        builder.environment().put("DAVIT_CACHE_DIR", Path.of("cache").toAbsolutePath().toString());
        Process process = builder.start();
        List<String> lines = new ArrayList<>(new String(process.getInputStream().readAllBytes()).lines().toList());
        lines.add("status " + process.waitFor());
        return lines;
    }
}
