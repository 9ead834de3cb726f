//! A method of a loaded class.

use super::{Class, ClassRef, Engine, Result, Thread, vm};
use crate::base::metadata::Array;
use crate::base::prebuilt::{boxed, settle};
use davit_abi::MethodBlock;
use davit_abi::layout::NOT_DISPATCHED;
use davit_classfile::equivalence::is_equivalent;
use davit_classfile::flow::Flow;
use davit_classfile::{Code, Kind, Pool, Type, access, bytecode, descriptor};
use once_cell::race::OnceBox;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::any::Any;
use std::hash::BuildHasher;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU16, AtomicU64, AtomicUsize, Ordering::Relaxed};

/// Good for as long as its class is; see `ClassRef`.
pub type MethodRef = &'static Method;

/// Runs a native method, whose arguments lie in interpreter slots and are roots. The result is a slot's bits.
pub type NativeCall = unsafe fn(&Thread, MethodRef, arguments: *mut u64) -> Result<u64>;

#[repr(C)]
pub struct Method {
    pub block: MethodBlock,
    /// The instruction at which the interpreter starts it.
    pub start: AtomicUsize,
    /// With the receiver.
    pub argument_slots: u16,
    pub result: Type,
    pub special: Special,
    /// A hash of the name and descriptor.
    pub key: u32,
    /// The first of `argument_types`, from the lowest bits up, each as one more than its number.
    packed_types: u64,
    info: &'static davit_classfile::Method<'static>,
    /// The address of the class whose file has this method: its holder, or a revision of that.
    source: u32,
    annotations: AtomicU16,
    body: OnceBox<Body>,
    /// A `NativeCall`, once the method has been bound.
    native: AtomicUsize,
    /// For a JNI method, the address of a record that is never freed and starts with the C function's address.
    pub native_function: AtomicUsize,
    /// The address of what stands in for it, if the interpreter has found anything.
    pub routine: AtomicUsize,
}

/// What a method that the VM made up does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Special {
    No,
    InvokeBasic,
    LinkToStatic,
    LinkToSpecial,
    LinkToVirtual,
    LinkToInterface,
    LinkToNative,
    /// Generated code that calls a C function.
    Downcall,
    /// Stands in a dispatch table where selection finds several default methods.
    Conflict,
    /// Stands where selection finds a method that is not public.
    Inaccessible,
}

#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Annotation {
    CallerSensitive = 1,
    Hidden = 2,
    ForceInline = 4,
    DontInline = 8,
    /// A compiled lambda form.
    Compiled = 16,
    Scoped = 32,
    ReservedStackAccess = 64,
    ChangesCurrentThread = 128,
}

/// What a frame is doing, which decides how much of its operand stack is live.
#[derive(Clone, Copy, PartialEq, Eq, Hash, strum::VariantArray)]
pub enum Activity {
    /// The instruction's arguments have gone to a callee.
    Calling = 0,
    /// The instruction has yet to take its operands.
    Preparing = 1,
    /// The operand stack has been given up.
    Throwing = 2,
}

const TYPE_BITS: u32 = 4;

type Slots = Box<[u32]>;
const KEY_BITS: u32 = 18;
const REMEMBERED_SLOTS: usize = 1 << 18;

/// A method's bytecode, free of subroutines, and what has been derived from it.
pub struct Body {
    pub code: Code<'static>,
    /// Most methods are never on the stack in a collection, and need none.
    analysis: OnceBox<Analysis>,
    /// The interpreter's instructions and profile.
    pub translation: OnceLock<Box<dyn Any + Send + Sync>>,
    /// The address of a translation in the class image, until the interpreter takes it.
    pub prebuilt: AtomicUsize,
    /// The tier policy's state.
    pub compilation: OnceLock<Box<dyn Any + Send + Sync>>,
}

impl Body {
    /// # Safety
    /// No other thread is using the translation or its cell, and nothing refers to it any more.
    pub unsafe fn discard_translation(&self) {
        // SAFETY: the caller's promise, and all of a `OnceLock` is mutable from within.
        drop(unsafe { std::ptr::from_ref(&self.translation).cast_mut().replace(OnceLock::new()) });
    }
}

struct Analysis {
    flow: Flow,
    /// The slots that hold live references, by bci and activity.
    roots: Mutex<FxHashMap<(u16, Activity), Slots>>,
    /// Short answers, which virtual threads ask for at each suspension: a key, and above it a bit for each slot.
    recent: [AtomicU64; 4],
}

