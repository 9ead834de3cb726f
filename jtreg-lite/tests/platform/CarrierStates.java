/*
 * @test
 * @summary The management beans have a carrier wait for the virtual thread that runs on it.
 * @requires jdk.version.major >= 21
 */
import java.lang.management.ManagementFactory;
import testlib.Report;

public class CarrierStates {
    static volatile boolean isRunning, isDone;

    public static void main(String[] args) throws Exception {
        Thread virtual = Thread.startVirtualThread(() -> {
            for (isRunning = true; !isDone; ) Thread.onSpinWait();
        });
        while (!isRunning) Thread.sleep(1);
        for (var info : ManagementFactory.getThreadMXBean().dumpAllThreads(false, false)) {
            if (info.getLockOwnerId() == virtual.threadId()) {
                Report.value("carrier", info.getThreadState() + " on " + info.getLockInfo().getClassName());
            }
        }
        isDone = true;
        virtual.join();
    }
}
