/*
 * @test
 * @summary invokespecial in an interface checks its receiver, which the verifier has not.
 */

import static testlib.ClassBuilder.newClass;
import static testlib.ClassBuilder.newInterface;

import testlib.BytesLoader;
import testlib.Report;

public class InterfaceSuperCalls {
    public static void main(String[] args) throws Throwable {
        for (String target : new String[] {"Base.inherited", "Own.hidden"}) {
            BytesLoader loader = new BytesLoader(
                    newInterface("Base").textMethod("public inherited", "inherited"),
                    newInterface("Own", "Base").textMethod("private hidden", "hidden").method(
                            "public static on(Ljava/lang/Object;)Ljava/lang/String;",
                            "aload_0, invokestatic Own.call(LOwn;)Ljava/lang/String; interface, areturn").method(
                            "public static call(LOwn;)Ljava/lang/String;",
                            "aload_0, invokespecial " + target + "()Ljava/lang/String; interface, areturn"),
                    newClass("Right").constructor().implementing("Own"),
                    newClass("Wrong").constructor().implementing("Base"));
            Object right = loader.newInstance("Right"), wrong = loader.newInstance("Wrong");
            Report.message(target + ", cold", () -> loader.call("Own", "on", wrong));
            Report.tally(target, 5000, () -> loader.call("Own", "on", right));
            Report.outcome(target + ", hot", () -> loader.call("Own", "on", wrong));
        }
    }
}
