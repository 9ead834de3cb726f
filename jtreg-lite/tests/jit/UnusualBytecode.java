/*
 * @test
 * @summary The compiler assumes nothing that only javac promises, and gives up on a method before it costs too much.
 * @run main/othervm -Xbatch UnusualBytecode
 */

import static testlib.ClassBuilder.newClass;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import testlib.BytesLoader;
import testlib.ClassBuilder;
import testlib.Report;

public class UnusualBytecode {
    static ClassBuilder holder() {
        return newClass("X").version(49).field("count:I").field("static last:LX;").constructor();
    }

    static void run(String label, ClassBuilder builder) throws Exception {
        Report.hot(label, new BytesLoader(builder).intFunction("X", "f"));
    }

    static String each(int count, String form) {
        return IntStream.rangeClosed(1, count).mapToObj(n -> form.replace("#", "" + n)).collect(Collectors.joining());
    }

    public static void main(String[] args) throws Exception {
        // Which entry the compiler takes for the header depends on the order of the branch's targets.
        for (String entry : new String[] {"ifeq b", "ifne a, goto b"}) {
            run("one object for a loop with two entries", holder().method("public static f(I)I", """
                    new X, dup, invokespecial X.<init>()V, astore_1
                    iload_0, bipush 7, iand, istore_2, iload_0, bipush 8, iand, %s
                    a: iinc 2 -1, iload_2, iflt end
                    b: aload_1, getstatic X.last:LX;, if_acmpne store, iinc 0 1000
                    store: aload_1, putstatic X.last:LX;, goto a
                    end: iload_0, ireturn""".formatted(entry)));
        }
        run("a boolean argument is any int", holder()
                .method("static g(Z)I", "iconst_2, newarray 10, iload_0, iaload, iload_0, iconst_1, iand, iadd," + "nop,".repeat(400) + "ireturn")
                .method("public static f(I)I", "iload_0, iconst_3, iand, invokestatic X.g(Z)I, ireturn"));
        run("many objects at many exits", holder().method("public static f(I)I", "limits 4 251,"
                + each(250, "new X, dup, invokespecial X.<init>()V, astore #, aload #, iload_0, putfield X.count:I,")
                + each(250, "iload_0, ifge plus#, iinc 0 5, plus#: iinc 0 1,")
                + "iload_0," + each(250, "aload #, getfield X.count:I, ixor,") + "ireturn"));
        run("many values in many loops", holder().method("public static f(I)I", "limits 4 251,"
                + each(250, "iload_0, istore #,")
                + each(700, "top#: iinc 0 1, iload_0, iconst_1, iand, ifne top#, iinc 0 1,")
                + "iload_0," + each(250, "iload #, iadd,") + "ireturn"));
        String peak = Files.readAllLines(Path.of("/proc/self/status")).stream().filter(line -> line.startsWith("VmHWM")).findAny().orElseThrow();
        Report.value("peak under 400 MB", Long.parseLong(peak.replaceAll("\\D", "")) < 400 << 10);
    }
}
