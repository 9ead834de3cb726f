/*
 * @test
 * @summary The boot layer and the built-in loaders, which a second run takes from the cache.
 */
import java.lang.module.ModuleDescriptor.Requires;
import java.util.Arrays;
import java.util.List;
import java.util.ServiceLoader;
import java.util.TreeSet;
import java.util.spi.ToolProvider;
import testlib.Report;

public class BootLayer {
    public static void main(String[] args) throws Exception {
        ModuleLayer layer = ModuleLayer.boot();
        Module sql = layer.findModule("java.sql").orElseThrow(), base = Object.class.getModule();
        Report.value("modules", new TreeSet<>(layer.modules().stream().map(Module::getName).toList()));
        Report.value("parents", layer.parents().equals(List.of(ModuleLayer.empty()))
                && layer.configuration().parents().equals(List.of(java.lang.module.Configuration.empty())));
        Report.value("own class", java.sql.Date.class.getModule() == sql && base.getLayer() == layer);
        Report.value("loaders", sql.getClassLoader() == ClassLoader.getPlatformClassLoader()
                && BootLayer.class.getClassLoader().getParent() == sql.getClassLoader());
        Report.value("reads", sql.canRead(layer.findModule("java.xml").orElseThrow()) + " " + base.canRead(sql));
        Report.value("exports", base.isExported("jdk.internal.reflect", sql) + " " + base.isExported("jdk.internal.reflect"));
        for (Requires requires : new TreeSet<>(sql.getDescriptor().requires())) {
            Report.value(requires.name(), requires.modifiers());
            // HotSpot 17's archive has its own copies of the constants.
            boolean areConstants = Arrays.asList(Requires.Modifier.values()).containsAll(requires.modifiers());
            if (!areConstants && System.getProperty("java.vm.name").startsWith("davit")) throw new AssertionError(requires);
        }
        Report.value("services", new TreeSet<>(ServiceLoader.load(ToolProvider.class).stream().map(p -> p.get().name()).toList()));
        Report.value("resource", sql.getResourceAsStream("java/sql/Date.class").read());
        Report.outcome("closed", () -> Class.forName("jdk.internal.misc.VM").getMethod("isBooted").invoke(null));
        Report.outcome("qualified export", () -> java.sql.DriverManager.getDrivers().hasMoreElements());
    }
}
