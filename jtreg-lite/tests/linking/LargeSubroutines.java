/*
 * @test
 * @summary Old methods run even if their subroutines, copied for each call, would not fit in a method.
 */

import java.util.function.IntUnaryOperator;
import testlib.BytesLoader;
import testlib.ClassBuilder;
import testlib.Report;

public class LargeSubroutines {
    static void run(String label, String code) {
        Report.outcome(label, () -> {
            ClassBuilder made = ClassBuilder.newClass("Old").version(49).method("public static run(I)I", code);
            IntUnaryOperator function = new BytesLoader(made).intFunction("Old", "run");
            long sum = 0;
            for (int i = 0; i < 700; i++) {
                sum = 31 * sum + function.applyAsInt(i);
            }
            return sum;
        });
    }

    public static void main(String[] args) {
        String body = "iinc 0 1, ".repeat(2000);
        String collect = "iload_0, sipush 1023, iand, ifne on, invokestatic java/lang/System.gc()V, on: nop, ";
        // Local 1 holds another kind of value at each call, and is live across it.
        String calls = """
                iload_0, invokestatic java/lang/String.valueOf(I)Ljava/lang/String;, astore_1, jsr sub
                aload_1, invokevirtual java/lang/String.hashCode()I, iload_0, iadd, istore_0
                ldc 123456789L, lstore_1, jsr sub, lload_1, l2i, iload_0, iadd, istore_0
                iconst_3, newarray 10, astore_1, jsr sub, aload_1, arraylength, iload_0, iadd, istore_0
                iload_0, istore_1, jsr sub, iinc 1 7, iload_1, iload_0, ixor, istore_0
                """.repeat(4);
        run("locals of several kinds", calls + "iload_0, ireturn, sub: astore_3, " + collect + body + "ret 3");
        run("nested", "jsr outer, ".repeat(6) + "iload_0, ireturn, outer: astore_1, " + "jsr inner, ".repeat(3)
                + "out: ret 1, inner: astore_2, iload_0, bipush 7, irem, ifne go, iinc 0 1, goto out, go: " + body + "ret 2");
        run("left by an exception", "a: " + "jsr sub, ".repeat(20) + "b: iload_0, ireturn, sub: astore_1, " + body
                + "iconst_1, iload_0, bipush 31, irem, idiv, pop, ret 1, c: pop, iload_0, ineg, ireturn, catch a c c any");

        StringBuilder many = new StringBuilder("iload_0, bipush 7, irem, istore_3, ");
        for (int i = 0; i < 300; i++) {
            many.append("""
                    a#: iload_0, iload_3, idiv, pop, b#: jsr s#, goto e#, h#: astore_1, jsr s#, goto e#
                    s#: astore_2, iinc 0 #, ret 2, e#: nop, catch a# b# h# any
                    """.replace("#", "" + i));
        }
        run("hundreds of finally blocks", many + "iload_0, ireturn");
        run("a caller's local of the wrong kind", "aconst_null, astore_1, " + "jsr sub, ".repeat(20)
                + "iload_1, ireturn, sub: astore_2, " + body + "ret 2");
    }
}
