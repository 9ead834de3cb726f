import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.CodeElement;
import java.lang.classfile.Instruction;
import java.lang.classfile.MethodModel;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.ConstantDescs;
import java.lang.constant.MethodTypeDesc;
import harness.Checksum;
import harness.Kernel;
import harness.Rng;

public final class ClassFiles extends Kernel {
    private static final ClassDesc NAME = ClassDesc.of("generated.Rules");
    private static final MethodTypeDesc RULE = MethodTypeDesc.of(ConstantDescs.CD_int, ConstantDescs.CD_int);

    private static byte[] build(Rng rng) {
        return ClassFile.of().build(NAME, builder -> {
            for (int m = 0; m < 20; m++) {
                builder.withMethodBody("rule" + m, RULE, ClassFile.ACC_STATIC, code -> {
                    for (int i = 0; i < 8; i++) {
                        code.iload(0).loadConstant(rng.nextInt(100_000)).ixor()
                                .ifThen(block -> block.iload(0).invokestatic(NAME, "rule" + rng.nextInt(20), RULE)
                                        .istore(0));
                    }
                    code.iload(0).ireturn();
                });
            }
        });
    }

    @Override
    protected long iterate(int size, Rng rng) throws Exception {
        Checksum checksum = new Checksum();
        for (int round = 0; round < size; round++) {
            ClassModel model = ClassFile.of().parse(build(rng));
            byte[] instrumented = ClassFile.of().transformClass(model,
                    ClassTransform.transformingMethodBodies((code, element) -> {
                if (element instanceof InvokeInstruction call) {
                    code.ldc(call.name().stringValue()).pop();
                }
                code.with(element);
            }));
            for (MethodModel method : ClassFile.of().parse(instrumented).methods()) {
                for (CodeElement element : method.code().orElseThrow()) {
                    if (element instanceof Instruction instruction) {
                        checksum.add(instruction.opcode().bytecode());
                    }
                }
            }
        }
        return checksum.value();
    }

    public static void main(String[] args) throws Exception {
        new ClassFiles().run(args);
    }
}
