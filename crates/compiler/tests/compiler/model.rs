//! A stand-in for the VM, made of class files alone. Its layouts and profiles are invented, so the code that it
//! leads to compiles but cannot run.

use davit_abi::probe::Edge;
use davit_abi::query::*;
use davit_classfile::bytecode::{Instruction, InvokeKind, decode};
use davit_classfile::flow::Flow;
use davit_classfile::{ClassFile, Code, Constant as Entry, MemberRef, Method, ParseOptions, access, descriptor};
use davit_runtime::base::image::Image;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::{BuildHasher, Hash};
use std::path::PathBuf;
use std::sync::OnceLock;

type Name = &'static [u8];

pub struct Class {
    pub file: ClassFile<'static>,
    bodies: Vec<OnceLock<Option<(Code<'static>, Flow)>>>,
}

impl Class {
    pub fn new(file: ClassFile<'static>) -> Class {
        Class { bodies: file.methods.iter().map(|_| OnceLock::new()).collect(), file }
    }

    pub fn body(&'static self, index: usize) -> Option<Body> {
        let (method, pool) = (&self.file.methods[index], &self.file.pool);
        let analysed = self.bodies[index].get_or_init(|| {
            let code = method.code(pool)?;
            let flow = Flow::analyse(&code, pool);
            Some((code, flow))
        });
        analysed.as_ref().map(|(code, flow)| Body { code, pool, flow })
    }
}

pub type Library = FxHashMap<Name, Class>;

pub fn java_home() -> PathBuf {
    let on_path = || {
        let java = std::env::split_paths(&std::env::var_os("PATH")?)
            .find_map(|folder| folder.join("java").canonicalize().ok())?;
        Some(java.parent()?.parent()?.to_owned())
    };
    std::env::var_os("JAVA_HOME").map(PathBuf::from).or_else(on_path).expect("a JDK is installed")
}

/// The JDK's `java.base`, and these class files.
pub fn library(more: impl Iterator<Item = Box<[u8]>>) -> Library {
    let image: &Image = Box::leak(Box::new(Image::open(&java_home().join("lib/modules")).unwrap()));
    let options = ParseOptions { name: None, trusted: true, max_major: u16::MAX, enable_preview: true };
    let names = image.classes().filter(|(module, name)| *module == b"java.base" && name != b"module-info");
    let files = names.map(|(module, name)| image.class(module, &name).unwrap()).chain(more);
    let files = files.map(|bytes| ClassFile::parse(Box::leak(bytes), &options).unwrap());
    files.map(|file| (file.name, Class::new(file))).collect()
}

/// What the program is supposed to have done so far.
#[derive(Clone, Copy, PartialEq)]
pub enum History {
    NothingLinked,
    /// Most sites are linked, and dice give the profile.
    Random,
    /// Every site is linked, every branch has mostly fallen through, and no guess has failed.
    Uneventful,
}

pub struct Model {
    library: &'static Library,
    history: History,
    classes: Vec<Name>,
    methods: Vec<(&'static Class, usize)>,
}

impl Model {
    pub fn new(library: &'static Library, root: (&'static Class, usize), history: History) -> Model {
        Model { library, history, classes: Vec::new(), methods: vec![root] }
    }

    /// A number below `limit` that depends only on the site and the purpose.
    fn dice(&self, method: MethodKey, purpose: impl Hash, limit: u64) -> u32 {
        let (class, index) = self.methods[method.0 as usize];
        ((FxBuildHasher.hash_one((class.file.name, index, purpose)) >> 8) % limit) as u32
    }

    fn handle(&mut self, name: Name) -> ClassKey {
        let known = self.classes.iter().position(|&known| known == name);
        self.classes.extend(known.is_none().then_some(name));
        ClassKey(known.unwrap_or(self.classes.len() - 1) as u32)
    }

    fn supertypes(&self, name: Name) -> Vec<&'static Class> {
        let library = self.library;
        let Some(class) = library.get(name) else { return vec![&library[&b"java/lang/Object"[..]]] };
        let direct = class
            .file
            .super_name
            .into_iter()
            .chain(class.file.interfaces.iter().map(|&i| class.file.pool.class_name(i)));
        std::iter::once(class).chain(direct.flat_map(|name| self.supertypes(name))).collect()
    }

    fn find_method(&mut self, class: Name, name: Name, descriptor: Name) -> Option<MethodKey> {
        let declares = |method: &Method| method.name == name && method.descriptor == descriptor;
        let found = self
            .supertypes(class)
            .into_iter()
            .find_map(|class| Some((class, class.file.methods.iter().position(declares)?)))?;
        let known = self.methods.iter().position(|known| std::ptr::eq(known.0, found.0) && known.1 == found.1);
        self.methods.extend(known.is_none().then_some(found));
        Some(MethodKey(known.unwrap_or(self.methods.len() - 1) as u32))
    }

