//! Generates each `layout::Adapter`, through which the interpreter calls compiled code. Methods whose arguments
//! travel alike share one, and none is ever freed.

use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData, Signature};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::Module;
use davit_abi::MethodBlock;
use davit_classfile::Type;
use davit_runtime::Method;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::mem::offset_of;
use std::sync::LazyLock;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Shape {
    /// Each argument's slot, and whether it goes in a vector register. `None` passes the slots' address instead.
    arguments: Option<Vec<(u16, bool)>>,
    returns_float: bool,
}

struct Adapters {
    module: JITModule,
    made: FxHashMap<Shape, usize>,
}

static ADAPTERS: LazyLock<Mutex<Adapters>> = LazyLock::new(|| {
    let module =
        JITModule::new(JITBuilder::with_isa(davit_compiler::host_isa(), cranelift_module::default_libcall_names()));
    Mutex::new(Adapters { module, made: FxHashMap::default() })
});

/// For the method's own code, or for code that enters one of its loops.
pub fn adapter_for(method: &Method, enters_loop: bool) -> usize {
    let is_float = |ty| matches!(ty, Type::Float | Type::Double);
    let arguments = method
        .argument_types()
        .scan(0, |slot, ty| Some((std::mem::replace(slot, *slot + ty.slots() as u16), is_float(ty))));
    let shape =
        Shape { arguments: (!enters_loop).then(|| arguments.collect()), returns_float: is_float(method.result) };
    let Adapters { module, made } = &mut *ADAPTERS.lock();
    *made.entry(shape).or_insert_with_key(|shape| generate(module, shape))
}

/// Whole slots are passed, since a callee reads only the part that its type uses.
fn generate(module: &mut JITModule, shape: &Shape) -> usize {
    let (flags, register) = (MemFlagsData::trusted(), |is_float| if is_float { F64 } else { I64 });
    let mut context = module.make_context();
    context.func.signature.params.extend([AbiParam::new(I64); 2]);
    context.func.signature.returns.push(AbiParam::new(I64));
    let mut scratch = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut context.func, &mut scratch);
    let block = builder.create_block();
    builder.append_block_params_for_function_params(block);
    builder.switch_to_block(block);
    builder.seal_block(block);

    let mut values = builder.block_params(block).to_vec();
    if let Some(arguments) = &shape.arguments {
        let slots = values.split_off(1)[0];
        values.extend(
            arguments
                .iter()
                .map(|&(slot, is_float)| builder.ins().load(register(is_float), flags, slots, 8 * i32::from(slot))),
        );
    }
    let mut signature = Signature::new(CallConv::SystemV);
    signature.params.extend(values.iter().map(|&value| AbiParam::new(builder.func.dfg.value_type(value))));
    signature.returns.push(AbiParam::new(register(shape.returns_float)));
    let signature = builder.import_signature(signature);
    let entry = builder.ins().load(I64, flags, values[0], offset_of!(MethodBlock, entry) as i32);
    let call = builder.ins().call_indirect(signature, entry, &values);
    let mut result = builder.inst_results(call)[0];
    if shape.returns_float {
        result = builder.ins().bitcast(I64, MemFlagsData::new(), result);
    }
    builder.ins().return_(&[result]);
    builder.finalize(module.target_config());

    let id = module.declare_anonymous_function(&context.func.signature).expect("it has no name to clash");
    module.define_function(id, &mut context).expect("an adapter compiles");
    module.finalize_definitions().expect("there is memory for an adapter");
    module.get_finalized_function(id) as usize
}
