/*
 * @test
 * @summary Lambda, concatenation and record call sites that javac would not write link, or fail to, as on the JDK.
 */

import static testlib.ClassBuilder.newClass;
import static testlib.ClassBuilder.newInterface;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.ToIntFunction;
import testlib.BytesLoader;
import testlib.ClassBuilder;
import testlib.ConstantPool;
import testlib.Report;

public class StandardBootstraps {
    static final String OBJECT = "Ljava/lang/Object;", STRING = "Ljava/lang/String;";
    static final String TYPE = "Ljava/lang/invoke/MethodType;", SITE = ")Ljava/lang/invoke/CallSite;";
    static final String START = "(Ljava/lang/invoke/MethodHandles$Lookup;" + STRING;
    static final String PLAIN = "java/lang/invoke/LambdaMetafactory.metafactory" + START + TYPE + TYPE
            + "Ljava/lang/invoke/MethodHandle;" + TYPE + SITE;
    static final String FLAGGED = "java/lang/invoke/LambdaMetafactory.altMetafactory" + START + TYPE + "[" + OBJECT + SITE;
    static final String CONCATENATE = "java/lang/invoke/StringConcatFactory.makeConcatWithConstants" + START + TYPE
            + STRING + "[" + OBJECT + SITE;
    static final String RECORD = "java/lang/runtime/ObjectMethods.bootstrap" + START + "Ljava/lang/invoke/TypeDescriptor;"
            + "Ljava/lang/Class;" + STRING + "[Ljava/lang/invoke/MethodHandle;)" + OBJECT;
    static final List<String> TYPES = List.of("Z", "C", "S", "I", "J", "F", OBJECT, "Ljava/lang/Number;",
            "Ljava/lang/Integer;", "Ljava/lang/Character;");
    static final Map<String, Object> SAMPLES = Map.of("Z", true, "C", 'c', "S", (short) -3, "I", 1 << 24 | 1, "J", -1L << 40,
            "F", 0.5f, OBJECT, 7, "Ljava/lang/Number;", 7L, "Ljava/lang/Integer;", 7, "Ljava/lang/Character;", 'd');

    public static void main(String[] args) {
        List<String> results = new ArrayList<>(TYPES);
        results.add("V");
        for (String checked : results) {
            for (String actual : results) {
                for (String erased : List.of(checked, OBJECT)) {
                    convertsResult(erased, checked, actual);
                    if (!checked.equals("V") && !actual.equals("V")) {
                        convertsArgument(erased, checked, actual);
                    }
                }
            }
        }
        implementations();
        flags();
        recipes();
        records();
    }

    static String typed(String type, String operation) {
        return switch (type) {
            case "V" -> "";
            case "J" -> "l";
            case "F" -> "f";
            default -> type.length() == 1 ? "i" : "a";
        } + operation;
    }

    static int handle(ClassBuilder c, int kind, String member) {
        return c.pool.methodHandle(kind, c.pool.member(kind <= 4 ? ConstantPool.FIELD : ConstantPool.METHOD, member));
    }

    /** Adds {@code f()}, which pushes the operands and runs the site. */
    static ClassBuilder withSite(ClassBuilder c, String operands, String site, String bootstrap, int... arguments) {
        int index = c.pool.entry(ConstantPool.INVOKE_DYNAMIC, c.bootstrap(bootstrap, arguments), c.pool.nameAndType(site));
        String result = site.substring(site.indexOf(')') + 1);
        return c.method("static f()" + result, operands + "invokedynamic #" + index + ", " + typed(result, "return"));
    }

    static void call(String label, ClassBuilder c, ClassBuilder face, Object... arguments) {
        Report.outcome(label, () -> {
            BytesLoader loader = new BytesLoader(c, face, newInterface("Marker"));
            Object lambda = loader.call("X", "f");
            Method method = Arrays.stream(loader.load("F").getMethods()).filter(m -> m.getName().equals("run")).findAny().get();
            Object result = method.invoke(lambda, arguments);
            return result + " " + (result == null ? "" : result.getClass().getName()) + " "
                    + List.of(lambda.getClass().getInterfaces()) + " " + lambda.getClass().getDeclaredMethods().length;
        });
    }

    static ClassBuilder face(String descriptor) {
        return newInterface("F").method("public abstract run" + descriptor);
    }

    static void convertsArgument(String erased, String checked, String actual) {
        ClassBuilder c = newClass("X");
        String shown = actual.length() > 1 ? OBJECT : actual.equals("S") ? "I" : actual;
        c.method("static body(" + actual + ")" + STRING,
                typed(actual, "load_0") + ", invokestatic java/lang/String.valueOf(" + shown + ")" + STRING + ", areturn");
        withSite(c, "", "run()LF;", PLAIN, c.pool.methodType("(" + erased + ")" + OBJECT),
                handle(c, 6, "X.body(" + actual + ")" + STRING), c.pool.methodType("(" + checked + ")" + STRING));
        call("argument " + erased + checked + actual, c, face("(" + erased + ")" + OBJECT), SAMPLES.get(erased));
    }

    static void convertsResult(String erased, String checked, String actual) {
        ClassBuilder c = newClass("X");
        String value = switch (actual) {
            case "V" -> "";
            case "J" -> "ldc 123456789012L, ";
            case "F" -> "ldc 2F, ";
            case "Ljava/lang/Character;" -> "aconst_null, ";
            default -> actual.length() == 1 ? "iconst_1, " : "ldc 300, invokestatic java/lang/Integer.valueOf(I)Ljava/lang/Integer;, ";
        };
        c.method("static body()" + actual, value + typed(actual, "return"));
        withSite(c, "", "run()LF;", PLAIN, c.pool.methodType("()" + erased), handle(c, 6, "X.body()" + actual),
                c.pool.methodType("()" + checked));
        call("result " + erased + checked + actual, c, face("()" + erased));
    }