    fn instruction(
        &mut self,
        method: MethodKey,
        bci: u16,
    ) -> Option<(Instruction<'static>, &'static davit_classfile::Pool<'static>)> {
        let is_linked = match self.history {
            History::NothingLinked => false,
            History::Random => self.dice(method, bci, 50) != 0,
            History::Uneventful => true,
        };
        if !is_linked {
            return None;
        }
        let body = self.body(method);
        Some((decode(&body.code.bytes, bci.into())?.0, body.pool))
    }

    fn member(&mut self, method: MethodKey, bci: u16) -> Option<(MemberRef<'static>, Option<InvokeKind>)> {
        use Instruction::*;
        match self.instruction(method, bci)? {
            (GetField(index) | PutField(index) | GetStatic(index) | PutStatic(index), pool) => {
                Some((pool.member(index), None))
            }
            (Invoke(kind, index), pool) => Some((pool.member(index), Some(kind))),
            _ => None,
        }
    }
}

impl Unrecorded for Model {
    fn names(&mut self, method: MethodKey) -> Names {
        let (class, index) = self.methods[method.0 as usize];
        let method = &class.file.methods[index];
        Names { class: class.file.name, method: method.name, descriptor: method.descriptor }
    }

    fn body(&mut self, method: MethodKey) -> Body {
        let (class, index) = self.methods[method.0 as usize];
        class.body(index).expect("the compiler asks only for methods with code")
    }

    fn branch_counts(&mut self, method: MethodKey, bci: u16) -> Option<[u32; 2]> {
        if self.history == History::Uneventful {
            return Some(if self.names(method).method == b"selects" { [500, 500] } else { [10, 1000] });
        }
        Some([0, 1].map(|side| 20 * self.dice(method, (bci, side), 8)))
    }

    fn switch_counts(&mut self, method: MethodKey, bci: u16) -> Option<Vec<u32>> {
        let (Instruction::Switch(switch), _) = self.instruction(method, bci)? else { return None };
        Some((0..=switch.cases().len()).map(|case| 20 * self.dice(method, (bci, case), 4)).collect())
    }

    fn context(&mut self, _: Option<(ContextKey, u16)>, method: MethodKey) -> ContextKey {
        ContextKey(method.0)
    }

    fn measured(&mut self, context: ContextKey, bci: u16, edges: &[Edge]) -> Option<Vec<u32>> {
        let method = MethodKey(context.0);
        let counts = Vec::from_iter(edges.iter().map(|edge| 1000 * self.dice(method, (bci, edge), 6)));
        let is_measured = self.history == History::Random && self.dice(method, (bci, "measured"), 2) == 0;
        Some(counts).filter(|counts| is_measured && counts.iter().any(|&count| count > 0))
    }

    fn receivers(&mut self, context: ContextKey, bci: u16) -> Receivers {
        let method = MethodKey(context.0);
        if self.history == History::Uneventful {
            return Receivers::default();
        }
        let named =
            self.member(method, bci).map(|(member, _)| (ClassName { name: member.class_name.to_vec(), ordinal: 0 }, 2));
        Receivers {
            classes: Vec::from_iter(named),
            others: self.dice(method, (bci, "others"), 2),
            has_null: self.dice(method, (bci, "null"), 2) == 0,
        }
    }

    fn sole_implementor(&mut self, _: ClassKey, _: MethodKey) -> Option<ClassName> {
        None
    }

    fn speculation_failed(&mut self, method: MethodKey, bci: u16) -> bool {
        self.history != History::Uneventful && self.dice(method, (bci, "failed"), 10) == 0
    }
}

impl Queries for Model {
    fn method(&mut self, method: MethodKey) -> MethodFacts {
        let (class, index) = self.methods[method.0 as usize];
        let method = &class.file.methods[index];
        MethodFacts {
            holder: self.handle(class.file.name),
            access: method.access,
            index: index as i32,
            code_size: class.body(index).map_or(0, |body| body.code.bytes.len() as u32),
            is_boot: true,
            is_revised: false,
            force_inline: method.has_annotation(&class.file.pool, b"Ljdk/internal/vm/annotation/ForceInline;"),
            never_inline: false,
            changes_thread: false,
            is_caller_sensitive: method.has_annotation(&class.file.pool, b"Ljdk/internal/reflect/CallerSensitive;"),
            is_intermediary: false,
            is_plain_native: method.access & access::NATIVE != 0,
            routine: None,
            content: 0,
        }
    }

    fn class(&mut self, class: ClassKey) -> ClassFacts {
        let (name, library) = (self.classes[class.0 as usize], self.library);
        let file = library.get(name).map(|class| &class.file);
        ClassFacts {
            access: file.map_or(0, |file| file.access),
            depth: std::iter::successors(file, |file| Some(&library.get(file.super_name?)?.file)).skip(1).count()
                as u32,
            instance_size: 64,
            element: name.strip_prefix(b"[").map(|element| self.handle(descriptor::class_name(element))),
            letter: if let [letter] = name { *letter } else { b'L' },
            is_finalizable: false,
            is_special: false,
        }
    }

