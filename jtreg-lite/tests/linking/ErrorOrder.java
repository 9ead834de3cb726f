/*
 * @test
 * @summary A file with two faults gets the error that HotSpot finds first.
 */

import static testlib.ClassBuilder.newClass;
import static testlib.ClassBuilder.newInterface;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import testlib.BytesLoader;
import testlib.ClassBuilder;
import testlib.Report;

public class ErrorOrder {
    public static void main(String[] args) {
        Map<String, Supplier<ClassBuilder>> headers = new LinkedHashMap<>();
        headers.put("missing superclass", () -> newClass("C", "Missing"));
        headers.put("missing interface", () -> newClass("C").implementing("Missing"));
        headers.put("own superclass", () -> newClass("C", "C"));
        headers.put("circle of classes", () -> newClass("C", "Below"));
        headers.put("circle through an interface", () -> newClass("C").implementing("Around"));
        headers.put("class as interface", () -> newClass("C").implementing("Plain"));
        headers.put("class as interface, then a missing one", () -> newClass("C").implementing("Plain", "Missing"));
        headers.put("class as interface, missing superclass", () -> newClass("C", "Missing").implementing("Plain"));
        headers.put("missing interface twice", () -> newClass("C").implementing("Missing", "Missing"));
        headers.put("final superclass", () -> newClass("C", "java/lang/String"));
        headers.put("interface below a missing class", () -> newClass("C", "Missing").access("public interface abstract"));
        headers.put("wrong name", () -> newClass("Other"));
        Map<String, UnaryOperator<ClassBuilder>> members = new LinkedHashMap<>();
        members.put("no member", made -> made);
        members.put("repeated field", made -> made.field("public static final a:I").field("public static final a:I"));
        members.put("illegal method", made -> made.method("public abstract final m()V"));
        headers.forEach((header, start) -> members.forEach((member, add) -> Report.outcome(header + ", " + member, () -> {
            BytesLoader loader = new BytesLoader(newClass("Below", "C"), newInterface("Around", "C"), newClass("Plain"));
            return loader.add("C", add.apply(start.get()).toBytes()).load("C");
        })));
    }
}
