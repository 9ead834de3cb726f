/*
 * @test
 * @summary MaxMetaspaceSize refuses classes only while those that are loaded cannot be unloaded.
 * @run main/othervm -XX:MaxMetaspaceSize=16m MetaspaceLimit
 */

import java.lang.ref.SoftReference;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import testlib.BytesLoader;
import testlib.ClassBuilder;

public class MetaspaceLimit {
    static final byte[] FILE = ClassBuilder.newClass("C").method("static f()V", "nop, ".repeat(60_000) + "return").toBytes();

    static String define(UnaryOperator<Object> keeper) {
        List<Object> kept = new ArrayList<>();
        try {
            for (int i = 0; i < 600; i++) {
                kept.add(keeper.apply(new BytesLoader().define("C", FILE)));
            }
            return "all defined";
        } catch (OutOfMemoryError e) {
            return e.getMessage();
        }
    }

    public static void main(String[] args) {
        System.out.println(define(made -> made));
        System.out.println(define(made -> null));
        System.out.println(define(SoftReference::new));
    }
}
