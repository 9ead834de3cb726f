/*
 * @test
 * @summary What programs can see of the classes behind lambdas, concatenation and records' methods.
 */

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import testlib.Report;

public class GeneratedClasses {
    static final List<String> CALLS = new ArrayList<>();

    static class Noisy {
        final String name;

        Noisy(String name) {
            this.name = name;
        }

        @Override
        public boolean equals(Object other) {
            CALLS.add("equals " + name);
            return name != null;
        }

        @Override
        public int hashCode() {
            CALLS.add("hashCode " + name);
            return 5;
        }

        @Override
        public String toString() {
            CALLS.add("toString " + name);
            return name;
        }
    }

    record Three(Noisy a, Noisy b, Noisy c) {
    }

    record Mixed(boolean z, byte b, char c, short s, int i, long j, float f, double d, String text, char[] none) {
    }

    record Empty() {
    }

    interface Stored<T> extends Supplier<T>, Serializable {
    }

    interface Named {
        String get();
    }

    interface Bridged extends Supplier<String>, Named {
    }

    public static void main(String[] args) throws Exception {
        long wide = 1L << 40;
        double real = -0.0;
        Supplier<String> capturing = () -> wide + "" + real + args.length;
        Stored<String> stored = () -> wide + "" + real + args.length;
        Stored<ArrayList<String>> constructing = ArrayList::new;
        Stored<Integer> bound = "four"::length;
        Bridged bridged = () -> "bridged";
        for (Supplier<?> lambda : List.of(constant(), bridged, capturing, stored, constructing, bound)) {
            describe(lambda.getClass());
            Report.outcome("serialised", () -> copy(lambda).get());
        }
        Method replace = stored.getClass().getDeclaredMethod("writeReplace");
        replace.setAccessible(true);
        Report.value("serial form", replace.invoke(stored));
        Report.value("one instance", constant() == constant());
        Report.value("comparator", copy(Comparator.comparing((Function<String, Integer> & Serializable) String::length))
                .compare("a", "bc"));
        Supplier<StackTraceElement[]> tracing = () -> new Throwable().getStackTrace();
        Report.value("trace", Arrays.toString(tracing.get()));

        Noisy a = new Noisy("a"), nameless = new Noisy(null), c = new Noisy("\u20ac");
        Three three = new Three(a, nameless, c);
        Report.value("record", List.of(three.toString(), three.hashCode(), three.equals(three), three.equals(null),
                three.equals(a), three.equals(new Three(c, a, a)), three.equals(new Three(c, nameless, a))));
        Report.value("concatenation", a + "<" + nameless + null + 'x' + 1.5f + (byte) args.length + c + wide + (wide > 0));
        Report.value("calls", CALLS);
        List<Mixed> all = new ArrayList<>();
        for (double d : new double[] {0.0, -0.0, Double.NaN}) {
            all.add(new Mixed(true, (byte) -1, '\u0100', (short) -2, 3, wide, 1, d, null, null));
            all.add(new Mixed(false, (byte) 1, 'c', (short) 2, -3, -wide, (float) d, 1, "t", null));
        }
        for (Mixed m : all) {
            Mixed twin = new Mixed(m.z, m.b, m.c, m.s, m.i, m.j, m.f, m.d, m.text, m.none);
            Report.value(m.toString(), m.hashCode() + " " + all.stream().map(twin::equals).toList());
        }
        Report.value(new Empty().toString(), new Empty().hashCode() + " " + new Empty().equals(new Empty()));
        String text = args.length == 0 ? "text" : "";
        Report.value("a new string", text + "" != text);
    }

    static Supplier<String> constant() {
        return () -> "constant";
    }

    static void describe(Class<?> type) {
        Report.value(type.getName().replaceAll("[0-9]*/.*", ""), List.of(type.isHidden(), type.isSynthetic(), type.getModifiers(),
                type.getNestHost(), List.of(type.getInterfaces()), type.getProtectionDomain() == Noisy.class.getProtectionDomain()));
        for (Member[] members : List.of(type.getDeclaredFields(), type.getDeclaredConstructors(), type.getDeclaredMethods())) {
            Report.value("  members", Arrays.stream(members).map(it -> it.getModifiers() + it.toString().replace(type.getName(), " ")).sorted().toList());
        }
    }

    @SuppressWarnings("unchecked")
    static <T> T copy(T object) throws Exception {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
            out.writeObject(object);
        }
        return (T) new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
    }
}
