/*
 * @test
 * @summary Virtual threads resume in code that has been replaced, while the code that none is in any more is freed.
 * @requires jdk.version.major >= 21
 * @run main/othervm -Xbatch -XX:CompileThreshold=10 SuspendedInReplacedCode
 */

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;

public class SuspendedInReplacedCode {
    static long descend(int depth, int round, CountDownLatch gate) throws InterruptedException {
        if (depth == 0) {
            Thread.yield();
            gate.await();
            return 0;
        }
        String held = "round " + round;
        long below = switch (round % 12) {
            case 0, 1, 2 -> descend(depth - 1, round, gate);
            case 3, 4, 5 -> descend(depth - 1, round, gate) + 1;
            case 6, 7, 8 -> descend(depth - 1, round, gate) * 3;
            default -> descend(depth - 1, round, gate) ^ depth;
        };
        return below + held.hashCode();
    }

    public static void main(String[] args) throws Exception {
        CountDownLatch last = new CountDownLatch(1), open = new CountDownLatch(0);
        List<FutureTask<Long>> tasks = new ArrayList<>();
        for (int i = 0; i < 300; i++) {
            int round = i / 25;
            CountDownLatch gate = i % 25 == 12 ? last : open;
            FutureTask<Long> task = new FutureTask<>(() -> descend(10, round, gate));
            tasks.add(task);
            Thread.startVirtualThread(task);
            if (gate == open) {
                task.get();
            }
        }
        last.countDown();
        long sum = 0;
        for (FutureTask<Long> task : tasks) {
            sum += task.get();
        }
        System.out.println(sum);
    }
}