/// Gives the name, descriptor, access flags and attributes.
impl std::ops::Deref for Method {
    type Target = davit_classfile::Method<'static>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        self.info
    }
}

impl PartialEq for Method {
    fn eq(&self, other: &Method) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Method {}

/// As in `void a.B.run(int)`.
impl std::fmt::Display for Method {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let result = descriptor::type_name(descriptor::return_type(self.descriptor));
        let name = davit_classfile::mutf8::to_string(self.name);
        write!(out, "{result} {}.{name}({})", self.holder(), descriptor::parameters_text(self.descriptor))
    }
}

impl Method {
    pub(crate) fn new(
        holder: u32,
        source: u32,
        info: &'static davit_classfile::Method<'static>,
        special: Special,
    ) -> Method {
        let mut parameters = descriptor::parameters(info.descriptor);
        let (mut argument_slots, mut packed_types) = (0, 0);
        let receiver = (!info.is_static()).then_some(Type::Reference);
        for (ty, position) in receiver.into_iter().chain(parameters.by_ref().map(Type::of)).zip(0..) {
            argument_slots += ty.slots();
            packed_types |= (ty as u64 + 1).unbounded_shl(TYPE_BITS * position);
        }
        let engine = &vm().engine;
        Method {
            block: MethodBlock {
                entry: engine.interpreter_entry.into(),
                adapter: 0.into(),
                holder,
                index: NOT_DISPATCHED.into(),
                budget: i32::MAX.into(),
            },
            start: engine.first_instruction.into(),
            argument_slots: argument_slots as u16,
            result: Type::of(parameters.return_type()),
            special,
            key: Method::key_for(info.name, info.descriptor),
            packed_types,
            info,
            source,
            annotations: 0.into(),
            body: OnceBox::new(),
            native: 0.into(),
            native_function: 0.into(),
            routine: 0.into(),
        }
    }

    /// Gives a method of a class image the addresses that this process has.
    pub(crate) fn rebind(&mut self, engine: &Engine) {
        *self.block.entry.get_mut() = engine.interpreter_entry;
        *self.start.get_mut() = engine.first_instruction;
        self.body.get().into_iter().for_each(engine.rebind);
    }

    /// Takes over what has been worked out for an equal method.
    pub(crate) fn learn_from(&self, equal: &Method) {
        self.annotations.store(equal.annotations.load(Relaxed), Relaxed);
    }

    /// A method that no class file declares, for a permanent holder. Callers make one for each signature, and keep it.
    pub fn made_up(holder: ClassRef, info: davit_classfile::Method<'static>, special: Special) -> MethodRef {
        let info = &*Box::leak(Box::new(info));
        &Box::leak(Box::new(Array::from_fn(1, |_| Method::new(holder.address(), holder.address(), info, special))))[0]
    }

    pub(crate) fn key_for(name: &[u8], descriptor: &[u8]) -> u32 {
        FxBuildHasher.hash_one((name, descriptor)) as u32
    }

    /// # Safety
    /// `address` is that of a method whose class has not been unloaded.
    #[inline(always)]
    pub unsafe fn at(address: u32) -> MethodRef {
        // SAFETY: the caller's promise.
        unsafe { &*(address as usize as *const Method) }
    }

    #[inline(always)]
    pub fn address(&self) -> u32 {
        std::ptr::from_ref(self) as usize as u32
    }

    #[inline(always)]
    pub fn holder(&self) -> ClassRef {
        // SAFETY: a method lives inside its holder.
        unsafe { Class::at(self.block.holder) }
    }

    /// The class that resolves what its code names.
    #[inline]
    pub fn source(&self) -> ClassRef {
        // SAFETY: a method lives inside its source.
        unsafe { Class::at(self.source) }
    }

    #[inline]
    pub fn pool(&self) -> &'static Pool<'static> {
        self.source().pool()
    }

    /// The version that tables, call sites and reflection name, whatever has replaced it.
    #[inline]
    pub fn original(&'static self) -> MethodRef {
        if self.source == self.block.holder { self } else { self.version_in(self.holder()) }
    }

    /// The version that a call runs. See `Class::current`.
    #[inline]
    pub fn current(&'static self) -> MethodRef {
        let source = self.holder().current();
        if source.address() == self.source || self.special != Special::No { self } else { self.version_in(source) }
    }

