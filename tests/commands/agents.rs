use crate::Program;

/// `Main` is its own agent. `Patcher` turns each 1000 in `Target` into 2000, and `body` runs with both at hand.
fn with_agent(body: &str) -> Program {
    let program = Program::new(&format!(
        r#"static java.lang.instrument.Instrumentation agent;
        static class Target {{ static int value() {{ return 1000; }} int own() {{ return 1000; }} }}
        static class Patcher implements java.lang.instrument.ClassFileTransformer {{
            public byte[] transform(ClassLoader loader, String name, Class<?> old, java.security.ProtectionDomain domain, byte[] file) {{
                var latin1 = java.nio.charset.StandardCharsets.ISO_8859_1;
                return name.equals("Main$Target") ? new String(file, latin1).replace("\21\3\350", "\21\7\320").getBytes(latin1) : null;
            }}
        }}
        public static void premain(String option, java.lang.instrument.Instrumentation given) {{
            agent = given;
            if ("patch".equals(option)) agent.addTransformer(new Patcher());
        }}
        public static void agentmain(String option, java.lang.instrument.Instrumentation given) {{ agent = given; }}
        static long sum() {{
            long sum = 0;
            for (int i = 0; i < 200_000; i++) sum += Target.value();
            return sum / 200_000;
        }}
        static void patch() throws Exception {{
            agent.addTransformer(new Patcher(), true);
            agent.retransformClasses(Target.class);
        }}
        public static void main(String[] args) throws Throwable {{ {body} }}"#
    ));
    program.write(
        "manifest",
        "Premain-Class: Main\nAgent-Class: Main\nCan-Retransform-Classes: true\nCan-Redefine-Classes: true\n",
    );
    program.davit("--no-cache -m jdk.jartool/sun.tools.jar.Main cfm agent.jar manifest Main.class").expect(0, "");
    program
}

#[test]
fn a_transformed_class_does_not_run_the_code_cached_for_the_original() {
    let program = with_agent(r#"System.out.println("value " + sum());"#);
    for (option, value) in [("", "value 1000"), ("=patch", "value 2000"), ("", "value 1000")] {
        program.davit(&format!("-Xbatch -javaagent:agent.jar{option} Main")).expect(0, value);
    }
}

#[test]
fn retransformation_reaches_a_loop_that_is_running_the_old_method_inlined() {
    let program = with_agent(
        r#"var hot = new java.util.concurrent.CountDownLatch(1);
        Thread spinner = new Thread(() -> { for (int i = 0; Target.value() == 1000; i++) if ((i & 0x3FFFF) == 0x3FFFF) hot.countDown(); });
        spinner.start();
        hot.await();
        long before = sum();
        patch();
        spinner.join();
        System.out.println(before + " then " + sum());"#,
    );
    for mode in ["--Xint", "--Xcomp", "-Xbatch", "-Xbatch"] {
        let outcome = program.davit(&format!("{mode} --stats -javaagent:agent.jar Main"));
        assert_eq!(outcome.expect(0, "1000 then 2000").counter("classes redefined"), 1);
    }
}

#[test]
fn a_redefined_class_still_loses_its_sole_implementation_to_a_later_subclass() {
    let program = with_agent(
        r#"class Frames {
            static Target current = new Target();
            static long sum() { long sum = 0; for (int i = 0; i < 200_000; i++) sum += current.own(); return sum / 200_000; }
        }
        class Late extends Target { public Late() {} int own() { return 3000; } }
        long before = Frames.sum();
        patch();
        long patched = Frames.sum();
        Frames.current = (Target) Class.forName("Main$1Late").getConstructor().newInstance();
        System.out.println(before + " then " + patched + " then " + Frames.sum());"#,
    );
    for _ in 0..2 {
        program.davit("-Xbatch -javaagent:agent.jar Main").expect(0, "1000 then 2000 then 3000");
    }
}

#[test]
fn a_redefined_method_of_the_jdk_runs_in_place_of_its_intrinsic() {
    let program = with_agent(
        r#"byte[] file = Object.class.getResourceAsStream("Math.class").readAllBytes();
        var latin1 = java.nio.charset.StandardCharsets.ISO_8859_1;
        String math = new String(file, latin1);
        // This turns the test in min(long, long) around.
        byte[] swapped = math.replace("\36\40\224\235\0\7\36", "\36\40\224\233\0\7\36").getBytes(latin1);
        long before = 0, after = 0;
        for (int i = 0; i < 100_000; i++) before += Math.min(1L, args.length);
        agent.redefineClasses(
            new java.lang.instrument.ClassDefinition(Math.class, file),
            new java.lang.instrument.ClassDefinition(Math.class, swapped));
        for (int i = 0; i < 100_000; i++) after += Math.min(1L, args.length);
        agent.redefineClasses(
            new java.lang.instrument.ClassDefinition(Math.class, swapped),
            new java.lang.instrument.ClassDefinition(Math.class, file));
        System.out.println(before + " then " + after + " then " + Math.min(1L, args.length));"#,
    );
    for mode in ["--Xint", "-Xbatch", "-Xbatch"] {
        program.davit(&format!("{mode} -javaagent:agent.jar Main")).expect(0, "0 then 100000 then 0");
    }
}

