//! Answers the compiler's questions about this VM, for one method.
//!
//! The asking thread does not hold up collections: it is running only inside the answers that look at the heap or
//! at other classes. Handles keep what has been mentioned.

use super::fields::{is_constant, is_session_state};
use super::hierarchy::Hierarchy;
use super::names::portable_name;
use super::{privacy, profiles, vectors};
use crate::assumptions::Assumption;
use crate::code::versions::Versions;
use crate::measurements::Context;
use davit_abi::compiled::{Request, Tier};
use davit_abi::layout::Shape;
use davit_abi::probe::Edge;
use davit_abi::query::{
    Body, CallFacts, ClassFacts, ClassKey, ClassName, Constant, FieldFacts, KnownClass, KnownField, MethodKey,
};
use davit_abi::query::{
    ContextKey, MethodFacts, Names, ObjectKey, Queries, Receivers, Scrutiny, Unrecorded, VectorFacts,
};
use davit_archive::Archive;
use davit_classfile::bytecode::{self, Instruction, InvokeKind};
use davit_classfile::{Type, access};
use davit_interpreter::SiteProfile;
use davit_runtime::model::{Annotation, ConstantSlot, Special, State, primitive};
use davit_runtime::services::objects::{known, strings};
use davit_runtime::{ClassRef, Handle, Loader, Method, MethodRef, Thread, Value, vm};
use davit_runtime_stubs::linking::{Dispatch, Link, peek_site};
use davit_runtime_stubs::routines;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::time::Duration;
use twox_hash::{XxHash3_64, XxHash3_128};

/// After new classes have invalidated a method's code this often, it is compiled without assumptions.
const MAX_REVOCATIONS: u32 = 4;
/// After this many recompilations, a method's code keeps the ways that its probes never saw it go.
const MAX_DISAPPOINTMENTS: u32 = 3;

/// A run that has taken this long is no brief one.
const LASTING: Duration = Duration::from_secs(3);

/// What each key stands for.
#[derive(Default)]
pub struct Bindings {
    pub classes: Vec<ClassRef>,
    pub methods: Vec<MethodRef>,
    /// With a slot that holds it already, if one was met.
    pub objects: Vec<(Handle, Option<ConstantSlot>)>,
    pub assumptions: Vec<Assumption>,
}

pub struct Session<'t> {
    thread: &'t Thread,
    hierarchy: &'t Hierarchy,
    inlines: bool,
    bindings: Bindings,
    /// Of classes and methods, by address.
    keys: FxHashMap<u32, u32>,
    /// The compiler asks for these again and again.
    method_facts: FxHashMap<MethodKey, MethodFacts>,
    /// The classes that hints have named.
    offered: Vec<ClassRef>,
    profiles: FxHashMap<MethodKey, BTreeMap<u16, SiteProfile>>,
    /// By key.
    contexts: Vec<(MethodKey, Context)>,
    purpose: Purpose,
    has_private_value: bool,
    has_unlinked_class: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Compiling(Request),
    Replaying,
}

/// Natives look for some methods' frames, and read their references.
fn needs_own_frame(method: MethodRef) -> bool {
    let is_read = method.holder().loader.is_boot() && matches!(method.name, b"executePrivileged" | b"runWith");
    is_read || method.is_annotated(Annotation::DontInline)
}

impl<'t> Session<'t> {
    pub fn new(thread: &'t Thread, hierarchy: &'t Hierarchy, inlines: bool, root: MethodRef, purpose: Purpose) -> Self {
        let (bindings, keys, method_facts, offered, profiles, has_private_value, has_unlinked_class) =
            Default::default();
        let mut session = Session {
            thread,
            hierarchy,
            inlines,
            bindings,
            keys,
            method_facts,
            offered,
            profiles,
            contexts: Vec::new(),
            purpose,
            has_private_value,
            has_unlinked_class,
        };
        session.version_key(root);
        session
    }

