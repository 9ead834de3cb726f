import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.reflect.Method;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class ReflectLookup extends Kernel {
    @Retention(RetentionPolicy.RUNTIME)
    @interface Route {
        String value();

        int weight() default 1;
    }

    static class Base {
        @Route("/health") public void health() {}
    }

    @Route("/users")
    static final class Users extends Base {
        @Route(value = "/list", weight = 3) public void list(int page) {}
        @Route("/find") public void find(String name) {}
        public void reset() {}
    }

    private static final String[] NAMES = {
        "java.util.ArrayList", "java.util.TreeMap", "java.util.LinkedHashSet", "java.util.ArrayDeque",
                "java.lang.String"
    };

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        for (int i = 0; i < size * 100; i++) {
            Class<?> type = Class.forName(NAMES[rng.nextInt(NAMES.length)]);
            checksum.add(type.getMethod("isEmpty").getName().length()).add(type.getConstructor().getModifiers());
            for (Class<?> c = type; c != null; c = c.getSuperclass()) {
                checksum.add(c.getModifiers()).add(c.getSimpleName().length()).add(c.getInterfaces().length);
                checksum.add(c.isMemberClass() || c.isAnonymousClass() || c.isEnum() ? 1 : 0);
            }
            long routes = 0;
            for (Class<?> c = Users.class; c != Object.class; c = c.getSuperclass()) {
                for (Method method : c.getDeclaredMethods()) {
                    Route route = method.getAnnotation(Route.class);
                    if (route != null) {
                        routes += route.value().hashCode() * route.weight() + method.getParameterTypes().length;
                    }
                }
            }
            checksum.add(routes);
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new ReflectLookup().run(args);
    }
}
