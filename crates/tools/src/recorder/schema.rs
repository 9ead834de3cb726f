//! The types of events and constants, as the JDK has described them. Their numbers and fields differ between releases.

use rustc_hash::FxHashMap;

/// The numbers below this are the VM's events and types.
pub const FIRST_JAVA_TYPE: u64 = 500;
/// The VM chooses these types' numbers, from `FIRST_KNOWN_TYPE` on.
const KNOWN_TYPES: &str = "boolean char float double byte short int long java.lang.Class java.lang.String java.lang.Thread jdk.types.StackTrace";
const FIRST_KNOWN_TYPE: u64 = 480;
/// A string starts with its encoding.
pub const UTF_8: u8 = 3;
pub const UTF_16: u8 = 4;

pub fn known_type(name: &str) -> Option<u64> {
    KNOWN_TYPES.split(' ').zip(FIRST_KNOWN_TYPE..).find_map(|(known, id)| (known == name).then_some(id))
}

pub struct Field {
    pub name: String,
    pub type_id: u64,
    pub is_constant: bool,
    pub is_array: bool,
}

pub struct Type {
    pub name: String,
    pub fields: Vec<Field>,
}

#[derive(Default)]
pub struct Schema {
    /// What a chunk's metadata event holds.
    pub descriptor: Vec<u8>,
    pub types: FxHashMap<u64, Type>,
    pub ids: FxHashMap<String, u64>,
}

/// Seven bits to a byte, but for the ninth, which has eight.
pub fn put_number(out: &mut Vec<u8>, mut value: u64) {
    for _ in 0..8 {
        if value < 0x80 {
            break;
        }
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

struct Reader<'a> {
    bytes: std::slice::Iter<'a, u8>,
    strings: Vec<String>,
}

struct Element {
    name: usize,
    attributes: Vec<(usize, usize)>,
    children: Vec<Element>,
}

impl Reader<'_> {
    fn number(&mut self) -> Option<usize> {
        let mut value = 0;
        for shift in (0..63).step_by(7) {
            let byte = usize::from(*self.bytes.next()?);
            value |= (byte & 0x7f) << shift;
            if byte < 0x80 {
                break;
            }
        }
        Some(value)
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number()?).map(|_| item(self)).collect()
    }

    fn string(&mut self) -> Option<String> {
        let units = if *self.bytes.next()? == UTF_16 { self.list(|it| Some(it.number()? as u16))? } else { Vec::new() };
        Some(String::from_utf16_lossy(&units))
    }

    fn element(&mut self) -> Option<Element> {
        let (name, attributes) = (self.number()?, self.list(|it| it.number().zip(it.number()))?);
        Some(Element { name, attributes, children: self.list(Self::element)? })
    }

    fn attribute(&self, element: &Element, name: &str) -> Option<&str> {
        element.attributes.iter().find(|it| self.strings[it.0] == name).map(|it| &*self.strings[it.1])
    }

    fn children<'e>(&self, element: &'e Element, name: &str) -> impl Iterator<Item = &'e Element> {
        element.children.iter().filter(move |child| self.strings[child.name] == name)
    }

    fn field(&self, element: &Element) -> Option<Field> {
        let [name, class, constant, array] =
            ["name", "class", "constantPool", "dimension"].map(|it| self.attribute(element, it));
        Some(Field {
            name: name?.into(),
            type_id: class?.parse().ok()?,
            is_constant: constant.is_some(),
            is_array: array.is_some(),
        })
    }
}

impl Schema {
    pub fn parse(descriptor: Vec<u8>) -> Option<Schema> {
        let mut reader = Reader { bytes: descriptor.iter(), strings: Vec::new() };
        reader.strings = reader.list(Reader::string)?;
        let (root, mut types) = (reader.element()?, FxHashMap::default());
        for class in reader.children(reader.children(&root, "metadata").next()?, "class") {
            let (id, name) = (reader.attribute(class, "id")?.parse().ok()?, reader.attribute(class, "name")?.into());
            let fields = reader.children(class, "field").map(|field| reader.field(field)).collect::<Option<_>>()?;
            types.extend((id < FIRST_JAVA_TYPE).then_some((id, Type { name, fields })));
        }
        let ids = types.iter().map(|(&id, it): (_, &Type)| (it.name.clone(), id)).collect();
        Some(Schema { descriptor, types, ids })
    }
}