    /// Whether the answers so far may be written to disk.
    pub fn is_storable(&self) -> bool {
        !self.has_private_value
    }

    /// Whether an answer so far will be different once a class has been linked.
    pub fn is_provisional(&self) -> bool {
        self.has_unlinked_class
    }

    /// A value that may not be stored is left to be loaded at run time. The exception is a program's own static
    /// constant in its hottest code, where folding pays more than caching does, unless the program is run often and briefly.
    fn may_fold(&mut self, object: Handle, is_static: bool, value_type: Type, value: Value) -> bool {
        let Purpose::Compiling(request) = self.purpose else { return true };
        if vm().archive.get().is_none() || privacy::may_store(object, is_static, value_type, value) {
            return true;
        }
        let is_lasting = || request.tier > Tier::Optimised && vm().started.elapsed() > LASTING;
        let is_for_this_run = !vm().archive.get().is_some_and(Archive::is_warm) || is_lasting();
        let is_worth_it = !request.counts && is_static && !object.as_class().loader.is_boot() && is_for_this_run;
        self.has_private_value |= is_worth_it;
        is_worth_it
    }

    /// Cached code need not wait for an `ldc` to run if resolving it interns nothing, which `String.intern` would show.
    fn resolve_literal_ahead(&mut self, method: MethodRef, bci: u16) {
        let (class, code) = (method.source(), &method.body().expect("it has bytecode").code);
        if let Some((Instruction::Ldc(index), _)) = bytecode::decode(&code.bytes, bci.into())
            && let davit_classfile::Constant::String(text) = class.pool().get(index)
            && class.resolved_constant(index).is_none()
        {
            self.running(|this| {
                if class.bytes.is_generated || strings::is_interned(this.thread, text) {
                    _ = class.resolve_constant(this.thread, index).map_err(|thrown| this.thread.take_exception(thrown));
                }
            });
        }
    }

    pub fn finish(self) -> Bindings {
        self.bindings
    }

