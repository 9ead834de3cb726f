/*
 * @test
 * @summary The boot loader lists only the packages that it can describe, which leaves out those of proxies.
 */
import java.lang.reflect.Proxy;
import java.util.Arrays;

public class BootPackages {
    public static void main(String[] args) {
        Object proxy = Proxy.newProxyInstance(null, new Class<?>[] {Runnable.class}, (self, method, arguments) -> null);
        var names = Arrays.stream(Package.getPackages()).map(Package::getName).toList();
        System.out.println(names.contains("java.lang") + " " + names.contains(proxy.getClass().getPackageName()));
    }
}
