//! Lays a class out in memory.

use super::accounting::{self, or_collect};
use super::definition::Definition;
use super::layout::{self, Layout};
use super::mirror;
use crate::base::metadata::{Array, Block};
use crate::base::prebuilt::{boxed, lasting, settle};
use crate::model::{
    Class, ClassBytes, ClassInfo, ClassKind, ClassRef, Field, Handle, InterfaceTables, LoaderKind, LoaderRef, Method,
    Module, Result, Special, State, Thread, Vtable, package_of, vm,
};
use crate::services::objects::exceptions::INCOMPATIBLE_CLASS_CHANGE;
use davit_abi::ClassBlock;
use davit_abi::layout::{DISPLAY_SIZE, Shape, VTABLE};
use davit_abi::layout::{NEAR_REFERENCE_STEP, REFERENT};
use davit_abi::reference::slot_shift;
use davit_classfile::{ClassFile, Type, access, descriptor, mutf8};
use std::sync::OnceLock;

/// Everything that differs between classes, before one has an address.
pub(crate) struct Blueprint {
    pub name: Box<[u8]>,
    pub kind: ClassKind,
    pub access: u16,
    pub loader: LoaderRef,
    pub module: &'static Module,
    pub superclass: Option<ClassRef>,
    pub interfaces: Box<[ClassRef]>,
    pub element: Option<ClassRef>,
    pub hidden: bool,
    pub permanent: bool,
    pub privileged: bool,
    /// For a class image, this and the bytes are in the draft already.
    pub file: ClassFile<'static>,
    pub bytes: ClassBytes,
    pub original: Option<ClassRef>,
}

impl Blueprint {
    /// Creates the class, which a handle in the current scope keeps loaded. This collects only when room runs out.
    pub fn build(self, thread: &Thread, how: &Definition) -> Result<ClassRef> {
        let permanent = self.permanent;
        let class = self.lay_out(thread, |address, size| mirror::allocate(thread, address, size, permanent))?;
        accounting::register(class);
        mirror::complete(thread, class, how);
        Ok(class)
    }

    /// Makes only the class's own memory. `mirror` gets the class's address and the mirror's size.
    pub fn lay_out(self, thread: &Thread, mirror: impl FnOnce(u32, u32) -> Result<Handle>) -> Result<ClassRef> {
        let in_package =
            |other: ClassRef| std::ptr::eq(other.loader, self.loader) && other.package() == package_of(&self.name);
        let vtable = Vtable::plan(&self.file.methods, self.access, self.superclass, in_package).map_err(|sealed| {
            let (name, method) = (descriptor::external_name(&self.name), [sealed.name, sealed.descriptor].concat());
            let message =
                format!("class {name} overrides final method {}.{}", sealed.holder(), mutf8::to_string(&method));
            thread.throw(&INCOMPATIBLE_CLASS_CHANGE, message)
        })?;
        // SAFETY: the vectors' buffers stay where they are when the file moves into the class, which owns both them
        // and the members that point to them.
        let (declared_fields, declared_methods) =
            unsafe { (&*std::ptr::from_ref(&*self.file.fields), &*std::ptr::from_ref(&*self.file.methods)) };
        let injected = layout::injected_fields(if self.loader.is_boot() { &self.name } else { b"" });
        let fields: Vec<_> = declared_fields.iter().chain(injected).collect();
        let mirror_start = *vm().tables.mirror_start.get().expect("bootstrap comes first");
        let padding = layout::Padding::of(&self.file, self.privileged);
        let layout = Layout::padded(&fields, self.superclass.map(|it| it.fields_end), mirror_start, &padding);

        let memory = or_collect(thread, || Block::for_class(VTABLE + 4 * vtable.length as usize))?;
        let (address, place) = (memory.address(), memory.pointer::<Class>());
        let field = |index: usize| {
            let (info, offset) = (fields[index], layout.offsets[index]);
            Field { info, holder: address, offset, value_type: Type::of(info.descriptor) }
        };
        let fields = or_collect(thread, || Array::try_from_fn(fields.len(), field))?;
        let holder = self.original.map_or(address, Class::address);
        let method = |index: usize| Method::new(holder, address, &declared_methods[index], Special::No);
        let methods = or_collect(thread, || Array::try_from_fn(declared_methods.len(), method))?;
        let mut methods_by_key: Box<[_]> =
            lasting(|| (0..methods.len()).map(|at| (methods[at].key, at as u16)).collect());
        methods_by_key.sort_unstable();
        // SAFETY: the memory has room for the table after the class.
        let table = unsafe { std::slice::from_raw_parts_mut(place.byte_add(VTABLE).cast(), vtable.length as usize) };
        let inherited = self.superclass.map_or(&[][..], Class::vtable);
        table[..inherited.len()].copy_from_slice(inherited);
        vtable.filled.iter().for_each(|&(slot, position)| table[slot as usize] = methods[position].address());
        methods.iter().zip(&vtable.indices).for_each(|(method, &index)| method.set_index(index));

        let all_interfaces = self.all_interfaces();
        let interface_tables = or_collect(thread, || InterfaceTables::new(&all_interfaces))?;
        // Last, because a collection would look for the mirror's class.
        let mirror = mirror(address, layout.mirror_size)?;
        let block = self.block(address, &fields, &layout, &interface_tables, mirror);
        let is_jdk = matches!(self.loader.kind, LoaderKind::Boot | LoaderKind::Reflection);
        let info = ClassInfo {
            reflection_accessor: is_jdk && self.superclass.is_some_and(|superclass| superclass.reflection_accessor)
                || self.loader.is_boot() && &*self.name == b"jdk/internal/reflect/MagicAccessorImpl",
            name: settle(if self.hidden {
                [&self.name, format!("+{address:#018x}").as_bytes()].concat().into()
            } else {
                self.name
            }),
            kind: self.kind,
            access: self.access,
            loader: self.loader,
            module: self.module,
            superclass: self.superclass,
            interfaces: settle(self.interfaces),
            all_interfaces: settle(all_interfaces),
            hidden: self.hidden,
            permanent: self.permanent,
            privileged: self.privileged,
            file: self.file,
            serial: 0.into(),
            name_hash: OnceLock::new(),
            mirror: mirror.raw(),
            mirror_size: layout.mirror_size,
            fields,
            methods,
            methods_by_key,
            fields_end: layout.fields_end,
            vtable_length: vtable.length,
            interface_tables,
            initialiser: 0.into(),
            failure: OnceLock::new(),
            nest_host: OnceLock::new(),
            modifiers: Default::default(),
            cache: OnceLock::new(),
            verification: OnceLock::new(),
            constants: Default::default(),
            revocations: 0.into(),
            wasted_spins: 0.into(),
            bytes: self.bytes,
            original: self.original,
            revision: 0.into(),
            revision_mirror: OnceLock::new(),
            _memory: memory,
        };
        // SAFETY: the memory is fresh, and from here on belongs to the class, which `unload` frees.
        unsafe {
            place.write(Class { block, info: boxed(info) });
            Ok(&*place)
        }
    }

