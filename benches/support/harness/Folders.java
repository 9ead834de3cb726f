package harness;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** Input and output files, in an order that does not depend on the file system. */
public final class Folders {
    private Folders() {}

    public static List<Path> files(Path folder, String suffix) throws IOException {
        try (Stream<Path> paths = Files.walk(folder)) {
            return paths.filter(path -> path.toString().endsWith(suffix)).sorted().toList();
        }
    }

    /** The number of files with the suffix, and a checksum over their names and contents. */
    public static String describe(Path folder, String suffix) throws IOException {
        Checksum checksum = new Checksum();
        List<Path> files = files(folder, suffix);
        for (Path file : files) {
            checksum.add(folder.relativize(file).toString()).add(Files.readAllBytes(file));
        }
        return files.size() + " " + suffix + " files " + checksum;
    }
}