    fn running<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        self.thread.running(|| work(self))
    }

    fn class_at(&self, class: ClassKey) -> ClassRef {
        self.bindings.classes[class.0 as usize]
    }

    fn method_at(&self, method: MethodKey) -> MethodRef {
        self.bindings.methods[method.0 as usize]
    }

    fn object_at(&self, object: ObjectKey) -> Handle {
        self.bindings.objects[object.0 as usize].0
    }

    /// For a class that something already mentioned keeps loaded.
    fn class_key(&mut self, class: ClassRef) -> ClassKey {
        let classes = &mut self.bindings.classes;
        ClassKey(*self.keys.entry(class.address()).or_insert_with(|| {
            classes.push(class);
            classes.len() as u32 - 1
        }))
    }

    /// For the version that a call runs.
    fn method_key(&mut self, method: MethodRef) -> MethodKey {
        if method.holder().is_redefined() {
            self.running(|this| this.current_key(method))
        } else {
            self.version_key(method)
        }
    }

    /// The thread is running.
    fn current_key(&mut self, method: MethodRef) -> MethodKey {
        method.current().source().held_by(self.thread);
        self.version_key(method.current())
    }

    fn version_key(&mut self, method: MethodRef) -> MethodKey {
        let methods = &mut self.bindings.methods;
        MethodKey(*self.keys.entry(method.address()).or_insert_with(|| {
            methods.push(method);
            methods.len() as u32 - 1
        }))
    }

    /// The thread is running.
    fn constant(&mut self, object: Option<Handle>, slot: Option<ConstantSlot>) -> Constant {
        let Some(object) = object else { return Constant::Bits(0) };
        if object.class().block.shape == Shape::Mirror {
            return Constant::Mirror(self.class_key(object.as_class()));
        }
        let objects = &mut self.bindings.objects;
        let index = objects.iter().position(|known| known.0.raw() == object.raw()).unwrap_or_else(|| {
            objects.push((object, slot));
            objects.len() - 1
        });
        Constant::Object(ObjectKey(index as u32))
    }

    fn describe(&mut self, method: MethodKey) -> MethodFacts {
        let method = self.method_at(method);
        let holder = method.holder();
        // Until its class is linked, nothing says that the code is well-formed.
        let is_verified = matches!(holder.state(), State::Linked | State::Initialising | State::Initialised);
        self.has_unlinked_class |= !is_verified;
        let is_observed = vm().debugging.observes(method);
        MethodFacts {
            holder: self.class_key(holder),
            access: method.access,
            index: method.index(),
            code_size: if is_verified { method.body().map_or(0, |body| body.code.bytes.len() as u32) } else { 0 },
            is_boot: holder.loader.is_boot(),
            is_revised: is_observed || method.source() != holder && !method.has(access::NATIVE),
            force_inline: method.is_annotated(Annotation::ForceInline),
            never_inline: !self.inlines || is_observed || needs_own_frame(method),
            changes_thread: method.is_annotated(Annotation::ChangesCurrentThread),
            is_caller_sensitive: method.is_annotated(Annotation::CallerSensitive),
            is_intermediary: method.is_intermediary(),
            is_plain_native: method.has(access::NATIVE) && method.special == Special::No && !method.may_suspend(),
            routine: routines::find(method).map(|(_, routine)| routine),
            content: XxHash3_128::oneshot_with_seed(XxHash3_64::oneshot(method.descriptor), method.name)
                ^ method.source().bytes.fingerprint(),
        }
    }

    fn link(&mut self, method: MethodKey, bci: u16) -> Option<Link> {
        self.running(|this| peek_site(this.method_at(method), bci)).map(|linked| linked.link)
    }

    fn constant_in(&mut self, slot: ConstantSlot) -> Constant {
        self.running(|this| this.constant(slot.get(this.thread), Some(slot)))
    }

    fn profile(&mut self, method: MethodKey, bci: u16) -> Option<&SiteProfile> {
        let (profiled, thread, hierarchy) = (self.method_at(method), self.thread, self.hierarchy);
        let gather = || {
            let mut profile = davit_interpreter::profile(profiled);
            if let Some(archive) = vm().archive.get() {
                profiles::complete(archive, hierarchy, profiled, &mut profile, &mut Versions::of(profiled).failures);
            }
            profile
        };
        self.profiles.entry(method).or_insert_with(|| thread.running(gather)).get(&bci)
    }

    /// Names a class for a hint, unless code that names it would keep it loaded for good. The thread is running.
    fn offer(&mut self, class: ClassRef) -> Option<ClassName> {
        let root = self.bindings.methods[0].holder();
        if root.permanent && !root.keeps_alive(class) {
            return None;
        }
        self.thread.handle(class.mirror().raw());
        let ordinal = self.offered.iter().position(|&offered| offered == class).unwrap_or_else(|| {
            self.offered.push(class);
            self.offered.len() - 1
        });
        Some(ClassName { name: portable_name(class).to_vec(), ordinal: ordinal as u32 })
    }

    /// The thread is running.
    fn target_of(&mut self, member: Handle) -> Option<MethodKey> {
        let address = Some(member.get(&known::MEMBER_TARGET) as u32).filter(|&address| address != 0)?;
        // SAFETY: a resolved member keeps its method's class loaded, and a handle keeps the member.
        let method = unsafe { Method::at(address) };
        Some(self.current_key(method))
    }
}

