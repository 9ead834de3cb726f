//! The attributes of the class itself.

use super::names::Role;
use super::{Parser, Result, Seen, Text, malformed, require};
use crate::pool::tag;
use crate::reader::Reader;
use crate::{BootstrapMethod, InnerClass, RecordComponent, access};

impl<'a> Parser<'a, '_> {
    pub(super) fn read_class_attributes(&mut self, reader: &mut Reader<'a>) -> Result {
        let mut seen = Seen::default();
        for _ in 0..reader.u16()? {
            let (name, length) = self.attribute_header(reader, "Attribute name has bad constant pool index")?;
            self.read_class_attribute(*reader, name, length, &mut seen)?;
            reader.take(length)?;
        }
        if self.checked {
            for index in 1..self.pool().len() as u16 {
                if matches!(self.pool().tag(index), tag::DYNAMIC | tag::INVOKE_DYNAMIC) {
                    require!(self, seen.has(b"BootstrapMethods"), "Missing BootstrapMethods attribute");
                    let [bootstrap] = self.pool().operands(index);
                    let exists = usize::from(bootstrap) < self.class.bootstrap_methods.len();
                    require!(self, exists, "Short length on BootstrapMethods");
                }
            }
        }
        Ok(())
    }

    /// `body` runs to the end of the file, so that a wrong length is reported as such and not as truncation.
    fn read_class_attribute(
        &mut self,
        mut body: Reader<'a>,
        name: &'a [u8],
        length: usize,
        seen: &mut Seen<'a>,
    ) -> Result {
        let (start, text) = (body, Text(name));
        let since = match name {
            b"SourceFile" | b"SourceDebugExtension" | b"InnerClasses" => 0,
            b"EnclosingMethod" => 49,
            b"BootstrapMethods" => 51,
            b"NestHost" | b"NestMembers" => 55,
            b"Record" => 60,
            b"PermittedSubclasses" => 61,
            _ => return self.read_shared_attribute(body, name, length, seen),
        };
        if self.class.major < since {
            return Ok(());
        }
        require!(self, seen.first(name), "Multiple {text} attributes");
        match name {
            b"SourceFile" => {
                require!(self, length == 2, "Wrong SourceFile attribute length");
                let index = body.u16()?;
                require!(
                    self,
                    self.is(index, tag::UTF8),
                    "Invalid SourceFile attribute at constant pool index {index}"
                );
                self.class.source_file = Some(self.pool().utf8(index));
            }
            b"SourceDebugExtension" => self.class.source_debug_extension = Some(body.take(length)?),
            b"InnerClasses" => {
                { body }.take(length)?;
                self.read_inner_classes(&mut body)?;
                if self.class.major < 49 {
                    return Ok(());
                }
            }
            b"EnclosingMethod" => {
                require!(self, length == 4, "Wrong EnclosingMethod attribute length {length}");
                let [class, method] = body.row()?;
                require!(self, class != 0, "Invalid class index in EnclosingMethod attribute");
                require!(
                    self,
                    self.is(class, tag::CLASS),
                    "Invalid or out-of-bounds class index in EnclosingMethod attribute"
                );
                let is_method = method == 0 || self.is(method, tag::NAME_AND_TYPE);
                require!(self, is_method, "Invalid or out-of-bounds method index in EnclosingMethod attribute");
                self.class.enclosing_method = Some((class, method));
            }
            b"BootstrapMethods" => self.read_bootstrap_methods(&mut body)?,
            b"NestHost" => {
                require!(self, length == 2, "Wrong NestHost attribute length {length}");
                require!(self, !seen.has(b"NestMembers"), "Conflicting NestMembers and NestHost attributes");
                let host = body.u16()?;
                require!(self, self.is(host, tag::CLASS), "Nest-host class_info_index {host} has bad constant type");
                self.class.nest_host = Some(host);
            }
            b"NestMembers" => {
                require!(self, !seen.has(b"NestHost"), "Conflicting NestHost and NestMembers attributes");
                self.class.nest_members = self.read_classes(&mut body, "Nest member")?;
            }
            b"Record" => {
                let components = (0..body.u16()?).map(|_| self.read_record_component(&mut body));
                self.class.record_components = Some(components.collect::<Result<_>>()?);
            }
            _ => {
                if self.class.access & access::FINAL != 0 {
                    return Err(malformed(format!(
                        "PermittedSubclasses attribute in final class file {}",
                        self.subject
                    )));
                }
                self.class.permitted_subclasses = Some(self.read_classes(&mut body, "Permitted subclass")?);
            }
        }
        require!(self, body.since(start).len() == length, "Wrong {text} attribute length");
        Ok(())
    }

    fn read_shared_attribute(
        &mut self,
        mut body: Reader<'a>,
        name: &'a [u8],
        length: usize,
        seen: &mut Seen<'a>,
    ) -> Result {
        self.check_shared_attribute(body, (name, length), seen, "")?;
        match name {
            b"Synthetic" => self.class.access |= access::SYNTHETIC,
            _ if self.class.major < 49 => {}
            b"Signature" => self.class.signature = Some(self.pool().utf8(body.u16()?)),
            b"RuntimeVisibleAnnotations" => self.class.annotations = Some(body.take(length)?),
            b"RuntimeVisibleTypeAnnotations" => self.class.type_annotations = Some(body.take(length)?),
            _ => {}
        }
        Ok(())
    }

    fn read_classes(&self, body: &mut Reader<'a>, what: &str) -> Result<Vec<u16>> {
        let classes = body.list()?;
        for &index in &classes {
            require!(self, self.is(index, tag::CLASS), "{what} class_info_index {index} has bad constant type");
        }
        Ok(classes)
    }

    fn read_inner_classes(&mut self, body: &mut Reader<'a>) -> Result {
        let rows = body.table()?;
        let mut classes = Vec::with_capacity(rows.len());
        for [inner, outer, name, flags] in rows {
            if self.checked {
                require!(self, self.is(inner, tag::CLASS), "inner_class_info_index {inner} has bad constant type");
                require!(
                    self,
                    outer == 0 || self.is(outer, tag::CLASS),
                    "outer_class_info_index {outer} has bad constant type"
                );
                let is_array = self.pool().class_name(outer).starts_with(b"[");
                require!(self, !is_array, "Outer class is an array class in InnerClasses attribute");
                require!(self, name == 0 || self.is(name, tag::UTF8), "inner_name_index {name} has bad constant type");
                require!(self, inner != outer, "Class is both outer and inner class");
            }
            classes.push(InnerClass { inner, outer, name, access: self.class_modifiers(flags, true)? });
        }
        if self.class.major >= 49 {
            let repeated = self.first_repeated(classes.iter().map(|row| [row.inner, row.outer, row.name, row.access]));
            require!(self, repeated.is_none(), "Duplicate entry in InnerClasses attribute");
        }
        self.class.inner_classes = classes;
        Ok(())
    }

    fn read_bootstrap_methods(&mut self, body: &mut Reader<'a>) -> Result {
        for _ in 0..body.u16()? {
            let handle = body.u16()?;
            require!(
                self,
                self.is(handle, tag::METHOD_HANDLE),
                "bootstrap_method_index {handle} has bad constant type"
            );
            let arguments = body.list()?;
            for &argument in &arguments {
                require!(
                    self,
                    self.pool().loadable_kind(argument).is_some(),
                    "argument_index {argument} has bad constant type"
                );
            }
            self.class.bootstrap_methods.push(BootstrapMethod { handle, arguments });
        }
        Ok(())
    }

    fn read_record_component(&self, body: &mut Reader<'a>) -> Result<RecordComponent<'a>> {
        let pool = self.pool();
        let [name, descriptor] = body.row()?;
        if self.checked {
            require!(self, self.is(name, tag::UTF8), "Invalid constant pool index {name} for name in Record attribute");
            self.check_name(name, Role::Field)?;
            let is_text = self.is(descriptor, tag::UTF8);
            require!(self, is_text, "Invalid constant pool index {descriptor} for descriptor in Record attribute");
            self.check_field_descriptor(pool.utf8(name), descriptor)?;
            let (mut reader, mut seen) = (*body, Seen::default());
            for _ in 0..reader.u16()? {
                let (attribute, length) = self.attribute_header(&mut reader, "Invalid Record attribute name index")?;
                if !matches!(attribute, b"Synthetic" | b"Deprecated") {
                    self.check_shared_attribute(reader, (attribute, length), &mut seen, "Record component")?;
                }
                reader.take(length)?;
            }
        }
        let attributes = body.attributes()?;
        Ok(RecordComponent {
            name: pool.utf8(name),
            descriptor: pool.utf8(descriptor),
            signature: attributes.signature(pool),
            annotations: attributes.find(pool, b"RuntimeVisibleAnnotations"),
            type_annotations: attributes.find(pool, b"RuntimeVisibleTypeAnnotations"),
        })
    }
}