    fn known_class(&mut self, which: KnownClass) -> ClassKey {
        self.handle(match which {
            KnownClass::Object => b"java/lang/Object",
            KnownClass::Class => b"java/lang/Class",
            KnownClass::PrimitiveArray(letter) => {
                b"[Z[B[C[S[I[J[F[D".chunks(2).find(|name| name[1] == letter).expect("a primitive")
            }
        })
    }

    fn is_subtype(&mut self, class: ClassKey, of: ClassKey) -> bool {
        let wanted = self.classes[of.0 as usize];
        class == of || self.supertypes(self.classes[class.0 as usize]).iter().any(|class| class.file.name == wanted)
    }

    fn class_of(&mut self, _: ObjectKey) -> ClassKey {
        self.handle(b"java/lang/String")
    }

    fn length(&mut self, _: ObjectKey) -> i32 {
        0
    }

    fn has_wide_references(&mut self) -> bool {
        false
    }

    fn scrutiny(&mut self) -> Scrutiny {
        Scrutiny::default()
    }

    fn uses_biased_locking(&mut self) -> bool {
        self.history == History::Random
    }

    fn is_initialised(&mut self, _: ClassKey) -> Option<bool> {
        Some(true)
    }

    fn class_named(&mut self, name: ClassName) -> Option<ClassKey> {
        self.library.get(&name.name[..]).map(|class| self.handle(class.file.name))
    }

    fn array_of(&mut self, _: ClassKey) -> Option<ClassKey> {
        None
    }

    fn known_offset(&mut self, _: KnownField) -> Option<u32> {
        Some(8)
    }

    fn vector_class(&mut self, _: ClassKey) -> Option<VectorFacts> {
        None
    }

    fn linked_class(&mut self, method: MethodKey, bci: u16) -> Option<ClassKey> {
        use Instruction::*;
        let (New(index) | CheckCast(index) | InstanceOf(index) | NewMultiArray(index, _), pool) =
            self.instruction(method, bci)?
        else {
            return Some(self.handle(b"[Ljava/lang/Object;"));
        };
        Some(self.handle(pool.class_name(index)))
    }

    fn catch_class(&mut self, method: MethodKey, row: u16) -> Option<ClassKey> {
        let body = self.body(method);
        (self.history != History::NothingLinked)
            .then(|| self.handle(body.pool.class_name(body.code.handlers[usize::from(row)].catch_type)))
    }

    fn linked_field(&mut self, method: MethodKey, bci: u16) -> Option<FieldFacts> {
        let (member, _) = self.member(method, bci)?;
        let position = |class: &Class| class.file.fields.iter().position(|field| field.name == member.name);
        let (holder, index) =
            self.supertypes(member.class_name).into_iter().find_map(|class| Some((class, position(class)?)))?;
        let has = |flag| holder.file.fields[index].access & flag != 0;
        Some(FieldFacts {
            holder: self.handle(holder.file.name),
            offset: 8 * (index + 1000 * self.supertypes(holder.file.name).len()) as u32,
            is_volatile: has(access::VOLATILE),
            is_constant: has(access::FINAL),
            is_stable: false,
            is_target: false,
            is_watched: false,
        })
    }

    fn linked_call(&mut self, method: MethodKey, bci: u16) -> Option<CallFacts> {
        let (member, kind) = self.member(method, bci)?;
        let target = self.find_method(member.class_name, member.name, member.descriptor)?;
        let is_bound = self.method(target).has(access::FINAL | access::PRIVATE);
        let is_dispatched = matches!(kind?, InvokeKind::Virtual | InvokeKind::Interface) && !is_bound;
        let interface = (kind? == InvokeKind::Interface).then(|| self.handle(member.class_name));
        Some(CallFacts { target, is_dispatched, appendix: None, interface })
    }

    fn named_receiver(&mut self, method: MethodKey, bci: u16) -> Option<ClassKey> {
        let (member, kind) = self.member(method, bci)?;
        (kind == Some(InvokeKind::Virtual)).then(|| self.handle(member.class_name))
    }

    fn is_sole_target(&mut self, _: ClassKey, _: MethodKey, target: MethodKey) -> bool {
        match self.history {
            History::Uneventful => self.names(target).method == b"neverOverridden",
            _ => self.dice(target, "sole", 2) == 0,
        }
    }

    fn linked_constant(&mut self, method: MethodKey, bci: u16) -> Option<Constant> {
        let (Instruction::Ldc(index), pool) = self.instruction(method, bci)? else { return None };
        Some(match pool.get(index) {
            Entry::Class(name) => Constant::Mirror(self.handle(name)),
            _ => Constant::Object(ObjectKey(index.into())),
        })
    }

    fn select(&mut self, class: ClassKey, method: MethodKey) -> Option<MethodKey> {
        let names = self.names(method);
        self.find_method(self.classes[class.0 as usize], names.method, names.descriptor)
    }

    fn read(&mut self, _: Constant, _: u32, _: u8, _: bool) -> Option<Constant> {
        None
    }

    fn member_target(&mut self, _: ObjectKey) -> Option<MethodKey> {
        None
    }

    fn handle_target(&mut self, _: ObjectKey) -> Option<MethodKey> {
        None
    }
}