impl Unrecorded for Session<'_> {
    fn names(&mut self, method: MethodKey) -> Names {
        let method = self.method_at(method);
        Names { class: &method.holder().name, method: method.name, descriptor: method.descriptor }
    }

    fn body(&mut self, method: MethodKey) -> Body {
        let method = self.method_at(method);
        Body { code: &method.body().expect("it has bytecode").code, pool: method.pool(), flow: method.flow() }
    }

    fn branch_counts(&mut self, method: MethodKey, bci: u16) -> Option<[u32; 2]> {
        let &SiteProfile::Branch { taken, not_taken } = self.profile(method, bci)? else { return None };
        Some([taken, not_taken])
    }

    fn switch_counts(&mut self, method: MethodKey, bci: u16) -> Option<Vec<u32>> {
        let SiteProfile::Switch(counts) = self.profile(method, bci)? else { return None };
        Some(counts.clone())
    }

    fn context(&mut self, call: Option<(ContextKey, u16)>, method: MethodKey) -> ContextKey {
        let (inlined, call) =
            (self.method_at(method), call.map(|(caller, bci)| (&self.contexts[caller.0 as usize].1, bci)));
        let versions = Versions::of(inlined);
        let is_exact = call.is_none() && versions.recompilations < MAX_DISAPPOINTMENTS;
        let context = Context::new(call, inlined, versions.measured.clone(), is_exact);
        self.contexts.push((method, context));
        ContextKey(self.contexts.len() as u32 - 1)
    }

    fn measured(&mut self, context: ContextKey, bci: u16, edges: &[Edge]) -> Option<Vec<u32>> {
        self.contexts[context.0 as usize].1.edges(bci, edges)
    }

    fn receivers(&mut self, context: ContextKey, bci: u16) -> Receivers {
        let (method, context) = &self.contexts[context.0 as usize];
        let (method, measured) = (*method, context.receivers(bci));
        let mut seen = match self.profile(method, bci) {
            Some(SiteProfile::Receivers(seen)) => seen.clone(),
            _ => davit_interpreter::Receivers::default(),
        };
        if let Some((mut measured, is_certain)) = measured {
            let is_measured = |seen: &(ClassRef, u32)| measured.classes.iter().any(|other| other.0 == seen.0);
            let may_have_others = !is_certain && (seen.others > 0 || !seen.classes.iter().all(is_measured));
            measured.others = measured.others.max(may_have_others.into());
            seen = measured;
        }
        let mut receivers = Receivers { classes: Vec::new(), others: seen.others, has_null: seen.null_seen };
        for (class, count) in seen.classes {
            match self.running(|this| this.offer(class)) {
                Some(name) => receivers.classes.push((name, count)),
                None => receivers.others = receivers.others.saturating_add(count),
            }
        }
        receivers.classes.sort_by_key(|seen| std::cmp::Reverse(seen.1));
        receivers
    }

    fn sole_implementor(&mut self, class: ClassKey, method: MethodKey) -> Option<ClassName> {
        let (class, method) = (self.class_at(class), self.method_at(method).original());
        self.running(|this| this.offer(this.hierarchy.assumptions.sole_implementor(class, method)?))
    }

    fn speculation_failed(&mut self, method: MethodKey, bci: u16) -> bool {
        // Reading the profile also brings in the failures of earlier runs.
        self.profile(method, bci);
        Versions::of(self.method_at(method)).failures.contains(&bci)
    }
}

