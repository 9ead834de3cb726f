import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Draws the Mandelbrot set in the terminal, on every core, and says which VM did it. */
public class Mandelbrot {
    static final int COLUMNS = 100;
    static final int ROWS = 32;
    static final int LIMIT = 20_000;
    static final String SHADES = " .,:;-=+*%#";

    record Complex(double re, double im) {
        Complex squaredPlus(Complex c) {
            return new Complex(re * re - im * im + c.re, 2 * re * im + c.im);
        }

        boolean hasEscaped() {
            return re * re + im * im > 4;
        }
    }

    static char shade(Complex c) {
        Complex z = c;
        for (int steps = 0; steps < LIMIT; steps++) {
            if (z.hasEscaped()) {
                return SHADES.charAt(Math.min(steps / 2, SHADES.length() - 1));
            }
            z = z.squaredPlus(c);
        }
        return '@';
    }

    static String row(int y) {
        StringBuilder row = new StringBuilder();
        for (int x = 0; x < COLUMNS; x++) {
            row.append(shade(new Complex(3.0 * x / COLUMNS - 2.2, 2.4 * y / ROWS - 1.2)));
        }
        return row.toString().stripTrailing();
    }

    public static void main(String[] args) {
        long start = System.nanoTime();
        System.out.println(IntStream.rangeClosed(0, ROWS).parallel().mapToObj(Mandelbrot::row).collect(Collectors.joining("\n")));
        System.out.printf("Drawn in %d ms by %s (%s) on Java %s%n", (System.nanoTime() - start) / 1_000_000,
                System.getProperty("java.vm.name"), System.getProperty("java.vm.info"), Runtime.version().feature());
    }
}
