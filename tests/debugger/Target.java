import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Each scenario makes its methods hot before the round that the debugger looks at. */
public class Target {
    record Point(int x, long y) {}

    static final Object LOCK = new Object();
    static final int WARM = 30_000;
    static int total;
    static volatile boolean isSpinning;

    static void pause(boolean isWanted) {
        if (isWanted) {
            total++; // paused
        }
    }

    static long inner(Point point, double scale, boolean pauses) {
        int unused = point.x() + 7;
        pause(pauses);
        return (long) (point.y() * scale); // scaled
    }

    static long outer(int seed, boolean pauses) {
        Point point = new Point(seed, seed * 3L);
        String name = "outer";
        synchronized (LOCK) {
            return inner(point, 1.5, pauses) + seed + name.length();
        }
    }

    static int parse(String text) {
        try {
            return Integer.parseInt(text);
        } catch (NumberFormatException e) {
            return -1;
        }
    }

    static void spin() {
        int goal = 1;
        isSpinning = true;
        while (goal != 0) {
            total += goal;
        }
        System.out.println("the loop has ended");
    }

    static void yielding() {
        long before = outer(4, false); // virtual
        Thread.yield();
        System.out.println(before + outer(5, true));
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < WARM; i++) {
            total += outer(i, false) + parse("12");
        }
        total = 0; // warm
        switch (args[0]) {
            case "spin" -> spin();
            case "virtual" -> {
                var executor = (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
                executor.submit(Target::yielding).get();
            }
            default -> System.out.println(outer(10, true) + " " + parse("x") + " " + total);
        }
    }
}
