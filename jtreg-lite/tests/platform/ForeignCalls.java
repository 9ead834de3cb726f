/*
 * @test
 * @summary Downcalls and upcalls with every kind of argument, errno, and closing an arena that is in use.
 * @requires jdk.version.major >= 22
 * @run main/othervm --enable-native-access=ALL-UNNAMED ForeignCalls
 */
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.Arrays;
import java.util.concurrent.CountDownLatch;
import testlib.Report;

public class ForeignCalls {
    static final Linker LINKER = Linker.nativeLinker();
    static final MethodHandle LDEXP = link("ldexp", FunctionDescriptor.of(JAVA_DOUBLE, JAVA_DOUBLE, JAVA_INT));

    static MethodHandle link(String name, FunctionDescriptor descriptor, Linker.Option... options) {
        return LINKER.downcallHandle(LINKER.defaultLookup().find(name).orElseThrow(), descriptor, options);
    }

    static MemorySegment upcall(String name, FunctionDescriptor descriptor, Arena arena) throws Exception {
        return LINKER.upcallStub(MethodHandles.lookup().findStatic(ForeignCalls.class, name, descriptor.toMethodType()), descriptor, arena);
    }

    static int compare(MemorySegment one, MemorySegment other) {
        if (one.get(JAVA_INT, 0) == 7) System.gc();
        return Integer.compare(one.get(JAVA_INT, 0), other.get(JAVA_INT, 0));
    }

    static float many(byte a, short b, char c, int d, long e, boolean f, long g, long h, float i, double j) {
        return (float) (a + b + c + d + e + (f ? 1 : 0) + g * h + i * j);
    }

    static void closeWhileReading() throws InterruptedException {
        Arena shared = Arena.ofShared();
        MemorySegment segment = shared.allocate(1 << 24);
        CountDownLatch warm = new CountDownLatch(20);
        Thread reader = Thread.ofPlatform().start(() -> Report.outcome("reader", () -> {
            for (long sum = 0; ; warm.countDown()) {
                for (int i = 0; i < 2000; i++) sum += segment.get(JAVA_LONG, i * 8000L);
                if (sum != 0) return sum;
            }
        }));
        warm.await();
        shared.close();
        reader.join();
    }

    public static void main(String[] args) throws Throwable {
        double sum = 0;
        for (int i = 0; i < Report.HOT; i++) sum += (double) LDEXP.invokeExact(i + 0.5, i & 7);
        Report.value("hot", sum);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment text = arena.allocate(64);
            link("snprintf", FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_LONG, ADDRESS, JAVA_INT, JAVA_DOUBLE), Linker.Option.firstVariadicArg(3))
                    .invoke(text, 64L, arena.allocateFrom("%d and %.2f"), -3, 2.5);
            Report.value("variadic", text.getString(0));

            MethodHandle ldiv = link("ldiv", FunctionDescriptor.of(MemoryLayout.structLayout(JAVA_LONG, JAVA_LONG), JAVA_LONG, JAVA_LONG));
            Report.value("structure", Arrays.toString(((MemorySegment) ldiv.invoke(arena, 47L, 5L)).toArray(JAVA_LONG)));

            MemorySegment state = arena.allocate(Linker.Option.captureStateLayout());
            link("close", FunctionDescriptor.of(JAVA_INT, JAVA_INT), Linker.Option.captureCallState("errno")).invoke(state, -1);
            Report.value("errno", state.get(JAVA_INT, 0));

            MethodHandle strlen = link("strlen", FunctionDescriptor.of(JAVA_LONG, ADDRESS), Linker.Option.critical(true));
            Report.value("on the heap", strlen.invoke(MemorySegment.ofArray("hello\0".getBytes()).asSlice(1)));

            AddressLayout pointer = ADDRESS.withTargetLayout(JAVA_INT);
            MemorySegment numbers = arena.allocateFrom(JAVA_INT, 9, -2, 7, 0, 4);
            link("qsort", FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS))
                    .invoke(numbers, 5L, 4L, upcall("compare", FunctionDescriptor.of(JAVA_INT, pointer, pointer), arena));
            Report.value("sorted", Arrays.toString(numbers.toArray(JAVA_INT)));

            FunctionDescriptor wide = FunctionDescriptor.of(JAVA_FLOAT, JAVA_BYTE, JAVA_SHORT, JAVA_CHAR, JAVA_INT, JAVA_LONG,
                    JAVA_BOOLEAN, JAVA_LONG, JAVA_LONG, JAVA_FLOAT, JAVA_DOUBLE);
            Report.value("on the stack", LINKER.downcallHandle(upcall("many", wide, arena), wide)
                    .invoke((byte) -1, (short) -20, '\uffff', 4, 5L, true, 7L, -8L, 0.5f, 3.0));
        }
        closeWhileReading();
    }
}
