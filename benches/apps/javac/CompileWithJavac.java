import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.spi.ToolProvider;
import harness.Folders;

public final class CompileWithJavac {
    public static void main(String[] args) throws IOException {
        Path classes = Files.createTempDirectory(Path.of("."), "classes");
        // The sources come from JDK modules, whose installed copies must be out of sight.
        List<String> options = new ArrayList<>(List.of("--limit-modules", "java.base,java.logging"));
        options.addAll(List.of("--add-exports", "java.base/jdk.internal.reflect=ALL-UNNAMED"));
        options.addAll(List.of("-g", "-nowarn", "-proc:none", "-encoding", "UTF-8"));
        options.addAll(List.of("-cp", classes.toString(), "-d", classes.toString()));
        for (Path source : Folders.files(Path.of(args[0]), ".java")) {
            options.add(source.toString());
        }
        ToolProvider javac = ToolProvider.findFirst("javac").orElseThrow();
        int status = javac.run(System.err, System.err, options.toArray(new String[0]));
        System.out.println(Folders.describe(classes, ".class"));
        if (status != 0) {
            System.exit(status);
        }
    }
}
