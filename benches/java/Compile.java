import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;

/** javac compiles this suite, whose sources are in the working folder. */
public class Compile {
    public static void main(String[] args) throws Exception {
        Path classes = Files.createTempDirectory(Path.of(""), "classes");
        List<String> options = new ArrayList<>(List.of("-encoding", "UTF-8", "-d", classes.toString()));
        try (Stream<Path> files = Files.list(Path.of(""))) {
            files.map(Path::toString).filter(name -> name.endsWith(".java")).sorted().forEach(options::add);
        }
        int status = ToolProvider.findFirst("javac").orElseThrow().run(System.out, System.err, options.toArray(String[]::new));
        try (Stream<Path> files = Files.list(classes)) {
            System.out.println(files.mapToLong(file -> file.toFile().length()).sum());
        }
        System.exit(status);
    }
}
