import java.io.FileOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.locks.LockSupport;
import jdk.jfr.*;
import jdk.jfr.consumer.*;

/** Prints what recordings hold, which is the same on every VM. */
public class Recordings {
    static final String POOLED = "a text that is long enough to be pooled";
    static final int THREADS = 4, EACH = 30_000;

    @Name("Sale")
    static class Sale extends Event {
        static final EventType TYPE = EventType.getEventType(Sale.class);
        int number;
        String text;
        Class<?> type;
    }

    @Registered(false)
    static class Unregistered extends Event {}

    static void sell(int number, String text) {
        Sale sale = new Sale();
        sale.number = number;
        sale.text = text;
        sale.type = Sale.class;
        sale.commit();
    }

    static List<RecordedEvent> read(Recording recording, String name) throws Exception {
        Path file = Files.createTempFile(Path.of("."), "recording", ".jfr");
        recording.dump(file);
        return RecordingFile.readAllEvents(file).stream().filter(event -> event.getEventType().getName().equals(name)).toList();
    }

    static boolean isWhole(RecordedEvent sale) {
        return POOLED.equals(sale.getString("text")) && sale.getClass("type") != null && sale.getThread() != null
                && sale.getStackTrace() != null && sale.getStackTrace().getFrames().get(0).getMethod().getName().equals("sell");
    }

    static void acrossChunks() throws Exception {
        try (Recording recording = new Recording()) {
            recording.start();
            List<Thread> sellers = new ArrayList<>();
            for (int t = 0; t < THREADS; t++) {
                sellers.add(new Thread(() -> {
                    for (int i = 0; i < EACH; i++) {
                        sell(i, POOLED);
                        if (i % 1000 == 0) LockSupport.parkNanos(80_000_000);
                    }
                }));
            }
            sellers.forEach(Thread::start);
            // Each start and stop ends a chunk.
            while (sellers.stream().anyMatch(Thread::isAlive)) {
                try (Recording other = new Recording()) {
                    other.start();
                    Thread.sleep(150);
                }
            }
            recording.stop();
            List<RecordedEvent> sales = read(recording, "Sale");
            System.out.println(sales.size() + " sales, of which whole: " + sales.stream().filter(Recordings::isWhole).count());
        }
    }

    static void inMemory() throws Exception {
        try (Recording recording = new Recording()) {
            recording.setToDisk(false);
            recording.start();
            sell(1, "\u00e9".repeat(200_000));
            new Unregistered().commit();
            System.out.println("a large event in memory: " + read(recording, "Sale").get(0).getString("text").length());
            System.out.println("unregistered: " + read(recording, Unregistered.class.getName()).size());
        }
    }

    static void waiting() throws Exception {
        List<String> names = List.of("jdk.JavaMonitorEnter", "jdk.JavaMonitorWait", "jdk.ThreadPark", "jdk.ThreadSleep", "jdk.FileWrite");
        try (Recording recording = new Recording(); FileOutputStream file = new FileOutputStream("written")) {
            names.forEach(name -> recording.enable(name).withThreshold(Duration.ZERO).withStackTrace());
            recording.start();
            Thread waiter = new Thread(() -> {
                try {
                    synchronized (names) {
                        names.wait(5);
                    }
                    LockSupport.parkNanos(names, 5_000_000);
                    Thread.sleep(5);
                    file.write(new byte[10]);
                } catch (Exception e) {
                    throw new AssertionError(e);
                }
            }, "waiter");
            synchronized (names) {
                waiter.start();
                while (waiter.getState() != Thread.State.BLOCKED) Thread.onSpinWait();
            }
            waiter.join();
            recording.stop();
            for (String name : names) {
                System.out.println(name + ": " + read(recording, name).stream().anyMatch(event -> event.getStackTrace() != null
                        && event.getThread().getJavaName().equals("waiter") && !event.getDuration().isZero()));
            }
        }
    }

    public static void main(String[] args) throws Exception {
        System.out.println(Sale.TYPE.getName() + " is enabled: " + Sale.TYPE.isEnabled());
        acrossChunks();
        inMemory();
        waiting();
    }
}
