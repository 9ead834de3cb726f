/*
 * @test
 * @summary A security manager sees the protection domains on the stack, up to doPrivileged, in cold and hot code.
 * @requires jdk.version.major <= 17
 * @run main/othervm -Djava.security.manager=allow AccessControl
 */
import java.security.*;
import java.util.Arrays;
import java.util.concurrent.FutureTask;
import java.util.function.Function;
import java.util.function.Supplier;

@SuppressWarnings("removal")
public class AccessControl {
    static final Permission WANTED = new RuntimePermission("test.wanted");

    /** Defined a second time, in a domain without permissions. */
    public static class Guest implements Function<Supplier<Object>, Object> {
        @Override public Object apply(Supplier<Object> action) { return action.get(); }
    }

    static class Manager extends SecurityManager {
        Object callers() { return Arrays.stream(getClassContext()).map(Class::getName).filter(n -> !n.contains("Lambda")).toList(); }
    }

    static Object check() {
        try {
            AccessController.checkPermission(WANTED);
            return "granted";
        } catch (AccessControlException e) {
            return "denied " + e.getPermission().getName();
        }
    }

    static Object privileged() { return AccessController.doPrivileged((PrivilegedAction<Object>) AccessControl::check); }

    static Object guarded(Supplier<Object> action) {
        try {
            return action.get();
        } catch (SecurityException e) {
            return e.getMessage();
        }
    }

    @SuppressWarnings("unchecked")
    public static void main(String[] args) throws Exception {
        byte[] bytes = AccessControl.class.getResourceAsStream("AccessControl$Guest.class").readAllBytes();
        ProtectionDomain bare = new ProtectionDomain(null, new Permissions());
        Class<?> type = new ClassLoader(null) {
            Class<?> define() { return defineClass(null, bytes, 0, bytes.length, bare); }
        }.define();
        var guest = (Function<Supplier<Object>, Object>) type.getConstructor().newInstance();
        Policy.setPolicy(new Policy() {
            @Override public boolean implies(ProtectionDomain domain, Permission permission) { return domain != bare; }
        });
        Manager manager = new Manager();
        System.setSecurityManager(manager);

        System.out.println("host: " + check());
        System.out.println("below the guest: " + guest.apply(AccessControl::check));
        System.out.println("privileged below the guest: " + guest.apply(AccessControl::privileged));
        System.out.println("guest below privileged: " + AccessController.doPrivileged((PrivilegedAction<Object>) () -> guest.apply(AccessControl::check)));
        AccessControlContext captured = (AccessControlContext) guest.apply(AccessController::getContext);
        System.out.println("captured context: " + AccessController.doPrivileged((PrivilegedAction<Object>) AccessControl::check, captured));
        System.out.println("limited privilege: " + guest.apply(() ->
                AccessController.doPrivileged((PrivilegedAction<Object>) AccessControl::check, null, new RuntimePermission("other"))));

        FutureTask<Object> task = new FutureTask<>(AccessControl::check);
        ((Thread) guest.apply(() -> new Thread(task))).start();
        System.out.println("thread made by the guest: " + task.get());
        System.out.println("property: " + guest.apply(() -> guarded(() -> System.getProperty("user.dir"))));
        System.out.println("exit: " + guest.apply(() -> guarded(() -> { System.exit(3); return null; })));
        System.out.println("class context: " + guest.apply(manager::callers));

        int granted = 0;
        for (int i = 0; i < 20_000; i++) if (guest.apply(i % 100 == 0 ? AccessControl::check : AccessControl::privileged).equals("granted")) granted++;
        System.out.println("hot: granted " + granted);
    }
}
