//! Classes that the VM reads from the class path itself. The JDK's own VM says what each must be.

use crate::{Program, support};

/// `Main make` writes jars and folders of classes `p.C00` and so on, each of which says where it came from.
const MEMBERS: &str = r#"
    static byte[] variant(int number, char origin) throws Exception {
        String text = new String(java.nio.file.Files.readAllBytes(java.nio.file.Path.of("p/C00.class")), "ISO-8859-1");
        return text.replace("C00", "C%02d".formatted(number)).replace("from ?", "from " + origin).getBytes("ISO-8859-1");
    }
    static void file(String folder, int number) throws Exception {
        var path = java.nio.file.Path.of(folder, "p", "C%02d.class".formatted(number));
        java.nio.file.Files.createDirectories(path.getParent());
        java.nio.file.Files.write(path, variant(number, folder.charAt(0)));
    }
    static void jar(String name, int count, String attributes) throws Exception {
        var manifest = new java.util.jar.Manifest(new java.io.ByteArrayInputStream(("Manifest-Version: 1.0\n" + attributes).getBytes()));
        var bytes = new java.io.ByteArrayOutputStream();
        if (!name.equals("odd.jar")) bytes.write("a script may come first".getBytes());
        try (var out = new java.util.jar.JarOutputStream(bytes, manifest)) {
            if (name.equals("odd.jar")) out.setComment("PK\5\6" + "\0".repeat(30) + "PK\5\6 is how the last record starts");
            for (int number = 0; number < count; number++) {
                var entry = new java.util.zip.ZipEntry("p/C%02d.class".formatted(number));
                if (number == 12) entry.setExtra(java.nio.ByteBuffer.allocate(1028).putInt(0x77770004).array());
                byte[] file = variant(number == 13 ? 14 : number, name.charAt(0));
                out.putNextEntry(entry);
                out.write(file, 0, file.length - (number == 15 ? 5 : 0));
            }
            for (String odd : new String[] {"META-INF/versions/11/p/C16.class", "p/D17.class"}) {
                out.putNextEntry(new java.util.zip.ZipEntry(odd));
                out.write(variant(odd.contains("16") ? 16 : 17, 'x'));
            }
        }
        java.nio.file.Files.write(java.nio.file.Path.of(name), bytes.toString("ISO-8859-1").replace("p/D17", "p/C17").getBytes("ISO-8859-1"));
    }
    static Object field(Object object, String holder, String name) throws Exception {
        var field = Class.forName("jdk.internal.loader." + holder).getDeclaredField(name);
        field.setAccessible(true);
        return field.get(object);
    }
    public static void main(String[] args) throws Exception {
        if (args.length > 0) {
            jar("a.jar", 30, "Multi-Release: true\n");
            jar("b.jar", 60, "");
            jar("odd.jar", 5, "");
            new java.util.zip.ZipOutputStream(new java.io.FileOutputStream("empty.jar")).close();
            jar("sealed.jar", 30, "Sealed: true\n");
            for (int number : new int[] {25, 31, 32, 33}) file("late", number);
            file("early", 20);
            return;
        }
        var added = java.nio.file.Path.of("early/p/C21.class");
        java.nio.file.Files.deleteIfExists(added);
        for (int number = 0; number <= 60; number++) {
            if (number == 18) file("early", 21);
            if (number == 24 && Boolean.getBoolean("swap")) {
                Main.class.getResource("nowhere");
                Object path = field(ClassLoader.getSystemClassLoader(), "BuiltinClassLoader", "ucp");
                java.util.Collections.swap((java.util.List<?>) field(path, "URLClassPath", "loaders"), 0, 2);
            }
            try {
                Class<?> loaded = Class.forName("p.C%02d".formatted(number));
                var source = loaded.getProtectionDomain().getCodeSource();
                System.out.println(number + " " + loaded.getField("ORIGIN").get(null) + " " + source);
            } catch (LinkageError | ClassNotFoundException | SecurityException error) {
                System.out.println(number + " " + error.getClass() + " " + error.getStackTrace()[1].getMethodName());
            }
        }
    }"#;

fn program() -> Program {
    let program = Program::new(MEMBERS);
    program.write("C00.java", r#"package p; public class C00 { public static String ORIGIN = "from ?"; }"#);
    support::javac(["C00.java"], program.0.path());
    program.davit("--no-cache Main make").expect(0, "");
    program.shell("mkdir main && mv Main.class main").expect(0, "");
    program
}

/// Gives the output, and how many classes a warm run has read itself.
fn as_on_the_jdk(program: &Program, arguments: &str) -> (String, u64) {
    let expected = support::run(support::JAVA_HOME.join("bin/java"), arguments.split(' '), program.0.path());
    let runs = [0; 3].map(|_| program.davit(&format!("--stats {arguments}")));
    runs.iter().for_each(|run| assert_eq!(run.expect(0, "").stdout, expected.stdout));
    (expected.stdout, runs[2].counter("classes read without their loader"))
}

#[test]
fn each_class_comes_from_where_the_loader_would_take_it() {
    let (output, read) = as_on_the_jdk(&program(), "-cp main:early:a.jar:missing.jar:empty.jar:late:b.jar Main");
    for line in ["12 from a", "16 from x", "17 from x", "21 from e", "25 from a", "33 from l", "59 from b"] {
        assert!(output.contains(line), "{output}");
    }
    assert!(read > 40, "{read}");
}

#[test]
fn a_sealed_package_takes_no_class_from_elsewhere() {
    let (output, read) = as_on_the_jdk(&program(), "-cp main:sealed.jar:late:b.jar Main");
    assert_eq!(output.matches("SecurityException").count(), 30, "{output}");
    assert!(read > 15, "{read}");
}

#[test]
fn reflection_may_rearrange_the_search_path() {
    let options = "--add-opens=java.base/jdk.internal.loader=ALL-UNNAMED -Dswap=true";
    let (output, read) = as_on_the_jdk(&program(), &format!("{options} -cp main:a.jar:b.jar Main"));
    assert!(output.contains("23 from a") && output.contains("24 from b") && read > 5, "{output}");
}

#[test]
fn the_boot_class_path_comes_first() {
    let program = program();
    let (output, read) = as_on_the_jdk(&program, "-Xbootclasspath/a:late -cp main:a.jar Main");
    assert!(output.contains("25 from l") && read == 0, "{output}");
    let (output, _) = as_on_the_jdk(&program, "-Xbootclasspath/a:b.jar -cp main:late Main");
    assert!(output.contains("12 from b") && output.contains("33 from b"), "{output}");
}

#[test]
fn a_comment_is_not_taken_for_the_end_of_a_jar() {
    program().davit("-Xbootclasspath/a:odd.jar -cp main:b.jar Main").expect(0, "4 from o");
}