impl Queries for Session<'_> {
    fn method(&mut self, method: MethodKey) -> MethodFacts {
        self.method_facts.get(&method).copied().unwrap_or_else(|| {
            let facts = self.describe(method);
            self.method_facts.insert(method, facts);
            facts
        })
    }

    fn class(&mut self, class: ClassKey) -> ClassFacts {
        let class = self.class_at(class);
        ClassFacts {
            access: class.access,
            depth: class.block.depth,
            instance_size: class.block.instance_size,
            element: class.element().map(|element| self.class_key(element)),
            letter: class.value_type().letter(),
            is_finalizable: class.block.finalizable,
            is_special: class.block.shape != Shape::Instance && !class.is_array(),
        }
    }

    fn known_class(&mut self, which: KnownClass) -> ClassKey {
        let class = match which {
            KnownClass::Object => known::OBJECT.get(),
            KnownClass::Class => known::CLASS.get(),
            KnownClass::PrimitiveArray(letter) => {
                let element = primitive(Type::of(&[letter]));
                let made = || self.running(|this| element.array_class(this.thread).ok());
                element.array_class_if_made().or_else(made).expect("there is room for eight array classes")
            }
        };
        self.class_key(class)
    }

    fn is_subtype(&mut self, class: ClassKey, of: ClassKey) -> bool {
        self.class_at(class).is_subtype_of(self.class_at(of))
    }

    fn class_of(&mut self, object: ObjectKey) -> ClassKey {
        self.running(|this| this.class_key(this.object_at(object).class()))
    }

    fn length(&mut self, array: ObjectKey) -> i32 {
        let length = |array: Handle| if array.class().is_array() { array.length() as i32 } else { 0 };
        self.running(|this| length(this.object_at(array)))
    }

    fn has_wide_references(&mut self) -> bool {
        davit_abi::reference::is_wide()
    }

    fn scrutiny(&mut self) -> Scrutiny {
        vm().debugging.scrutiny()
    }

    fn uses_biased_locking(&mut self) -> bool {
        vm().config.biased_locking
    }

    fn is_initialised(&mut self, class: ClassKey) -> Option<bool> {
        self.class_at(class).is_initialised().then_some(true)
    }

    fn class_named(&mut self, name: ClassName) -> Option<ClassKey> {
        let find = |this: &mut Self| {
            let loader = this.bindings.methods[0].holder().loader;
            let own_namesake = |class: ClassRef| loader.find_loaded(&class.name).unwrap_or(class);
            let class =
                loader.find_loaded(&name.name).or_else(|| this.hierarchy.named(&name.name).map(own_namesake))?;
            this.offer(class).map(|_| class)
        };
        let offered = self.offered.get(name.ordinal as usize).copied().filter(|_| self.purpose != Purpose::Replaying);
        let class = offered.or_else(|| self.running(find))?;
        Some(self.class_key(class))
    }

    fn array_of(&mut self, element: ClassKey) -> Option<ClassKey> {
        self.class_at(element).array_class_if_made().map(|class| self.class_key(class))
    }

    fn known_offset(&mut self, field: KnownField) -> Option<u32> {
        let (class, name) = match field {
            KnownField::MethodHandleForm => ("java/lang/invoke/MethodHandle", "form"),
            KnownField::LambdaFormEntry => ("java/lang/invoke/LambdaForm", "vmentry"),
            KnownField::MemberNameTarget => ("java/lang/invoke/MemberName", "vmtarget"),
            KnownField::ScopedValueCache => ("java/lang/Thread", "vmscopedvalues"),
            KnownField::DowncallStub => ("jdk/internal/foreign/abi/NativeEntryPoint", "downcallStubAddress"),
        };
        Some(self.running(|_| Loader::boot().find_loaded(class.as_bytes()))?.field_named(name.as_bytes())?.offset)
    }

    fn vector_class(&mut self, class: ClassKey) -> Option<VectorFacts> {
        vectors::describe(self.class_at(class))
    }

    fn linked_class(&mut self, method: MethodKey, bci: u16) -> Option<ClassKey> {
        let Link::Class(class) = self.link(method, bci)? else { return None };
        Some(self.class_key(class))
    }

    fn catch_class(&mut self, method: MethodKey, row: u16) -> Option<ClassKey> {
        let (index, holder) =
            (self.body(method).code.handlers[usize::from(row)].catch_type, self.method_at(method).source());
        self.running(|_| holder.predict_class(index)).map(|class| self.class_key(class))
    }

    fn linked_field(&mut self, method: MethodKey, bci: u16) -> Option<FieldFacts> {
        let Link::Field(field) = self.link(method, bci)? else { return None };
        Some(FieldFacts {
            holder: self.class_key(field.holder()),
            offset: field.offset,
            is_volatile: field.has(access::VOLATILE),
            is_constant: is_constant(self.hierarchy, field),
            is_stable: field.is_stable(),
            is_target: field.name == b"target" && &*field.holder().name == b"java/lang/invoke/CallSite",
            is_watched: is_session_state(field),
        })
    }

    fn linked_call(&mut self, method: MethodKey, bci: u16) -> Option<CallFacts> {
        let Link::Call(call) = self.link(method, bci)? else { return None };
        Some(CallFacts {
            target: self.method_key(call.method),
            is_dispatched: matches!(call.dispatch, Dispatch::Virtual | Dispatch::Interface),
            appendix: call.appendix.map(|slot| self.constant_in(slot)),
            interface: call.interface.map(|interface| self.class_key(interface)),
        })
    }

    fn named_receiver(&mut self, method: MethodKey, bci: u16) -> Option<ClassKey> {
        let (body, holder) = (self.body(method), self.method_at(method).source());
        let (Instruction::Invoke(InvokeKind::Virtual, index), _) = bytecode::decode(&body.code.bytes, bci.into())?
        else {
            return None;
        };
        self.running(|_| holder.predict_class(body.pool.member(index).class)).map(|class| self.class_key(class))
    }

    fn is_sole_target(&mut self, class: ClassKey, method: MethodKey, target: MethodKey) -> bool {
        let [method, target] = [method, target].map(|method| self.method_at(method).original());
        let assumption = Assumption { class: self.class_at(class), method, target };
        if self.bindings.assumptions.contains(&assumption) {
            return true;
        }
        let is_wary =
            self.purpose != Purpose::Replaying && Versions::of(self.bindings.methods[0]).revocations >= MAX_REVOCATIONS;
        let holds = !is_wary && self.running(|this| this.hierarchy.assumptions.holds(&assumption));
        self.bindings.assumptions.extend(holds.then_some(assumption));
        holds
    }

    fn linked_constant(&mut self, method: MethodKey, bci: u16) -> Option<Constant> {
        if self.purpose == Purpose::Replaying {
            self.resolve_literal_ahead(self.method_at(method), bci);
        }
        match self.link(method, bci)? {
            Link::Class(class) => Some(Constant::Mirror(self.class_key(class))),
            Link::Reference(slot) => Some(self.constant_in(slot)),
            Link::Bits(bits) => {
                // A bootstrap method may have computed it from anything.
                self.has_private_value = true;
                Some(Constant::Bits(bits as i64))
            }
            Link::Field(_) | Link::Call(_) => None,
        }
    }

    fn select(&mut self, class: ClassKey, method: MethodKey) -> Option<MethodKey> {
        let class =
            Some(self.class_at(class)).filter(|class| !class.is_interface() && class.state() != State::Loaded)?;
        class.select(self.method_at(method).original()).map(|selected| self.method_key(selected))
    }

    fn read(&mut self, object: Constant, offset: u32, letter: u8, unless_zero: bool) -> Option<Constant> {
        self.running(|this| {
            let is_static = matches!(object, Constant::Mirror(_));
            let object = match object {
                Constant::Object(object) => this.object_at(object),
                Constant::Mirror(class) => this.class_at(class).mirror(),
                Constant::Bits(_) => return None,
            };
            // SAFETY: earlier answers have shown that the object has such a field or element.
            let value = unsafe { Value::load(object.raw(), offset as usize, Type::of(&[letter])) };
            ((!unless_zero || value.bits() != 0) && this.may_fold(object, is_static, Type::of(&[letter]), value)).then(
                || match value.kind() {
                    Some(davit_classfile::Kind::Reference) => this.constant(value.reference(), None),
                    _ => Constant::Bits(value.bits() as i64),
                },
            )
        })
    }

    fn member_target(&mut self, member: ObjectKey) -> Option<MethodKey> {
        self.running(|this| this.target_of(this.object_at(member)))
    }

    fn handle_target(&mut self, handle: ObjectKey) -> Option<MethodKey> {
        self.running(|this| this.target_of(this.object_at(handle).get(&known::HANDLE_FORM)?.get(&known::FORM_ENTRY)?))
    }
}