    fn all_interfaces(&self) -> Box<[ClassRef]> {
        let inherited = self.superclass.iter().flat_map(|superclass| &superclass.all_interfaces);
        let own = self.interfaces.iter().flat_map(|direct| [direct].into_iter().chain(&direct.all_interfaces));
        let mut seen = rustc_hash::FxHashSet::default();
        inherited.chain(own).copied().filter(|interface| seen.insert(interface.address())).collect()
    }

    fn block(
        &self,
        address: u32,
        fields: &[Field],
        layout: &Layout,
        tables: &InterfaceTables,
        mirror: Handle,
    ) -> ClassBlock {
        let inherited = self.superclass.map(|superclass| &superclass.block);
        let boot_name = if self.loader.is_boot() { &*self.name } else { b"" };
        let (shape, element_shift) = match (self.kind, boot_name) {
            (ClassKind::Array(Type::Reference), _) => (Shape::References, slot_shift()),
            (ClassKind::Array(element), _) => (Shape::Primitives, element.size().ilog2() as u8),
            (_, b"java/lang/Class") => (Shape::Mirror, 0),
            (_, b"java/lang/ref/SoftReference") => (Shape::SoftReference, 0),
            (_, b"java/lang/ref/WeakReference") => (Shape::WeakReference, 0),
            (_, b"java/lang/ref/FinalReference") => (Shape::FinalReference, 0),
            (_, b"java/lang/ref/PhantomReference") => (Shape::PhantomReference, 0),
            _ => (inherited.map_or(Shape::Instance, |block| block.shape), 0),
        };
        let mut near_references = inherited.map_or(0, |block| block.near_references);
        let mut far_references = inherited.map_or_else(Vec::new, |block| block.far_references.to_vec());
        for field in fields.iter().filter(|field| field.value_type == Type::Reference && !field.is_static()) {
            match 1u64.checked_shl(field.offset / NEAR_REFERENCE_STEP as u32) {
                _ if boot_name == b"java/lang/ref/Reference" && field.name == b"referent" => {
                    assert_eq!(field.offset as usize, REFERENT);
                }
                Some(bit) => near_references |= bit,
                None => far_references.push(field.offset),
            }
        }
        let depth = inherited.map_or(0, |block| block.depth + 1);
        let mut display = inherited.map_or([0; DISPLAY_SIZE], |block| block.display);
        let is_class = self.kind == ClassKind::Declared && self.access & access::INTERFACE == 0;
        if let Some(own) = display.get_mut(depth as usize).filter(|_| is_class) {
            *own = address;
        }
        let finalizer =
            self.file.methods.iter().find(|m| m.name == b"finalize" && m.descriptor == b"()V" && !m.is_static());
        // A finalizer that only returns need not run.
        let does_work = |method: &davit_classfile::Method<'static>| {
            method.code(&self.file.pool).is_none_or(|code| code.bytes.len() > 1)
        };
        ClassBlock {
            instance_size: if self.element.is_some() { 0 } else { layout::object_size(layout.fields_end) },
            shape,
            element_shift,
            state: (if self.kind == ClassKind::Declared { State::Loaded } else { State::Initialised } as u8).into(),
            biasable: u8::from(vm().config.biased_locking).into(),
            near_references,
            mirror: (mirror.raw().address() as u32).into(),
            element: self.element.map_or(0, Class::address),
            array: 0.into(),
            interfaces: tables.address(),
            interface_mask: tables.mask(),
            depth,
            display,
            far_references: settle(far_references.into()),
            static_references: layout.static_references.clone(),
            finalizable: vm().config.finalizes
                && finalizer.map_or(inherited.is_some_and(|block| block.finalizable), does_work),
            is_interface: self.file.access & davit_classfile::access::INTERFACE != 0,
            superclass: inherited.filter(|_| self.access & access::INTERFACE == 0).map_or(0, ClassBlock::address),
            is_primitive: matches!(self.kind, ClassKind::Primitive(_)),
            is_permanent: self.permanent,
        }
    }
}
