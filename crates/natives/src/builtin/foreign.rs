//! The foreign function API's stubs.

use crate::attachment;
use crate::env::Env;
use crate::support::{elements, required};
use crate::typed::{Native, native};
use davit_classfile::{Type, access};
use davit_foreign::{Downcall, Place, Registers, upcall_stub};
use davit_runtime::base::fences;
use davit_runtime::model::Special;
use davit_runtime::services::objects::exceptions::{OUT_OF_MEMORY, UNSUPPORTED_OPERATION};
use davit_runtime::services::objects::known;
use davit_runtime::{Global, Handle, Method, MethodRef, Result, Thread, Value};
use davit_runtime_stubs::arch::adapters::adapter_for;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::LazyLock;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

davit_runtime::known! {
    STORAGE = "jdk/internal/foreign/abi/VMStorage" { STORAGE_KIND: u8 = "type", STORAGE_INDEX: i32 = "indexOrOffset" }
    CALL_REGISTERS = "jdk/internal/foreign/abi/UpcallLinker$CallRegs" {
        ARGUMENT_STORAGE: Reference = "argRegs",
        RESULT_STORAGE: Reference = "retRegs",
    }
    METHOD_TYPE = "java/lang/invoke/MethodType" { RESULT_TYPE: Reference = "rtype", PARAMETER_TYPES: Reference = "ptypes" }
    METHOD_HANDLE = "java/lang/invoke/MethodHandle" { HANDLE_TYPE: Reference = "type" }
}

pub static NATIVES: &[Native] = &[
    native("makeDowncallStub", make_downcall),
    // Downcalls of one shape share a stub, which stays.
    native("freeDowncallStub0", |_: i64| true),
    native("makeUpcallStub", make_upcall),
    native("freeUpcallStub0", free_upcall),
];

fn place(thread: &Thread, storage: Handle, is_result: bool) -> Result<Place> {
    let (kind, index) = (storage.get(&STORAGE_KIND), storage.get(&STORAGE_INDEX));
    let unknown =
        || thread.throw(&UNSUPPORTED_OPERATION, format!("davit cannot pass a value in storage {kind}:{index}"));
    Place::decode(kind, index as usize, is_result).ok_or_else(unknown)
}

fn parameters(thread: &Thread, method_type: Handle, storage: Handle) -> Result<Vec<(Type, Option<Place>)>> {
    let types = elements(required(thread, method_type.get(&PARAMETER_TYPES))?).flatten();
    let placed = |(class, storage): (Handle, Option<Handle>)| {
        Ok((class.as_class().value_type(), storage.map(|storage| place(thread, storage, false)).transpose()?))
    };
    types.zip(elements(storage)).map(placed).collect()
}

fn result_places(thread: &Thread, storage: Handle) -> Result<Vec<Place>> {
    elements(storage).flatten().map(|storage| place(thread, storage, true)).collect()
}

/// Gives the address of a method, whose code is the stub.
#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn make_downcall(
    thread: &Thread,
    method_type: Handle,
    _abi: Handle,
    argument_storage: Handle,
    result_storage: Handle,
    _needs_buffer: bool,
    _captured_state: i32,
    needs_transition: bool,
) -> Result<i64> {
    static MADE: LazyLock<Mutex<FxHashMap<Downcall, MethodRef>>> = LazyLock::new(Mutex::default);
    let downcall = Downcall {
        parameters: parameters(thread, method_type, argument_storage)?,
        result: required(thread, method_type.get(&RESULT_TYPE))?.as_class().value_type(),
        result_places: result_places(thread, result_storage)?,
        is_critical: !needs_transition,
    };
    fences::make_asymmetric();
    let holder = known::NATIVE_ENTRY_POINT.get();
    let make = |downcall: &Downcall| {
        let stub = downcall.generate()?;
        let part = |ty: Type| if ty == Type::Reference { b"Ljava/lang/Object;".to_vec() } else { vec![ty.letter()] };
        let parameters: Vec<_> = downcall.parameters.iter().flat_map(|&(ty, _)| part(ty)).collect();
        let descriptor = [b"(", &*parameters, b")", &part(downcall.result)].concat();
        let declaration = davit_classfile::Method::new(access::STATIC | access::NATIVE, b"downcall", descriptor.leak());
        let method = Method::made_up(holder, declaration, Special::Downcall);
        method.block.entry.store(stub, Release);
        method.block.adapter.store(adapter_for(method, false), Release);
        Some(method)
    };
    let find_or_make = || {
        let made = &mut *MADE.lock();
        made.get(&downcall).copied().or_else(|| {
            let method = make(&downcall)?;
            made.insert(downcall, method);
            Some(method)
        })
    };
    let method = thread.blocking(find_or_make);
    Ok(method.ok_or_else(|| thread.throw(&OUT_OF_MEMORY, "Failed to allocate downcall stub"))?.address().into())
}

struct Upcall {
    target: Global,
    /// What runs the target. A handle may get a new form, but its earlier ones serve as well.
    entry: MethodRef,
    /// Keeps the entry's class loaded.
    _member: Global,
    parameters: Vec<(Type, Option<Place>)>,
    /// One for each register of the result.
    result_places: [Option<Place>; 2],
}

