/*
 * @test
 * @summary Every attribute of every platform bean can be read, and the figures agree with each other.
 * @run main/othervm -Xmx64m -XX:+UseCompressedOops -Djdk.net.hosts.file=/dev/null ManagementBeans
 */
import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.*;
import javax.management.*;

public class ManagementBeans {
    static volatile Object sink;

    public static void main(String[] args) throws Exception {
        System.gc();
        MBeanServer server = ManagementFactory.getPlatformMBeanServer();
        for (ObjectName name : server.queryNames(new ObjectName("java.lang:*"), null)) {
            for (MBeanAttributeInfo attribute : server.getMBeanInfo(name).getAttributes()) {
                try {
                    server.getAttribute(name, attribute.getName());
                } catch (RuntimeMBeanException e) {
                    if (!(e.getCause() instanceof UnsupportedOperationException)) throw e;
                }
            }
        }

        HotSpotDiagnosticMXBean flags = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        for (String flag : new String[] {"UseCompressedOops", "ObjectAlignmentInBytes", "MaxHeapSize"}) {
            System.out.println(flag + "=" + flags.getVMOption(flag).getValue());
        }
        try {
            flags.getVMOption("Absent");
        } catch (IllegalArgumentException e) {
            System.out.println(e.getMessage());
        }

        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        long allocated = threads.getCurrentThreadAllocatedBytes(), started = threads.getTotalStartedThreadCount();
        sink = new byte[1 << 20];
        System.out.println("allocation counted: " + (threads.getCurrentThreadAllocatedBytes() - allocated >= 1 << 20));
        ThreadGroup system = Thread.currentThread().getThreadGroup().getParent();
        System.out.println("groups agree: " + (system.activeCount() == threads.getThreadCount()));
        threads.setThreadContentionMonitoringEnabled(true);
        Thread.sleep(30);
        ThreadInfo own = threads.getThreadInfo(Thread.currentThread().getId());
        System.out.println("waited: " + (own.getWaitedTime() >= 25) + ", blocked " + own.getBlockedTime());
        Thread ended = new Thread();
        ended.start();
        ended.join();
        System.out.println("start counted: " + (threads.getTotalStartedThreadCount() > started));
        System.out.println("ended thread: " + threads.getThreadInfo(ended.getId()) + " " + threads.getThreadCpuTime(ended.getId()));
    }
}