    /// Whether redefinition has replaced this version by one that does something else.
    pub fn is_obsolete(&'static self) -> bool {
        let current = self.current();
        current != self && !is_equivalent([&self.source().file, &current.source().file], [self, current])
    }

    fn version_in(&self, source: ClassRef) -> MethodRef {
        source.counterpart(self).expect("every revision has the same methods")
    }

    #[inline(always)]
    pub fn index(&self) -> i32 {
        self.block.index.load(Relaxed)
    }

    #[inline(always)]
    pub fn has(&self, flags: u16) -> bool {
        self.access & flags != 0
    }

    pub fn is_constructor(&self) -> bool {
        self.name == b"<init>"
    }

    /// Whether a virtual call reaches this method whatever the receiver is.
    pub fn is_statically_bound(&self) -> bool {
        self.index() == NOT_DISPATCHED || self.has(access::FINAL) || self.holder().has(access::FINAL)
    }

    /// The position in `Class::methods`.
    pub fn slot(&'static self) -> usize {
        (self.original().address() as usize - self.holder().methods().as_ptr() as usize) / size_of::<Method>()
    }

    /// The receiver, if any, and the parameters.
    #[inline]
    pub fn argument_types(&self) -> impl Iterator<Item = Type> + use<> {
        use Type::*;
        const PACKED: usize = (u64::BITS / TYPE_BITS) as usize;
        let (mut packed, is_full) = (self.packed_types, self.packed_types.leading_zeros() < TYPE_BITS);
        let mut rest =
            is_full.then(|| descriptor::parameters(self.descriptor).skip(PACKED - usize::from(!self.is_static())));
        std::iter::from_fn(move || {
            let Some(number) = (packed as usize % (1 << TYPE_BITS)).checked_sub(1) else {
                return rest.as_mut()?.next().map(Type::of);
            };
            packed >>= TYPE_BITS;
            Some([Boolean, Byte, Char, Short, Int, Float, Long, Double, Reference][number])
        })
    }

    pub fn is_annotated(&self, annotation: Annotation) -> bool {
        const READ: u16 = 256;
        let mut bits = self.annotations.load(Relaxed);
        if bits == 0 {
            bits = READ;
            for name in self.annotation_types(self.pool()).filter(|_| self.holder().privileged) {
                bits |= match name {
                    b"Ljdk/internal/reflect/CallerSensitive;" => Annotation::CallerSensitive,
                    b"Ljdk/internal/vm/annotation/Hidden;" => Annotation::Hidden,
                    b"Ljdk/internal/vm/annotation/ForceInline;" => Annotation::ForceInline,
                    b"Ljdk/internal/vm/annotation/DontInline;" => Annotation::DontInline,
                    b"Ljava/lang/invoke/LambdaForm$Compiled;" => Annotation::Compiled,
                    b"Ljdk/internal/misc/ScopedMemoryAccess$Scoped;" => Annotation::Scoped,
                    b"Ljdk/internal/vm/annotation/ReservedStackAccess;" => Annotation::ReservedStackAccess,
                    b"Ljdk/internal/vm/annotation/ChangesCurrentThread;" => Annotation::ChangesCurrentThread,
                    _ => continue,
                } as u16;
            }
            self.annotations.store(bits, Relaxed);
        }
        bits & annotation as u16 != 0
    }

    /// Whether it only passes a call on, for reflection or for a method handle.
    pub fn is_intermediary(&self) -> bool {
        let holder = self.holder();
        let is_accessor = |class: ClassRef| &*class.name == b"jdk/internal/reflect/MethodAccessorImpl";
        self.special != Special::No
            || self.is_annotated(Annotation::Compiled)
            || holder.loader.is_boot() && self.name == b"invoke" && &*holder.name == b"java/lang/reflect/Method"
            || (holder.loader.is_boot() || holder.reflection_accessor) && holder.lineage().any(is_accessor)
    }

    /// For a native method: whether it may ask for its continuation to be suspended.
    pub fn may_suspend(&self) -> bool {
        self.holder().loader.is_boot() && matches!(self.name, b"doYield" | b"wait0")
    }

    /// Whether stack traces leave it out.
    pub fn is_hidden(&self) -> bool {
        let switches_stacks = || {
            matches!(self.name, b"doYield" | b"enterSpecial") && &*self.holder().name == b"jdk/internal/vm/Continuation"
        };
        self.holder().hidden
            || self.special != Special::No
            || self.is_annotated(Annotation::Hidden)
            || self.has(access::NATIVE) && switches_stacks()
    }

