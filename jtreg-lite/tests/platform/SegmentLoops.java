/*
 * @test
 * @summary Hot loops over memory segments keep their bounds, alignment and lifetime checks.
 * @requires jdk.version.major >= 22
 */
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.concurrent.CountDownLatch;
import java.util.function.LongSupplier;

public class SegmentLoops {
    static long sum(MemorySegment segment, long first, long count) {
        long sum = 0;
        for (long i = first; i < count; i++) sum += segment.getAtIndex(JAVA_INT, i);
        return sum;
    }

    static long fill(MemorySegment segment, long start, int count) {
        for (int i = 0; i < count; i++) segment.set(JAVA_INT, start + 4L * i, i * 7);
        return count;
    }

    static long add(MemorySegment from, MemorySegment to) {
        for (int i = 0; i < to.byteSize() / 4; i++) to.setAtIndex(JAVA_INT_UNALIGNED, i, from.getAtIndex(JAVA_INT_UNALIGNED, i) + 1);
        return 0;
    }

    static long spin(MemorySegment segment) {
        long sum = 0;
        for (long i = 0; i < Long.MAX_VALUE; i++) sum += segment.get(JAVA_BYTE, i * 4096 & segment.byteSize() - 1);
        return sum;
    }

    static void report(MemorySegment whole, LongSupplier work) {
        String outcome;
        try {
            outcome = Long.toString(work.getAsLong());
        } catch (RuntimeException e) {
            outcome = e.getClass().getName();
        }
        System.out.println(outcome + " " + Arrays.hashCode(whole.toArray(JAVA_BYTE)));
    }

    public static void main(String[] args) throws Exception {
        for (MemorySegment whole : new MemorySegment[] {Arena.ofConfined().allocate(800, 8), MemorySegment.ofArray(new int[200])}) {
            for (int round = 0; round < 700; round++) {
                fill(whole, 0, 200);
                add(whole.asSlice(400), whole.asSlice(0, 400));
                sum(whole, 0, 200);
            }
            for (int distance = 0; distance < 70; distance += 3) {
                MemorySegment one = whole.asSlice(0, 700), other = whole.asSlice(distance, 700);
                report(whole, () -> add(one, other) + add(other, one));
            }
            report(whole, () -> sum(whole, 0, 201));
            report(whole, () -> sum(whole, -1, 200));
            report(whole, () -> sum(whole, 1L << 62, (1L << 62) + 9));
            report(whole, () -> fill(whole, 2, 100));
            report(whole, () -> fill(whole, 404, 100));
            report(whole, () -> fill(whole.asReadOnly(), 0, 100));
        }
        // Its memory is unmapped as it closes, so a loop that went on would crash.
        for (int round = 0; round < 3; round++) {
            Arena arena = Arena.ofShared();
            MemorySegment segment = arena.allocate(64 << 20);
            CountDownLatch started = new CountDownLatch(1);
            Thread reader = new Thread(() -> {
                started.countDown();
                report(MemorySegment.NULL, () -> spin(segment));
            });
            reader.start();
            started.await();
            Thread.sleep(150);
            arena.close();
            reader.join();
        }
    }
}
