import com.sun.jdi.AbsentInformationException;
import com.sun.jdi.Bootstrap;
import com.sun.jdi.ClassNotLoadedException;
import com.sun.jdi.Field;
import com.sun.jdi.LocalVariable;
import com.sun.jdi.Location;
import com.sun.jdi.StackFrame;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.VMDisconnectedException;
import com.sun.jdi.Value;
import com.sun.jdi.VirtualMachine;
import com.sun.jdi.connect.AttachingConnector;
import com.sun.jdi.connect.Connector;
import com.sun.jdi.event.VMStartEvent;
import com.sun.jdi.request.EventRequest;
import com.sun.jdi.request.EventRequestManager;
import com.sun.jdi.request.StepRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;

/**
 * A debugger that must make no difference. It keeps stopping a program, writes back the locals that it reads, and asks for
 * breakpoints, watchpoints, steps and exceptions.
 */
class Disturber {
    static final String OPTION = "-agentlib:jdwp=transport=dt_socket,server=y,suspend=y,address=127.0.0.1:0";
    static final String GREETING = "Listening for transport dt_socket at address: ";
    private static final int MOST_STOPS = 400;

    private final Random random = new Random();
    private final List<EventRequest> requests = new ArrayList<>();
    private VirtualMachine vm;

    /** Gives what went wrong, if anything did. */
    List<String> disturb(String greeting) {
        try {
            AttachingConnector connector = Bootstrap.virtualMachineManager().attachingConnectors().stream()
                    .filter(candidate -> candidate.transport().name().equals("dt_socket")).findFirst().orElseThrow();
            Map<String, Connector.Argument> arguments = connector.defaultArguments();
            arguments.get("hostname").setValue("127.0.0.1");
            arguments.get("port").setValue(greeting.substring(GREETING.length()));
            vm = connector.attach(arguments);
            ThreadReference main = ((VMStartEvent) vm.eventQueue().remove().eventIterator().nextEvent()).thread();
            for (int stop = 0; stop < MOST_STOPS; stop++) {
                vm.resume();
                Thread.sleep(1 + random.nextInt(6));
                vm.suspend();
                visit(main);
            }
            vm.resume();
        } catch (VMDisconnectedException ended) {
            return List.of();
        } catch (Exception e) {
            return isEnding() ? List.of() : List.of("the debugger got " + e);
        }
        return List.of();
    }

    /** Requests fail in several ways while a VM ends. */
    private boolean isEnding() {
        try {
            boolean hasMain = vm.allThreads().stream().anyMatch(thread -> thread.name().equals("main"));
            vm.resume();
            return !hasMain;
        } catch (RuntimeException e) {
            return vm != null;
        }
    }

    private void visit(ThreadReference thread) throws Exception {
        vm.eventRequestManager().deleteEventRequests(requests);
        requests.clear();
        for (StackFrame frame : thread.frames()) {
            if (frame.location().declaringType().name().indexOf('.') < 0 && !frame.location().method().isNative()) {
                try {
                    writeBack(frame);
                    ask(frame);
                } catch (AbsentInformationException | ClassNotLoadedException e) {
                    // Lambdas' classes have no debug information, and a null variable's type need not have been loaded.
                }
            }
        }
    }

    private void writeBack(StackFrame frame) throws Exception {
        boolean writes = random.nextInt(4) == 0;
        for (Map.Entry<LocalVariable, Value> local : frame.getValues(frame.visibleVariables()).entrySet()) {
            // The protocol does not keep a NaN's bits.
            if (writes && !String.valueOf(local.getValue()).equals("NaN")) {
                frame.setValue(local.getKey(), local.getValue());
            }
        }
    }

    private void ask(StackFrame frame) throws AbsentInformationException {
        EventRequestManager manager = vm.eventRequestManager();
        List<Location> lines = frame.location().method().allLineLocations();
        List<Field> fields = frame.location().declaringType().fields();
        int kind = random.nextInt(40);
        EventRequest request = switch (kind) {
            case 0, 1, 2 -> lines.isEmpty() ? null : manager.createBreakpointRequest(pick(lines));
            case 3 -> fields.isEmpty() ? null : manager.createModificationWatchpointRequest(pick(fields));
            case 4 -> manager.createExceptionRequest(null, true, true);
            case 5 -> manager.createMethodExitRequest();
            case 6, 7, 8 -> manager.stepRequests().isEmpty()
                    ? manager.createStepRequest(frame.thread(), StepRequest.STEP_LINE, StepRequest.STEP_INTO + kind - 6)
                    : null;
            default -> null;
        };
        if (request != null) {
            request.setSuspendPolicy(EventRequest.SUSPEND_NONE);
            request.addCountFilter(1 + random.nextInt(20));
            request.enable();
            requests.add(request);
        }
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