/// What a stub calls at present: null, or a box.
type Binding = AtomicPtr<Upcall>;

#[derive(Default)]
struct Stubs {
    /// By their addresses.
    all: FxHashMap<usize, &'static Binding>,
    free: Vec<usize>,
}

static STUBS: LazyLock<Mutex<Stubs>> = LazyLock::new(Mutex::default);

fn make_upcall(
    thread: &Thread,
    target: Handle,
    _abi: Handle,
    storage: Handle,
    _: bool,
    _buffer_size: i64,
) -> Result<i64> {
    let (method_type, arguments) = (required(thread, target.get(&HANDLE_TYPE))?, storage.get(&ARGUMENT_STORAGE));
    let places = result_places(thread, required(thread, storage.get(&RESULT_STORAGE))?)?;
    let member = required(thread, target.get(&known::HANDLE_FORM).and_then(|form| form.get(&known::FORM_ENTRY)))?;
    // SAFETY: a resolved member name keeps its method's class loaded.
    let entry = unsafe { Method::at(member.get(&known::MEMBER_TARGET) as u32) };
    entry.holder().initialise(thread)?;
    let upcall = Upcall {
        entry,
        _member: Global::new(member),
        parameters: parameters(thread, method_type, required(thread, arguments)?)?,
        result_places: [0, 1].map(|index| places.get(index).copied()),
        target: Global::new(target),
    };
    Ok(bind_stub(upcall).ok_or_else(|| thread.throw(&OUT_OF_MEMORY, "Failed to allocate upcall stub"))? as i64)
}

/// Gives the stub's address.
fn bind_stub(upcall: Upcall) -> Option<usize> {
    let stubs = &mut *STUBS.lock();
    let address = stubs.free.pop().or_else(|| {
        let binding = &*Box::leak(Box::default());
        let address = upcall_stub(receive, binding)?;
        stubs.all.insert(address, binding);
        Some(address)
    })?;
    stubs.all[&address].store(Box::into_raw(Box::new(upcall)), Release);
    Some(address)
}

fn free_upcall(address: i64) -> bool {
    let stubs = &mut *STUBS.lock();
    let upcall = stubs.all.get(&(address as usize)).map(|binding| binding.swap(std::ptr::null_mut(), AcqRel));
    // SAFETY: `bind_stub` made the box. A call that is under way has finished with it, and no other may begin.
    let upcall = upcall.filter(|upcall| !upcall.is_null()).map(|upcall| unsafe { Box::from_raw(upcall) });
    upcall.map(|_| stubs.free.push(address as usize)).is_some()
}

/// # Safety
/// C code has called the stub with the arguments that its upcall describes.
unsafe extern "C" fn receive(binding: &'static Binding, registers: &mut Registers, stack: *const u64) {
    let thread =
        Thread::try_current().or_else(attachment::attach_until_exit).expect("the thread can attach for an upcall");
    Env::of(thread).enter(|thread| {
        // SAFETY: the caller's promise; and only bits go back to C.
        if let Err(thrown) = unsafe { thread.scope_unchecked(|| Upcall::run(binding, thread, registers, stack)) } {
            panic!("an upcall has thrown {}, which C code cannot catch", thread.take_exception(thrown).class());
        }
    });
}

impl Upcall {
    /// # Safety
    /// As for `receive`.
    unsafe fn run(binding: &Binding, thread: &Thread, registers: &mut Registers, stack: *const u64) -> Result<()> {
        // SAFETY: the caller's promise. It is not used once its target has run, which may close the arena.
        let upcall = unsafe { binding.load(Acquire).as_ref() }.expect("an upcall's arena is still open");
        let (mut buffer, result_places, target) =
            ([0u64; 4], upcall.result_places, required(thread, upcall.target.get(thread))?);
        let method = upcall.entry;
        thread.check_native_stack()?;
        let mut slots = SmallVec::<[u64; 16]>::new();
        slots.push(Value::from(target).bits());
        for &(ty, place) in &upcall.parameters {
            let bits = match place {
                Some(Place::Integer(index)) => registers.integers[index],
                Some(Place::Vector(index)) => registers.vectors[index],
                // SAFETY: the caller's promise.
                Some(Place::Stack(index)) => unsafe { *stack.add(index) },
                _ => buffer.as_mut_ptr() as u64,
            };
            if ty.slots() == 2 {
                slots.push(bits);
                slots.push(0);
            } else {
                // SAFETY: no parameter is a reference.
                slots.push(unsafe { Value::from_bits(bits, ty) }.bits());
            }
        }
        // SAFETY: a handle's entry takes the handle, and then the parameters of its type.
        let result = unsafe { Value::from_bits(thread.call_with_slots(method, &slots)?, method.result) };
        let mut word = 0;
        for place in result_places.into_iter().flatten() {
            registers.results[place.result_index()] = if result == Value::Void { buffer[word] } else { result.bits() };
            word += place.size_in_buffer() / 8;
        }
        Ok(())
    }
}
