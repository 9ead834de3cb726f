/*
 * @test
 * @summary However the first instance of an overriding class is made, running code that assumed none calls its method.
 * @run main/othervm -Xbatch -XX:-UseOnStackReplacement BrokenAssumptions
 */
import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Field;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import sun.misc.Unsafe;
import sun.reflect.ReflectionFactory;

public class BrokenAssumptions {
    public static native Object allocate(Class<?> wanted);

    public static byte[] classFile(String name) throws IOException {
        try (InputStream file = ClassLoader.getSystemResourceAsStream(name + ".class")) {
            return file.readAllBytes();
        }
    }

    /** Each way gets its own copy of the classes, since an assumption can be broken only once. */
    static class Fresh extends ClassLoader {
        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (!name.startsWith("BrokenAssumptions$Trial")) return super.loadClass(name, resolve);
            try {
                Class<?> known = findLoadedClass(name);
                byte[] file = classFile(name);
                return known != null ? known : defineClass(name, file, 0, file.length);
            } catch (IOException e) {
                throw new ClassNotFoundException(name, e);
            }
        }
    }

    @SuppressWarnings("unchecked")
    public static void main(String[] args) throws Exception {
        System.loadLibrary("BrokenAssumptions");
        String ways = "reflection, loaded early, Unsafe, JNI, handle, serialisation, hidden, initialiser, failed initialiser, thread, type test";
        for (String way : ways.split(", ")) {
            Object trial = new Fresh().loadClass("BrokenAssumptions$Trial").getConstructor().newInstance();
            System.out.println(way + ": " + ((Function<String, Long>) trial).apply(way));
        }
    }

    public static class Trial implements Function<String, Long> {
        private static final String LATE = "BrokenAssumptions$Trial$Late";
        static Base current = new Base();
        static long sumInInitialiser;

        public static class Base {
            int value() { return 1; }

            /** Too long to be inlined where it is rare. */
            int total() { return java.util.stream.IntStream.of(new int[] {1, 2, 3, 4, 5, 6, 7, 8, 9}).sum(); }
        }

        public static final class Late extends Base {
            @Override int value() { return 1000; }
            @Override int total() { return 0; }
        }

        public static class Escaping extends Base {
            static {
                current = new Escaping();
                sumInInitialiser = sum(3, () -> { });
            }

            @Override int value() { return 2000; }
        }

        public static class Failing extends Base {
            static {
                current = new Failing();
                if (current != null) throw new IllegalStateException();
            }

            @Override int value() { return 3000; }
        }

        static long sum(int rounds, Runnable step) {
            long sum = 0;
            for (int i = 0; i < rounds; i++) {
                Base before = current;
                sum += before.value();
                if (i == 1) step.run();
                sum += 3 * current.value() + 7 * before.value();
            }
            return sum;
        }

        /** The test is too rare for its outcome to be guessed, and makes the receiver's class exact before it has an instance. */
        static int afterTest(Runnable step, boolean isTested) {
            step.run();
            return isTested && current instanceof Late ? 100 + current.total() : 0;
        }

        @Override
        public Long apply(String way) {
            if (way.equals("loaded early")) named(LATE);
            // With three kinds of step, its call stays a call, and the frame is still there when it returns.
            Runnable[] idle = {() -> { }, () -> { }, () -> { }};
            if (way.equals("type test")) {
                for (int i = 0; i < 40_000; i++) afterTest(idle[i % 3], i < 20);
                return (long) afterTest(() -> replace(way), true);
            }
            for (int i = 0; i < 30_000; i++) sum(4, idle[i % 3]);
            return sum(4, () -> replace(way)) * 1_000_000 + sum(4, idle[0]) + sumInInitialiser;
        }

        static Class<?> named(String name) {
            try {
                return Class.forName(name, false, Trial.class.getClassLoader());
            } catch (ClassNotFoundException e) {
                throw new AssertionError(e);
            }
        }

        static void replace(String way) {
            try {
                current = (Base) make(way);
            } catch (ExceptionInInitializerError expected) {
                // Its instance is there all the same.
            } catch (Throwable e) {
                throw new AssertionError(e);
            }
        }

        static Object make(String way) throws Throwable {
            MethodHandles.Lookup lookup = MethodHandles.lookup();
            Field unsafe = Unsafe.class.getDeclaredField("theUnsafe");
            unsafe.setAccessible(true);
            return switch (way) {
                case "Unsafe" -> ((Unsafe) unsafe.get(null)).allocateInstance(named(LATE));
                case "JNI" -> allocate(named(LATE));
                case "handle" -> lookup.unreflectConstructor(named(LATE).getConstructor()).invoke();
                case "serialisation" -> ReflectionFactory.getReflectionFactory()
                        .newConstructorForSerialization(named(LATE), Object.class.getConstructor()).newInstance();
                case "hidden" -> lookup.defineHiddenClass(classFile(LATE), false).lookupClass().getConstructor().newInstance();
                case "initialiser" -> named("BrokenAssumptions$Trial$Escaping").getConstructor().newInstance();
                case "failed initialiser" -> named("BrokenAssumptions$Trial$Failing").getConstructor().newInstance();
                case "thread" -> CompletableFuture.runAsync(() -> replace("reflection")).thenApply(done -> current).join();
                default -> named(LATE).getConstructor().newInstance();
            };
        }
    }
}
