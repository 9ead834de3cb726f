//! A graph of the JDK's objects as bytes, from which another run of the same VM and JDK makes an equal one.

use crate::model::{ClassRef, FieldRef, Handle, Loader, Thread, Value, vm};
use crate::services::objects::{known, strings};
use davit_classfile::{Type, access};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// Classes are numbered by their place in `Snapshot::classes`.
#[derive(Serialize, Deserialize)]
enum Node<'a> {
    Instance(u32),
    Array(u32, u32),
    /// It comes back interned.
    String(&'a [u8]),
    Mirror(u32),
    /// Not a copy, but the value of a class's static field.
    Shared(u32, u16),
}

/// The lists are decoded as they are used, which takes no memory.
#[derive(Default, Serialize, Deserialize)]
pub struct Snapshot<'a> {
    classes: Vec<serde_bytes::ByteBuf>,
    /// Each `Node` with its identity hash, or 0.
    #[serde(borrow, with = "serde_bytes")]
    nodes: Cow<'a, [u8]>,
    /// A `Store` for each field and element that is not zero.
    #[serde(borrow, with = "serde_bytes")]
    stores: Cow<'a, [u8]>,
    /// The `class_shape` that the offsets are for.
    shape: u64,
}

/// The number of an object, an offset in it, a size in bytes, and a value. With a size of 0, that is an object's number.
type Store = [u32; 4];

fn append(list: &mut Cow<[u8]>, item: &impl Serialize) {
    postcard::to_io(item, list.to_mut()).expect("a vector grows");
}

fn items<'a, T: Deserialize<'a>>(mut list: &'a [u8]) -> impl Iterator<Item = T> {
    std::iter::from_fn(move || postcard::take_from_bytes(list).ok().map(|(item, rest)| (item, list = rest).0))
}

pub struct Rules {
    /// These fields come back as null or 0.
    pub is_omitted: fn(FieldRef) -> bool,
    /// These static fields' objects are not copied. Their classes' initialisers run when they are restored.
    pub is_shared: fn(FieldRef) -> bool,
    /// The only other static fields that may hold one of the objects, since they get the copy or do not care.
    pub is_set_from_roots: fn(FieldRef) -> bool,
}

impl Rules {
    fn fields(&self, class: ClassRef) -> Vec<FieldRef> {
        let declared = class.lineage().filter(|class| !class.is_array()).flat_map(|class| class.fields());
        declared.filter(|field| !field.has(access::STATIC) && !(self.is_omitted)(field)).collect()
    }
}

/// Numbers things in the order in which they are met.
struct Numbering<T> {
    numbers: FxHashMap<usize, u32>,
    met: Vec<T>,
}

impl<T> Numbering<T> {
    fn new() -> Numbering<T> {
        Numbering { numbers: FxHashMap::default(), met: Vec::new() }
    }

    fn number(&mut self, address: usize, thing: T) -> u32 {
        *self.numbers.entry(address).or_insert_with(|| (self.met.len() as u32, self.met.push(thing)).0)
    }
}

