import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** Calls of two short C functions, one with a number and one with a pointer. */
public class Downcalls extends Benchmark {
    private static final MethodHandle LABS = link("labs", FunctionDescriptor.of(JAVA_LONG, JAVA_LONG));
    private static final MethodHandle STRLEN = link("strlen", FunctionDescriptor.of(JAVA_LONG, ADDRESS));

    private static MethodHandle link(String name, FunctionDescriptor descriptor) {
        Linker linker = Linker.nativeLinker();
        return linker.downcallHandle(linker.defaultLookup().find(name).orElseThrow(), descriptor);
    }

    @Override
    long iterate(int rounds) throws Exception {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment text = arena.allocateFrom("a short string");
            long checksum = 0;
            for (int i = 0; i < rounds; i++) {
                checksum += (long) LABS.invokeExact((long) -i) + (long) STRLEN.invokeExact(text);
            }
            return checksum;
        } catch (Throwable e) {
            throw new Exception(e);
        }
    }

    public static void main(String[] args) throws Exception {
        new Downcalls().run(args, 2_000_000);
    }
}