    static ClassBuilder host() {
        return newClass("X").constructor().field("static value:" + OBJECT).textMethod("private own", "own")
                .textMethod("public open", "open").textMethod("protected guarded", "guarded").textMethod("static plain", "plain");
    }

    static void implementations() {
        String instance = "new X, dup, invokespecial X.<init>()V, ", supplier = "()" + OBJECT;
        for (int kind : new int[] {5, 6, 7}) {
            for (String name : List.of("X.own", "X.open", "X.guarded", "X.plain", "X.absent", "X.toString", "java/lang/Object.toString")) {
                for (String captured : List.of("", "LX;", OBJECT)) {
                    ClassBuilder c = host();
                    withSite(c, captured.isEmpty() ? "" : instance, "run(" + captured + ")LF;", PLAIN,
                            c.pool.methodType("()V"), handle(c, kind, name + "()" + STRING), c.pool.methodType("()V"));
                    call("kind " + kind + " " + name + " " + captured, c, face("()V"));
                }
            }
        }
        Map<String, ToIntFunction<ClassBuilder>> bodies = new TreeMap<>(Map.of(
                "a field", c -> handle(c, 2, "X.value:" + OBJECT),
                "a constructor", c -> handle(c, 8, "java/util/ArrayList.<init>()V"),
                "an abstract class", c -> handle(c, 8, "java/lang/Number.<init>()V"),
                "a private constructor", c -> handle(c, 8, "java/lang/Math.<init>()V"),
                "a missing class", c -> handle(c, 6, "Absent.f()" + OBJECT),
                "a missing type", c -> handle(c, 6, "X.plain()LAbsent;"),
                "the wrong kind of class", c -> handle(c, 6, "java/util/List.of()Ljava/util/List;"),
                "no handle", c -> c.pool.intValue(1)));
        bodies.forEach((label, body) -> {
            ClassBuilder c = host();
            withSite(c, "", "run()LF;", PLAIN, c.pool.methodType(supplier), body.applyAsInt(c), c.pool.methodType(supplier));
            call(label, c, face(supplier));
        });
        for (ClassBuilder face : List.of(newClass("F"), face(supplier).implementing("java/io/Serializable"),
                face(supplier).version(61).classList("PermittedSubclasses", "X"),
                face(supplier).textMethod("public extra", "").method("static <clinit>()V", "aconst_null, athrow"))) {
            ClassBuilder c = host();
            int type = c.pool.methodType(supplier);
            withSite(c, "", "run()LF;", PLAIN, type, handle(c, 6, "X.plain()" + STRING), type);
            call("an unusual interface", c, face);
        }
    }

    static void flags() {
        String supplier = "()" + OBJECT;
        for (String extras : List.of("0", "1", "8", "2 1 Marker", "3 2 Marker Marker", "2 1 F", "2 1 X", "2 2 Marker", "2 -1",
                "4 1 ()" + STRING, "4 1 " + supplier, "4 1 ()I", "4 1 (I)" + OBJECT, "7 0 0", "0 0", "4 1 Marker")) {
            ClassBuilder c = host();
            List<Integer> arguments = new ArrayList<>(List.of(c.pool.methodType(supplier),
                    handle(c, 6, "X.plain()" + STRING), c.pool.methodType("()" + STRING)));
            for (String word : extras.split(" ")) {
                arguments.add(word.startsWith("(") ? c.pool.methodType(word)
                        : word.matches("-?\\d") ? c.pool.intValue(Integer.parseInt(word)) : c.pool.classRef(word));
            }
            withSite(c, "", "run()LF;", FLAGGED, arguments.stream().mapToInt(index -> index).toArray());
            call("flags " + extras, c, face(supplier));
        }
    }

    static void recipes() {
        for (String recipe : List.of("", "\1", "\1\1", "\2\1", "\1\2", "\1\2\2", "a\0\1\u20ac", "\1\ud800")) {
            for (String site : List.of("(I)" + STRING, "(I)" + OBJECT, "(I)Ljava/lang/Integer;", "(B)" + STRING)) {
                for (int constants = 0; constants < 3; constants++) {
                    ClassBuilder c = newClass("X");
                    int[] arguments = {c.pool.string(recipe), c.pool.string("\1\2"), c.pool.intValue(4)};
                    withSite(c, "bipush -5, ", "join" + site, CONCATENATE, Arrays.copyOf(arguments, constants + 1));
                    Report.outcome("recipe " + List.of(recipe.length(), site, constants),
                            () -> new BytesLoader(c).call("X", "f").toString().chars().boxed().toList());
                }
            }
        }
        ClassBuilder c = newClass("X");
        withSite(c, "aconst_null, ", "join(LAbsent;)" + STRING, CONCATENATE, c.pool.string("\1"));
        Report.outcome("a missing operand type", () -> new BytesLoader(c).call("X", "f"));
    }

    static void records() {
        for (String site : List.of("toString(LX;)" + STRING, "hashCode(LX;)I", "hashCode(LX;)J", "other(LX;)I")) {
            for (String names : List.of("a;b", "a", "", "a;b;", ";b")) {
                for (String getter : List.of("X.b:[C", "X.absent:I")) {
                    ClassBuilder c = newClass("X").constructor().field("private a:B").field("b:[C");
                    withSite(c, "new X, dup, invokespecial X.<init>()V, ", site, RECORD, c.pool.classRef("X"),
                            c.pool.string(names), handle(c, 1, "X.a:B"), handle(c, 1, getter));
                    Report.outcome(site + " " + names + " " + getter, () -> new BytesLoader(c).call("X", "f"));
                }
            }
        }
    }
}
