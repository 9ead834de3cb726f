//! Builds and links one function.

use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{AbiParam, InstBuilder, Signature, Type, Value};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::Module;
use parking_lot::Mutex;
use std::sync::LazyLock;

/// Returning these fills every register that a result can be in.
pub const ALL_RESULTS: [Type; 4] = [I64, I64, F64, F64];

static MODULE: LazyLock<Mutex<JITModule>> = LazyLock::new(|| {
    let flags = [("enable_pinned_reg", "true"), ("preserve_frame_pointers", "true")];
    let builder = JITBuilder::with_flags(&flags, cranelift_module::default_libcall_names());
    Mutex::new(JITModule::new(builder.expect("Cranelift supports this processor")))
});

fn signature(parameters: impl Iterator<Item = Type>, results: &[Type]) -> Signature {
    let returns = results.iter().copied().map(AbiParam::new).collect();
    Signature { params: parameters.map(AbiParam::new).collect(), returns, call_conv: CallConv::SystemV }
}

/// Gives the function's address, unless there is no executable memory for it. `body` gets its parameters, and gives its results.
pub fn define(
    parameters: &[Type],
    results: &[Type],
    body: impl FnOnce(&mut FunctionBuilder, &[Value]) -> Vec<Value>,
) -> Option<usize> {
    let module = &mut *MODULE.lock();
    let (mut context, mut scratch) = (module.make_context(), FunctionBuilderContext::new());
    context.func.signature = signature(parameters.iter().copied(), results);
    let mut builder = FunctionBuilder::new(&mut context.func, &mut scratch);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    let parameters = builder.block_params(entry).to_vec();
    let results = body(&mut builder, &parameters);
    builder.ins().return_(&results);
    builder.seal_all_blocks();
    builder.finalize(module.target_config());

    let id = module.declare_anonymous_function(&context.func.signature).expect("it has no name to clash");
    module.define_function(id, &mut context).ok()?;
    module.finalize_definitions().ok()?;
    Some(module.get_finalized_function(id) as usize)
}

pub fn call(builder: &mut FunctionBuilder, function: Value, arguments: &[Value], results: &[Type]) -> Vec<Value> {
    let signature = signature(arguments.iter().map(|&argument| builder.func.dfg.value_type(argument)), results);
    let signature = builder.import_signature(signature);
    let call = builder.ins().call_indirect(signature, function, arguments);
    builder.inst_results(call).to_vec()
}

pub fn address(builder: &mut FunctionBuilder, function: *const ()) -> Value {
    builder.ins().iconst(I64, function as i64)
}
