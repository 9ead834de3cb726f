//! Fields and methods with their attributes, `Code` included.

use super::names::Role;
use super::{Parser, Result, Seen, Text, is_annotation_attribute, malformed, require};
use crate::pool::tag;
use crate::reader::{Attributes, Reader};
use crate::{Field, Method, Type, access};

const MAX_ARGUMENT_SLOTS: u16 = 255;
/// Flags, name, descriptor and attribute count. This bounds what a false count can make the parser reserve.
const SMALLEST_MEMBER: usize = 8;

impl<'a> Parser<'a, '_> {
    fn position_of(&self, reader: &Reader) -> u32 {
        (self.class.bytes.len() - reader.rest.len()) as u32
    }

    pub(super) fn read_fields(&mut self, reader: &mut Reader<'a>) -> Result {
        let count = usize::from(reader.u16()?);
        let mut fields = Vec::with_capacity(count.min(reader.rest.len() / SMALLEST_MEMBER));
        for _ in 0..count {
            let [flags, name_index, descriptor_index] = reader.row()?;
            let (name, descriptor) = (self.pool().utf8(name_index), self.pool().utf8(descriptor_index));
            let mut field = Field::new(self.field_modifiers(flags)?, name, descriptor);
            if self.checked {
                require!(
                    self,
                    self.is(name_index, tag::UTF8),
                    "Invalid constant pool index {name_index} for field name"
                );
                self.check_name(name_index, Role::Field)?;
                let is_text = self.is(descriptor_index, tag::UTF8);
                require!(self, is_text, "Invalid constant pool index {descriptor_index} for field signature");
                self.check_field_descriptor(name, descriptor_index)?;
                self.check_field_attributes(*reader, &field)?;
            }
            field.attributes_start = self.position_of(reader);
            reader.attributes()?;
            fields.push(field);
        }
        self.check_distinct("field", fields.iter().map(|field| (field.name, field.descriptor)))?;
        self.class.fields = fields;
        Ok(())
    }

    pub(super) fn read_methods(&mut self, reader: &mut Reader<'a>) -> Result {
        let count = usize::from(reader.u16()?);
        let mut methods = Vec::with_capacity(count.min(reader.rest.len() / SMALLEST_MEMBER));
        for _ in 0..count {
            let [flags, name_index, descriptor_index] = reader.row()?;
            let (name, descriptor) = (self.pool().utf8(name_index), self.pool().utf8(descriptor_index));
            if self.checked {
                require!(
                    self,
                    self.is(name_index, tag::UTF8),
                    "Illegal constant pool index {name_index} for method name"
                );
                self.check_name(name_index, Role::Method)?;
                let is_text = self.is(descriptor_index, tag::UTF8);
                require!(self, is_text, "Illegal constant pool index {descriptor_index} for method signature");
            }
            let mut method = Method::new(self.method_modifiers(flags, name)?, name, descriptor);
            if self.checked {
                if name == b"<init>" && self.is_interface() {
                    let class = self.subject;
                    return Err(malformed(format!("Interface cannot have a method named <init>, class file {class}")));
                }
                let slots =
                    self.check_method_descriptor(name, descriptor_index)?.saturating_add((!method.is_static()).into());
                require!(self, slots <= MAX_ARGUMENT_SLOTS, "Too many arguments in method signature");
                self.check_method_attributes(*reader, &method, slots)?;
            }
            method.attributes_start = self.position_of(reader);
            reader.attributes()?;
            methods.push(method);
        }
        self.check_distinct("method", methods.iter().map(|method| (method.name, method.descriptor)))?;
        self.class.methods = methods;
        Ok(())
    }

    fn check_distinct(&self, what: &str, members: impl ExactSizeIterator<Item = (&'a [u8], &'a [u8])>) -> Result {
        // Lengths decide most comparisons without a look at the text.
        match self.first_repeated(members.map(|(name, descriptor)| (name.len(), descriptor.len(), name, descriptor))) {
            Some((_, _, name, descriptor)) => {
                let (name, descriptor) = (Text(name), Text(descriptor));
                Err(self.error(format_args!("Duplicate {what} name \"{name}\" with signature \"{descriptor}\"")))
            }
            None => Ok(()),
        }
    }

    /// Reads an attribute's name and length. `complaint` starts the message about a bad name.
    pub(super) fn attribute_header(&self, reader: &mut Reader<'a>, complaint: &str) -> Result<(&'a [u8], usize)> {
        let (index, length) = (reader.u16()?, reader.u32()?);
        require!(self, self.is(index, tag::UTF8), "{complaint} {index}");
        Ok((self.pool().utf8(index), length as usize))
    }

    /// Checks an attribute that any declaration can have; `owner` is how messages name the declaration.
    pub(super) fn check_shared_attribute(
        &self,
        mut body: Reader<'a>,
        (name, length): (&'a [u8], usize),
        seen: &mut Seen<'a>,
        owner: &str,
    ) -> Result {
        let text = Text(name);
        let has_generics = self.class.major >= 49;
        let preposition = if owner.is_empty() { "" } else { " for " };
        match name {
            b"Synthetic" | b"Deprecated" => {
                let owner = if owner.is_empty() { "classfile" } else { owner };
                require!(self, length == 0, "Invalid {text} {owner} attribute length {length}");
            }
            b"Signature" if has_generics => {
                require!(self, seen.first(name), "Multiple Signature attributes{preposition}{owner}");
                require!(self, length == 2 || owner != "field", "Wrong size {length} for field's Signature attribute");
                require!(self, length == 2, "Wrong Signature attribute length {length}{preposition}{owner}");
                let index = body.u16()?;
                require!(self, self.is(index, tag::UTF8), "Invalid Signature attribute at constant pool index {index}");
            }
            _ if has_generics && is_annotation_attribute(name) => {
                require!(self, seen.first(name), "Multiple {text} attributes{preposition}{owner}");
            }
            _ => {}
        }
        Ok(())
    }

    fn check_field_attributes(&self, mut reader: Reader<'a>, field: &Field) -> Result {
        let mut seen = Seen::default();
        for _ in 0..reader.u16()? {
            let (name, length) = self.attribute_header(&mut reader, "Invalid field attribute index")?;
            if name == b"ConstantValue" && field.is_static() {
                require!(self, seen.first(name), "Duplicate ConstantValue attribute");
                require!(self, length == 2, "Invalid ConstantValue field attribute length {length}");
                self.check_constant_value({ reader }.u16()?, field.descriptor)?;
            } else {
                self.check_shared_attribute(reader, (name, length), &mut seen, "field")?;
            }
            reader.take(length)?;
        }
        Ok(())
    }

    fn check_constant_value(&self, index: u16, descriptor: &[u8]) -> Result {
        let in_range = index != 0 && usize::from(index) < self.pool().len();
        require!(self, in_range, "Bad initial value index {index} in ConstantValue attribute");
        let wanted = match Type::of(descriptor) {
            Type::Long => tag::LONG,
            Type::Float => tag::FLOAT,
            Type::Double => tag::DOUBLE,
            Type::Reference => {
                let is_string = descriptor == b"Ljava/lang/String;" && self.is(index, tag::STRING);
                require!(self, is_string, "Bad string initial value");
                tag::STRING
            }
            _ => tag::INTEGER,
        };
        require!(self, self.is(index, wanted), "Inconsistent constant value type");
        Ok(())
    }

    fn check_method_attributes(&self, mut reader: Reader<'a>, method: &Method, argument_slots: u16) -> Result {
        let needs_code = method.access & (access::NATIVE | access::ABSTRACT) == 0;
        let mut seen = Seen::default();
        for _ in 0..reader.u16()? {
            let (name, length) = self.attribute_header(&mut reader, "Invalid method attribute name index")?;
            let mut body = reader;
            match name {
                b"Code" => {
                    require!(self, needs_code, "Code attribute in native or abstract methods");
                    require!(self, seen.first(name), "Multiple Code attributes");
                    self.check_code(&mut body, argument_slots)?;
                    require!(self, body.since(reader).len() == length, "Code segment has wrong length");
                }
                b"Exceptions" => {
                    for [index] in body.table()? {
                        require!(
                            self,
                            self.is(index, tag::CLASS),
                            "Exception name has bad type at constant pool {index}"
                        );
                    }
                    require!(self, body.since(reader).len() == length, "Exceptions attribute has wrong length");
                }
                b"MethodParameters" => {
                    require!(self, seen.first(name), "Multiple MethodParameters attributes");
                    let fits = length == 1 + 4 * usize::from(body.u8()?);
                    require!(self, fits, "Invalid MethodParameters method attribute length {length}");
                }
                b"RuntimeVisibleParameterAnnotations"
                | b"RuntimeInvisibleParameterAnnotations"
                | b"AnnotationDefault" => {
                    require!(
                        self,
                        self.class.major < 49 || seen.first(name),
                        "Multiple {} attributes for method",
                        Text(name)
                    );
                }
                _ => self.check_shared_attribute(body, (name, length), &mut seen, "method")?,
            }
            reader.take(length)?;
        }
        require!(
            self,
            !needs_code || seen.has(b"Code"),
            "Absent Code attribute in method that is not native or abstract"
        );
        Ok(())
    }

    fn check_code(&self, reader: &mut Reader<'a>, argument_slots: u16) -> Result {
        let ([_, max_locals], code_length) = (reader.row()?, reader.u32()?);
        require!(self, argument_slots <= max_locals, "Arguments can't fit into locals");
        require!(self, (1..=u16::MAX.into()).contains(&code_length), "Invalid method Code length {code_length}");
        reader.take(code_length as usize)?;
        let code_length = code_length as u16;
        for [start, end, handler, catch_type] in reader.table()? {
            require!(
                self,
                (start < end || !self.strict) && start.max(end) <= code_length,
                "Illegal exception table range"
            );
            require!(self, handler < code_length, "Illegal exception table handler");
            let is_class = catch_type == 0 || self.is(catch_type, tag::CLASS);
            require!(self, is_class, "Catch type in exception table has bad constant type");
        }
        let mut seen = Seen::default();
        let count = reader.u16()?;
        let first_attribute = *reader;
        for _ in 0..count {
            let (name, length) = self.attribute_header(reader, "Invalid code attribute name index")?;
            let mut body = *reader;
            match name {
                b"LineNumberTable" => {
                    let fits = length == 2 + 4 * usize::from({ body }.u16()?);
                    require!(self, fits, "LineNumberTable attribute has wrong length");
                    require!(
                        self,
                        body.table()?.all(|[start, _]| start < code_length),
                        "Invalid pc in LineNumberTable"
                    );
                }
                b"LocalVariableTable" | b"LocalVariableTypeTable"
                    if name == b"LocalVariableTable" || self.class.major >= 49 =>
                {
                    seen.first(name);
                    let fits = length == 2 + 10 * usize::from({ body }.u16()?);
                    require!(self, fits, "{} has wrong length", Text(name));
                    let mut rows = body.table()?.filter(|_| self.strict);
                    rows.try_for_each(|row| self.check_variable(name, row, code_length, max_locals))?;
                }
                b"StackMapTable" if self.class.major >= 50 => {
                    require!(self, seen.first(name), "Multiple StackMapTable attributes");
                }
                _ => {}
            }
            reader.take(length)?;
        }
        if self.strict && seen.has(b"LocalVariableTable") && self.class.major >= 49 {
            self.check_variables_agree(Attributes(reader.since(first_attribute)))?;
        }
        Ok(())
    }

    fn check_variable(&self, table: &[u8], row: [u16; 5], code_length: u16, max_locals: u16) -> Result {
        let [start, length, name, descriptor, slot] = row;
        let is_generic = table == b"LocalVariableTypeTable";
        let table = Text(table);
        require!(self, start < code_length, "Invalid start_pc {start} in {table}");
        require!(self, length <= code_length - start, "Invalid length {length} in {table}");
        require!(self, self.is(name, tag::UTF8), "Name index {name} in {table} has bad constant type");
        require!(self, self.is(descriptor, tag::UTF8), "Signature index {descriptor} in {table} has bad constant type");
        self.check_name(name, Role::Field)?;
        let mut slots = 1;
        if !is_generic {
            self.check_field_descriptor(self.pool().utf8(name), descriptor)?;
            slots = Type::of(self.pool().utf8(descriptor)).slots();
        }
        require!(self, usize::from(slot) + slots <= max_locals.into(), "Invalid index {slot} in {table}");
        Ok(())
    }

    /// No variable is listed twice, and each with a generic type also has a plain one.
    fn check_variables_agree(&self, attributes: Attributes<'a>) -> Result {
        let sorted = |table: &'static str| {
            let rows =
                attributes.named(self.pool(), table.as_bytes()).filter_map(|body| Reader::new(body).table().ok());
            let mut keys: smallvec::SmallVec<[(u16, u16, u16, u16); 16]> =
                rows.flatten().map(|[start, length, name, _, slot]| (name, start, length, slot)).collect();
            keys.sort_unstable();
            match keys.windows(2).find(|pair| pair[0] == pair[1]) {
                Some(pair) => {
                    let name = Text(self.pool().utf8(pair[0].0));
                    Err(self.error(format_args!("Duplicated {table} attribute entry '{name}'")))
                }
                None => Ok(keys),
            }
        };
        let plain = sorted("LocalVariableTable")?;
        match sorted("LocalVariableTypeTable")?.iter().find(|key| plain.binary_search(key).is_err()) {
            Some(key) if !plain.is_empty() => {
                let (name, class) = (Text(self.pool().utf8(key.0)), self.subject);
                Err(malformed(format!("LVTT entry for '{name}' does not match any LVT entry in class file {class}")))
            }
            _ => Ok(()),
        }
    }
}
