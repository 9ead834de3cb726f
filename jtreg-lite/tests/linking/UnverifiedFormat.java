/*
 * @test
 * @summary Without verification, faults of format that do no harm are excused, and broken files are still refused.
 * @run main/othervm -Xverify:none UnverifiedFormat
 */

import java.util.Arrays;
import testlib.BytesLoader;
import testlib.ClassBuilder;
import testlib.Report;

public class UnverifiedFormat {
    static ClassBuilder sound() {
        return ClassBuilder.newClass("C").textMethod("public static name", "C");
    }

    static void load(String label, byte[] file) {
        Report.outcome(label, () -> new BytesLoader().add("C", file).call("C", "name"));
    }

    public static void main(String[] args) {
        load("a method twice", sound().textMethod("twice", "1").textMethod("twice", "2").toBytes());
        load("a field twice", sound().field("static twice:J").field("static twice:J").toBytes());
        load("an interface twice", sound().implementing("java/io/Serializable", "java/io/Serializable").toBytes());
        load("a semicolon in a name", sound().textMethod("static a;b", "unused").toBytes());
        load("a dash in an old name", sound().version(48).field("a-b:I").toBytes());
        load("a dot in a descriptor", sound().field("dotted:Ljava.lang.String;").toBytes());
        load("public and private", sound().field("public private both:I").toBytes());
        load("abstract and final", sound().access("public abstract final").toBytes());
        load("an empty try block", sound().method("static f()V", "a: return, catch a a a any").toBytes());
        byte[] file = sound().toBytes();
        load("extra bytes", Arrays.copyOf(file, file.length + 1));
    }
}