#[test]
fn a_redefined_constructor_of_object_registers_each_finalizer_once() {
    let program = with_agent(
        r#"class Finalizable {
            static final java.util.concurrent.Semaphore FINALIZED = new java.util.concurrent.Semaphore(0);
            protected void finalize() { FINALIZED.release(); }
            static void make() { for (int i = 0; i < 20_000; i++) new Finalizable(); }
        }
        Finalizable.make();
        var latin1 = java.nio.charset.StandardCharsets.ISO_8859_1;
        String file = new String(Object.class.getResourceAsStream("Object.class").readAllBytes(), latin1);
        byte[] other = file.replace("Object.java", "Object.jav2").getBytes(latin1);
        agent.redefineClasses(new java.lang.instrument.ClassDefinition(Object.class, other));
        Finalizable.make();
        System.gc();
        Finalizable.FINALIZED.acquire(39_990);
        System.runFinalization();
        System.out.println("once each: " + (Finalizable.FINALIZED.availablePermits() <= 10));"#,
    );
    for mode in ["--Xint", "--Xcomp", "-Xbatch"] {
        program.davit(&format!("{mode} -javaagent:agent.jar Main")).expect(0, "once each: true");
    }
}

#[test]
fn a_program_attaches_an_agent_to_itself() {
    let program = with_agent(
        r#"long before = sum();
        var self = com.sun.tools.attach.VirtualMachine.attach("" + ProcessHandle.current().pid());
        self.loadAgent("agent.jar");
        if (!self.getAgentProperties().get("sun.java.command").equals("Main")) System.exit(2);
        try { self.loadAgent("missing.jar"); System.exit(3); } catch (com.sun.tools.attach.AgentLoadException e) { }
        patch();
        System.out.println(before + " then " + sum());"#,
    );
    program.davit("-Xbatch -Djdk.attach.allowAttachSelf=true Main").expect(0, "1000 then 2000");
    program
        .davit("-XX:-EnableDynamicAgentLoading -Djdk.attach.allowAttachSelf=true Main")
        .expect(1, "AgentLoadException");
}

#[test]
fn missing_agents_are_refused() {
    let program = Program::with_main("");
    program
        .davit("-agentlib:missing=option Main")
        .expect(1, "Could not find agent library missing on the library path");
    program.davit("-agentpath:./missing.so Main").expect(1, "./missing.so in absolute path");
    program.davit("-agentlib:zip Main").expect(1, "Could not find Agent_OnLoad");
    program.davit("-javaagent:missing.jar Main").expect(1, "missing.jar");
}

#[test]
fn a_running_frame_leaves_old_inlined_code_after_each_way_of_learning_of_the_change() {
    let program = with_agent(
        r#"class Frames {
            static final Object LOCK = new Object();
            static int afterCall(Runnable step) { step.run(); return Target.value(); }
            static int afterThrow(Runnable step) { try { step.run(); throw new Error(); } catch (Error e) { return Target.value(); } }
            static int inShortLoop(Runnable step) {
                int last = 0;
                for (int i = 0; i < 4; i++) { last = Target.value(); if (i == 1) step.run(); }
                return last;
            }
            static int afterLock() { synchronized (LOCK) { return Target.value(); } }
        }
        Runnable[] steps = {() -> {}, () -> {}, () -> {}, () -> { try { patch(); } catch (Exception e) { throw new AssertionError(e); } }};
        java.util.function.ToIntFunction<Runnable> frame = switch (args[0]) {
            case "call" -> Frames::afterCall;
            case "throw" -> Frames::afterThrow;
            case "loop" -> Frames::inShortLoop;
            default -> step -> Frames.afterLock();
        };
        for (int i = 0; i < 100_000; i++) frame.applyAsInt(steps[i % 3]);
        Thread late = new Thread(() -> System.out.println("value " + frame.applyAsInt(steps[3])));
        synchronized (Frames.LOCK) {
            late.start();
            if (args[0].equals("lock")) {
                while (late.getState() != Thread.State.BLOCKED) Thread.yield();
                patch();
            }
        }"#,
    );
    for way in ["call", "throw", "loop", "lock"] {
        for options in ["-Xbatch", "-Xbatch -XX:TieredStopAtLevel=1"] {
            program.davit(&format!("{options} --no-cache -javaagent:agent.jar Main {way}")).expect(0, "value 2000");
        }
    }
}

#[test]
fn replaced_versions_are_freed_unless_a_frame_or_a_trace_has_them() {
    let program = with_agent(
        r#"var latin1 = java.nio.charset.StandardCharsets.ISO_8859_1;
        class Busy {
            static Throwable trace() { return new Throwable("0000"); }
            static String await(java.util.concurrent.Semaphore gate) { gate.acquireUninterruptibly(); return "0000"; }
        }
        String file = new String(Main.class.getResourceAsStream("Main$1Busy.class").readAllBytes(), latin1);
        var gate = new java.util.concurrent.Semaphore(0);
        var waiter = new java.util.concurrent.FutureTask<>(() -> Busy.await(gate));
        Throwable early = null;
        for (int i = 1000; i < 1300; i++) {
            agent.redefineClasses(new java.lang.instrument.ClassDefinition(Busy.class, file.replace("0000", "" + i).getBytes(latin1)));
            if (i == 1001) early = Busy.trace();
            if (i == 1002) for (new Thread(waiter).start(); !gate.hasQueuedThreads(); ) Thread.yield();
            if (i % 20 == 0) for (int n = 0; n < 700; n++) Busy.trace();
            if (i % 100 == 0) System.gc();
        }
        var pool = java.lang.management.ManagementFactory.getMemoryMXBean();
        long before = pool.getNonHeapMemoryUsage().getUsed();
        System.gc();
        gate.release();
        System.out.println(early.getStackTrace()[0] + " " + waiter.get() + " " + Busy.trace().getMessage()
                + " " + (before - pool.getNonHeapMemoryUsage().getUsed() > 90 * file.length()));"#,
    );
    for mode in ["-Xbatch", "--Xcomp"] {
        program
            .davit(&format!("{mode} -javaagent:agent.jar Main"))
            .expect(0, "Busy.trace(Unknown Source) 1002 1299 true");
    }
}
