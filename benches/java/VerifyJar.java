import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.Collections;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;

/** Loads and verifies every class of a jar without initialising any, as {@code VerifyJar SCALE JAR}. */
public class VerifyJar {
    public static void main(String[] args) throws Exception {
        int linked = 0;
        int refused = 0;
        URL[] path = {Path.of(args[1]).toUri().toURL()};
        try (JarFile jar = new JarFile(args[1]); URLClassLoader loader = new URLClassLoader(path)) {
            for (JarEntry entry : Collections.list(jar.entries())) {
                String name = entry.getName();
                if (name.endsWith(".class") && name.indexOf('-') < 0) {
                    try {
                        // Reflection on a class's members links it.
                        Class.forName(name.substring(0, name.length() - 6).replace('/', '.'), false, loader).getFields();
                        linked++;
                    } catch (LinkageError e) {
                        refused++;
                    }
                }
            }
        }
        System.out.println(linked);
        System.out.println(refused);
    }
}