    /// `None` for a method without bytecode. The class must be linked.
    pub fn body(&self) -> Option<&Body> {
        self.body.get().or_else(|| self.prepare().expect("linking has prepared old class files"))
    }

    /// The body, if anything has asked for it before.
    pub fn body_if_prepared(&self) -> Option<&Body> {
        self.body.get()
    }

    /// Fails when the method's subroutines are too large to remove.
    pub(crate) fn prepare(&self) -> std::result::Result<Option<&Body>, String> {
        let pool = self.pool();
        let Some(mut code) = self.code(pool) else { return Ok(None) };
        if self.source().may_have_subroutines() {
            code = code.without_subroutines(pool, self)?;
        }
        let (code, (analysis, translation, prebuilt, compilation)) = (settle(code), Default::default());
        Ok(Some(self.body.get_or_init(|| boxed(Body { code, analysis, translation, prebuilt, compilation }))))
    }

    /// Types and liveness, for a method with a body.
    pub fn flow(&self) -> &Flow {
        &self.analysis().flow
    }

    fn analysis(&self) -> &Analysis {
        let body = self.body().expect("the method has bytecode");
        let flow = || match Flow::analyse(&body.code, self.pool()) {
            flow if vm().debugging.keeps_frames()
                && (!self.is_hidden() || body.code.variables(self.pool()).is_some()) =>
            {
                flow.keeping_locals(&body.code, self.descriptor, self.is_static())
            }
            flow => flow,
        };
        body.analysis
            .get_or_init(|| Box::new(Analysis { flow: flow(), roots: Mutex::default(), recent: Default::default() }))
    }

    /// Visits the live references before the instruction at `bci`: locals by their index, then the operand stack from
    /// `max_locals` on.
    pub(crate) fn for_each_live_reference(&self, bci: u16, activity: Activity, mut visit: impl FnMut(u32)) {
        let key = u64::from(bci) << 2 | (activity as u64 + 1);
        let recent = &self.analysis().recent[usize::from(bci) % 4];
        let known = recent.load(Relaxed);
        if known % (1 << KEY_BITS) == key {
            let mut bits = known >> KEY_BITS;
            while bits != 0 {
                visit(bits.trailing_zeros());
                bits &= bits - 1;
            }
            return;
        }
        let (body, pool) = (self.body().expect("the method has bytecode"), self.pool());
        let mut roots = self.analysis().roots.lock();
        // A huge method could have thousands of long answers.
        if roots.len() * usize::from(body.code.max_locals) > REMEMBERED_SLOTS {
            roots.clear();
        }
        let slots = roots.entry((bci, activity)).or_insert_with(|| {
            let mut state = self.flow().state_at(&body.code, pool, bci);
            let given_up = match (activity, bytecode::decode(&body.code.bytes, bci.into())) {
                (Activity::Calling, Some((call, _))) => call.stack_effect(pool).0.into(),
                (Activity::Throwing, _) => state.stack.len(),
                _ => 0,
            };
            state.stack.truncate(state.stack.len() - given_up);
            let slots = (0..).zip(state.locals).chain((body.code.max_locals.into()..).zip(state.stack));
            slots.filter(|(_, kind)| *kind == Some(Kind::Reference)).map(|(slot, _)| slot).collect()
        });
        if let Some(known) = slots.iter().try_fold(key, |bits, slot| Some(bits | 1u64.checked_shl(KEY_BITS + slot)?)) {
            recent.store(known, Relaxed);
        }
        slots.iter().copied().for_each(visit);
    }

    /// The source line: -1 when it is unknown, and -2 in a native method.
    pub fn line_number(&self, bci: u16) -> i32 {
        if self.has(access::NATIVE) {
            return -2;
        }
        self.body().and_then(|body| body.code.line_number(self.pool(), bci)).map_or(-1, i32::from)
    }

    #[inline]
    pub fn native(&self) -> Option<NativeCall> {
        // SAFETY: `set_native` stores only 0 or a `NativeCall`.
        unsafe {
            std::mem::transmute::<usize, Option<NativeCall>>(self.native.load(std::sync::atomic::Ordering::Acquire))
        }
    }

    /// Store `native_function` first.
    pub fn set_native(&self, call: Option<NativeCall>) {
        self.native.store(call.map_or(0, |call| call as usize), std::sync::atomic::Ordering::Release);
    }
}