impl Snapshot<'_> {
    /// Also gives the objects, with the distinct `roots` first. `None` if an object is of a class that another run
    /// cannot find or that the VM treats specially, or would there be told apart from a static field's. This reaches no
    /// safepoint.
    pub fn take(roots: &[Handle], rules: &Rules) -> Option<(Snapshot<'static>, Vec<Handle>)> {
        let initialised = Loader::boot().classes().into_iter().filter(|class| class.is_initialised());
        let is_static = |field: &FieldRef| field.has(access::STATIC) && field.value_type == Type::Reference;
        let holding =
            |field: FieldRef| Some((field.holder().mirror().get_field(field).reference()?.raw().address(), field));
        let statics: Vec<_> =
            initialised.flat_map(|class| class.fields()).filter(is_static).filter_map(holding).collect();
        let shared: FxHashMap<_, _> = statics.iter().copied().filter(|(_, field)| (rules.is_shared)(field)).collect();

        let mut snapshot = Snapshot { shape: vm().config.class_shape(), ..Snapshot::default() };
        let (mut objects, mut classes) = (Numbering::new(), Numbering::new());
        let mut fields: FxHashMap<u32, Vec<FieldRef>> = FxHashMap::default();
        roots.iter().for_each(|&root| _ = objects.number(root.raw().address(), root));
        for next in 0.. {
            let Some(&object) = objects.met.get(next) else { break };
            let mut number = |class: ClassRef| classes.number(class.address() as usize, class);
            let mut add = |offset: usize, value_type: Type, value: Value| {
                let mut store = |offset: usize, size: usize, bits: u32| {
                    let store: Store = [next as u32, offset as u32, size as u32, bits];
                    snapshot.stores.to_mut().extend(store.map(u32::to_le_bytes).as_flattened());
                };
                match value {
                    Value::Reference(Some(other)) => store(offset, 0, objects.number(other.raw().address(), other)),
                    Value::Reference(None) => {}
                    plain => {
                        let halves =
                            (0..value_type.size()).step_by(4).map(|at| (at, (plain.bits() >> (8 * at)) as u32));
                        let size = value_type.size().min(4);
                        halves.filter(|half| half.1 != 0).for_each(|(at, bits)| store(offset + at, size, bits));
                    }
                }
            };
            let text;
            let class = object.class();
            let node = if class == known::STRING.get() {
                text = strings::to_mutf8(object);
                Node::String(&text)
            } else if class == known::CLASS.get() {
                Node::Mirror(number(object.as_class()))
            } else if let Some(field) = shared.get(&object.raw().address()) {
                Node::Shared(number(field.holder()), field.slot() as u16)
            } else if class.is_array() {
                for index in 0..object.length() {
                    let (offset, element_type) = object.element_offset(index);
                    add(offset, element_type, object.load(index));
                }
                Node::Array(number(class), object.length() as u32)
            } else if class
                .lineage()
                .any(|class| matches!(&*class.name, b"java/lang/ref/Reference" | b"java/lang/Thread"))
            {
                return None;
            } else {
                let fields = fields.entry(class.address()).or_insert_with(|| rules.fields(class));
                fields.iter().for_each(|field| add(field.offset as usize, field.value_type, object.get_field(field)));
                Node::Instance(number(class))
            };
            append(&mut snapshot.nodes, &(node, object.raw().header().hash().unwrap_or(0) as u32));
        }
        let is_split = |&(address, field): &(usize, FieldRef)| {
            let object = objects.numbers.get(&address).map(|&number| objects.met[number as usize]);
            let is_copied = |object: Handle| ![known::STRING.get(), known::CLASS.get()].contains(&object.class());
            object.is_some_and(is_copied) && !shared.contains_key(&address) && !(rules.is_set_from_roots)(field)
        };
        if statics.iter().any(is_split) {
            return None;
        }
        let is_findable = |class: &ClassRef| class.innermost().is_primitive() || class.innermost().bytes.is_from_image;
        snapshot.classes = classes.met.iter().map(|class| class.name.to_vec().into()).collect();
        classes.met.iter().all(|class| class.loader.is_boot() && is_findable(class)).then_some((snapshot, objects.met))
    }

    /// The objects, in the order in which `take` gave them. The caller initialises their classes.
    ///
    /// # Safety
    /// The classes are the same as when the snapshot was taken.
    pub unsafe fn restore(&self, thread: &Thread) -> Option<Vec<Handle>> {
        (self.shape == vm().config.class_shape()).then_some(())?;
        let survive = |thrown| _ = thread.take_exception(thrown);
        let load = |name: &serde_bytes::ByteBuf| {
            Loader::boot().load(thread, name).and_then(|class| class.link(thread).map(|()| class))
        };
        let classes: Vec<_> = self.classes.iter().map(load).collect::<Result<_, _>>().map_err(survive).ok()?;
        classes.iter().filter(|class| !class.is_initialised()).for_each(|class| class.admit_instances(thread));
        let class = |number: &u32| classes[*number as usize];
        let mut objects = Vec::new();
        for (node, hash) in items::<(Node, u32)>(&self.nodes) {
            let object = match &node {
                Node::Instance(number) => thread.new_instance(class(number)),
                Node::Array(number, length) => thread.new_array(class(number), *length as usize),
                Node::String(text) => strings::intern_mutf8(thread, text),
                Node::Mirror(number) => Ok(class(number).mirror()),
                Node::Shared(number, slot) => {
                    class(number).initialise(thread).map_err(survive).ok()?;
                    Ok(class(number).mirror().get_field(&class(number).fields()[usize::from(*slot)]).reference()?)
                }
            };
            objects.push(object.map_err(survive).ok().filter(|&object| hash == 0 || thread.adopt_hash(object, hash))?);
        }

        for words in self.stores.as_chunks::<4>().0.as_chunks().0 {
            let [number, offset, size, bits]: Store = words.map(u32::from_le_bytes);
            let (object, offset) = (objects[number as usize].raw(), offset as usize);
            // SAFETY: an object of the same class and length has had such a value there.
            unsafe {
                match size {
                    0 => object.write_ref(offset, Some(objects[bits as usize].raw())),
                    1 => object.write(offset, bits as u8),
                    2 => object.write(offset, bits as u16),
                    _ => object.write(offset, bits),
                }
            }
        }
        Some(objects)
    }
}
