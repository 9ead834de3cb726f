/*
 * @test
 * @summary A class stays loaded while compiled code may still ask an object for it.
 * @run main/othervm -Xbatch ClassOfDeadObject
 */

import static testlib.ClassBuilder.newClass;

import testlib.BytesLoader;
import testlib.Report;

public class ClassOfDeadObject {
    static Object source;
    static boolean collects;

    static String name() {
        Object object = source;
        source = null;
        if (object.getClass().isArray()) {
            return "array";
        }
        if (collects) {
            replaceClasses();
        }
        return object.getClass().getName();
    }

    /** Unloads what it can, and has other classes take that memory. */
    static synchronized void replaceClasses() {
        if (++replacements > 100) {
            System.gc();
            for (int i = 0; i < 20; i++) {
                new BytesLoader().define(newClass("Other"));
            }
        }
    }

    static int replacements;

    static void offerFreshClass() throws Exception {
        source = new BytesLoader(newClass("Fresh").constructor()).newInstance("Fresh");
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < Report.HOT; i++) {
            source = args;
            name();
            source = "";
            collects = i < 100;
            name();
        }
        collects = true;
        for (int i = 0; i < 3; i++) {
            offerFreshClass();
            Report.value("class", name());
        }
    }
}
