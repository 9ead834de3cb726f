import com.sun.jdi.*;
import com.sun.jdi.event.*;
import com.sun.jdi.request.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Debugs Target on the VM that the arguments launch, and prints what it sees. */
public class Scenarios {
    interface Scenario {
        void play(Session session) throws Exception;
    }

    public static void main(String[] args) throws Exception {
        List<String> launcher = List.of(args);
        play(launcher, "locals", Scenarios::locals);
        play(launcher, "events", Scenarios::events);
        play(launcher, "interventions", Scenarios::interventions);
        play(launcher, "spin", Scenarios::spin);
        if (Runtime.version().feature() >= 21) {
            play(launcher, "virtual", Scenarios::virtual);
        }
    }

    static void play(List<String> launcher, String name, Scenario scenario) throws Exception {
        System.out.println("--- " + name);
        Session session = new Session(launcher, name);
        try {
            session.runTo("warm");
            scenario.play(session);
            session.finish();
        } finally {
            session.process.destroyForcibly();
        }
    }

    static void locals(Session s) throws Exception {
        s.runTo("paused");
        s.show("at a breakpoint that was set late");
        s.thread.ownedMonitorsAndFrames().forEach(held -> System.out.println("a monitor at depth " + held.stackDepth()));
        s.set(1, "scale", s.vm.mirrorOf(100.0));
        s.set(2, "name", s.vm.mirrorOf("a longer name"));
        s.step(StepRequest.STEP_OUT);
        s.show("after a step out");
        Method parse = s.target.methodsByName("parse").get(0);
        System.out.println("a call gives " + ((ClassType) s.target).invokeMethod(s.thread, parse, List.of(s.vm.mirrorOf("77")), 0));
        s.step(StepRequest.STEP_INTO);
        s.show("after a step in");
    }

    static void events(Session s) throws Exception {
        Event write = s.await(s.requests.createModificationWatchpointRequest(s.target.fieldByName("total")));
        s.show("total is set to " + ((ModificationWatchpointEvent) write).valueToBe());
        MethodExitRequest exits = s.requests.createMethodExitRequest();
        exits.addClassFilter("Target");
        exits.addCountFilter(2);
        s.show("a method returns " + ((MethodExitEvent) s.await(exits)).returnValue());
        ExceptionEvent thrown = (ExceptionEvent) s.await(s.requests.createExceptionRequest(null, true, true));
        s.show(Session.describe(thrown.exception()) + " will be caught at " + thrown.catchLocation());
    }

    static void interventions(Session s) throws Exception {
        s.runTo("scaled");
        s.thread.popFrames(s.thread.frame(1));
        s.show("after popping two frames");
        String file = Files.readString(Path.of("Target.class"), StandardCharsets.ISO_8859_1);
        // `bipush 7`, then `iadd`.
        byte[] changed = file.replace("\20\7\140", "\20\11\140").getBytes(StandardCharsets.ISO_8859_1);
        s.vm.redefineClasses(Map.of(s.target, changed));
        s.runTo("scaled");
        System.out.println("the new code has made " + s.thread.frame(0).getValue(s.thread.frame(0).visibleVariableByName("unused")));
        s.thread.forceEarlyReturn(s.vm.mirrorOf(1000L));
    }

    static void spin(Session s) throws Exception {
        do {
            s.vm.resume();
            Thread.sleep(200);
            s.vm.suspend();
        } while (!((BooleanValue) s.target.getValue(s.target.fieldByName("isSpinning"))).value());
        Value before = s.target.getValue(s.target.fieldByName("total"));
        Thread.sleep(50);
        System.out.println("it stands still: " + before.equals(s.target.getValue(s.target.fieldByName("total"))));
        s.set(0, "goal", s.vm.mirrorOf(0));
    }

    static void virtual(Session s) throws Exception {
        s.runTo("virtual");
        s.step(StepRequest.STEP_OVER);
        s.step(StepRequest.STEP_OVER);
        s.show("after a step over a yield");
        s.runTo("scaled");
        s.show("at a breakpoint in a virtual thread");
        s.set(0, "scale", s.vm.mirrorOf(10.0));
    }
}
