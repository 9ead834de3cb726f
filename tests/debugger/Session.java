import com.sun.jdi.*;
import com.sun.jdi.connect.Connector;
import com.sun.jdi.connect.ListeningConnector;
import com.sun.jdi.event.Event;
import com.sun.jdi.event.LocatableEvent;
import com.sun.jdi.request.*;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;

/** A debugger's side of one run of Target, in which a line is named by the comment at its end. */
class Session {
    final Process process;
    final VirtualMachine vm;
    final EventRequestManager requests;
    final ReferenceType target;
    ThreadReference thread;

    Session(List<String> launcher, String scenario) throws Exception {
        ListeningConnector connector = Bootstrap.virtualMachineManager().listeningConnectors().get(0);
        Map<String, Connector.Argument> arguments = connector.defaultArguments();
        arguments.get("localAddress").setValue("127.0.0.1");
        String address = "127.0.0.1:" + connector.startListening(arguments).replaceAll(".*:", "");
        String virtual = Runtime.version().feature() >= 21 ? ",includevirtualthreads=y" : "";
        List<String> command = new ArrayList<>(launcher);
        command.addAll(List.of("-agentlib:jdwp=transport=dt_socket,address=" + address + virtual, "Target", scenario));
        process = new ProcessBuilder(command).redirectErrorStream(true).start();
        vm = connector.accept(arguments);
        connector.stopListening(arguments);
        requests = vm.eventRequestManager();
        vm.eventQueue().remove();
        ClassPrepareRequest prepared = requests.createClassPrepareRequest();
        prepared.addClassFilter("Target");
        await(prepared);
        target = vm.classesByName("Target").get(0);
    }

    Event await(EventRequest request) throws Exception {
        request.enable();
        vm.resume();
        Event event = vm.eventQueue().remove().eventIterator().nextEvent();
        requests.deleteEventRequest(request);
        if (event instanceof LocatableEvent located) {
            thread = located.thread();
        }
        return event;
    }

    void runTo(String label) throws Exception {
        List<String> lines = Files.readAllLines(Path.of("Target.java"));
        int line = 1 + lines.indexOf(lines.stream().filter(text -> text.endsWith("// " + label)).findFirst().orElseThrow());
        await(requests.createBreakpointRequest(target.locationsOfLine(line).get(0)));
    }

    void step(int depth) throws Exception {
        StepRequest request = requests.createStepRequest(thread, StepRequest.STEP_LINE, depth);
        request.addClassFilter("Target");
        await(request);
    }

    void set(int depth, String variable, Value value) throws Exception {
        StackFrame frame = thread.frame(depth);
        frame.setValue(frame.visibleVariableByName(variable), value);
    }

    void show(String title) throws Exception {
        System.out.println(title);
        for (StackFrame frame : thread.frames()) {
            if (frame.location().declaringType().equals(target)) {
                List<String> locals = new ArrayList<>();
                frame.visibleVariables().forEach(variable -> locals.add(variable.name() + "=" + describe(frame.getValue(variable))));
                System.out.println("  " + frame.location().method().name() + ":" + frame.location().lineNumber() + " " + locals);
            }
        }
    }

    static String describe(Value value) {
        if (!(value instanceof ObjectReference object) || value instanceof StringReference) {
            return String.valueOf(value);
        }
        ReferenceType type = object.referenceType();
        List<Field> fields = type.name().startsWith("Target$P") ? type.fields() : List.of();
        return type.name() + fields.stream().map(field -> describe(object.getValue(field))).toList();
    }

    void finish() throws Exception {
        vm.dispose();
        process.inputReader().lines().forEach(line -> System.out.println("it prints " + line));
        System.out.println("status " + process.waitFor());
    }
}
