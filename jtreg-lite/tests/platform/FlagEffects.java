/*
 * @test
 * @summary What programs see of flags: the diagnostic bean, padding and stack traces.
 * @modules java.base/jdk.internal.misc
 * @modules java.base/jdk.internal.vm.annotation
 * @run main/othervm FlagEffects
 * @run main/othervm -XX:-RestrictContended -XX:-StackTraceInThrowable -XX:MinRAMPercentage=12.5 -XX:OnError=a -XX:OnError=b FlagEffects
 */
import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import jdk.internal.misc.Unsafe;
import jdk.internal.vm.annotation.Contended;
import testlib.Report;

public class FlagEffects {
    static class Groups {
        int plain;
        @Contended long alone;
        @Contended("pair") byte first;
        @Contended("pair") Object second;
    }

    static class Below extends Groups { byte added; }

    static long offset(Class<?> holder, String field) { return Unsafe.getUnsafe().objectFieldOffset(holder, field); }

    static String messageOfNull(int[] array) {
        try {
            return "" + array.length;
        } catch (NullPointerException e) {
            return e.getMessage();
        }
    }

    public static void main(String[] args) throws Exception {
        long[] offsets = {offset(Groups.class, "plain"), offset(Groups.class, "alone"), offset(Groups.class, "first"),
                offset(Groups.class, "second"), offset(Below.class, "added")};
        for (int i = 1; i < offsets.length; i++) Report.value("apart " + i, Math.abs(offsets[i] - offsets[i - 1]) >= 128);
        Report.value("the JDK's", offset(Class.forName("java.util.concurrent.atomic.Striped64$Cell"), "value") >= 128);
        Report.value("frames", new Throwable().getStackTrace().length);

        var bean = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        Report.value("helpful", messageOfNull(null) != null);
        bean.setVMOption("ShowCodeDetailsInExceptionMessages", "false");
        Report.value("helpful", messageOfNull(null) != null);
        bean.setVMOption("HeapDumpPath", "dumps");
        for (String name : "MinRAMPercentage OnError MaxFDLimit HeapDumpPath ActiveProcessorCount hashCode".split(" ")) {
            Report.outcome(name, () -> bean.getVMOption(name));
        }
        for (String[] change : new String[][] {{"MaxFDLimit", "false"}, {"HeapDumpGzipLevel", "10"}, {"HeapDumpGzipLevel", "3"}}) {
            Report.outcome(change[0], () -> {
                bean.setVMOption(change[0], change[1]);
                return bean.getVMOption(change[0]);
            });
        }
        Report.value("listed", bean.getDiagnosticOptions().stream().anyMatch(it -> it.getName().equals("HeapDumpPath")));
        Report.value("release", Runtime.Version.parse(System.getProperty("java.vm.version")).feature());
        Report.value("64-Bit", System.getProperty("java.vm.name").contains("64-Bit"));
    }
}
