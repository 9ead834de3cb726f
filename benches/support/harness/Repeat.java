package harness;

import java.lang.reflect.Method;
import java.util.Arrays;

/**
 * Runs an application's main method again and again in one process, as {@code Repeat ITERATIONS Main ARGS}, so that
 * the later iterations show its speed once the compilers have finished.
 */
public final class Repeat {
    public static void main(String[] args) throws Exception {
        Method main = Class.forName(args[1]).getMethod("main", String[].class);
        main.setAccessible(true);
        for (int i = Integer.parseInt(args[0]); i > 0; i--) {
            long start = System.nanoTime();
            main.invoke(null, (Object) Arrays.copyOfRange(args, 2, args.length));
            // The application may have left a line unfinished.
            System.err.println("\niteration nanoseconds: " + (System.nanoTime() - start));
        }
    }
}
