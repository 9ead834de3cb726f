//! A parsed class file.

use crate::{Field, Method, Pool};

/// Values of type `u16` that are not flags or versions are constant-pool indices.
#[derive(Clone, Debug, Default)]
pub struct ClassFile<'a> {
    pub bytes: &'a [u8],
    pub major: u16,
    pub minor: u16,
    pub pool: Pool<'a>,
    pub access: u16,
    pub this_class: u16,
    pub name: &'a [u8],
    pub super_class: u16,
    pub super_name: Option<&'a [u8]>,
    pub interfaces: Vec<u16>,
    pub fields: Vec<Field<'a>>,
    pub methods: Vec<Method<'a>>,
    pub source_file: Option<&'a [u8]>,
    pub source_debug_extension: Option<&'a [u8]>,
    pub signature: Option<&'a [u8]>,
    /// The body of `RuntimeVisibleAnnotations`.
    pub annotations: Option<&'a [u8]>,
    /// The body of `RuntimeVisibleTypeAnnotations`.
    pub type_annotations: Option<&'a [u8]>,
    pub nest_host: Option<u16>,
    pub nest_members: Vec<u16>,
    pub permitted_subclasses: Option<Vec<u16>>,
    pub inner_classes: Vec<InnerClass>,
    /// A Class entry, and a NameAndType entry or 0.
    pub enclosing_method: Option<(u16, u16)>,
    pub bootstrap_methods: Vec<BootstrapMethod>,
    pub record_components: Option<Vec<RecordComponent<'a>>>,
}

impl<'a> ClassFile<'a> {
    /// The descriptors of the class's run-time visible annotations.
    pub fn annotation_types(&self) -> impl Iterator<Item = &'a [u8]> {
        crate::annotations::types(self.annotations, &self.pool)
    }

    pub fn has_annotation(&self, descriptor: &[u8]) -> bool {
        self.annotation_types().any(|found| found == descriptor)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InnerClass {
    pub inner: u16,
    /// 0 unless the class is a member.
    pub outer: u16,
    /// 0 for an anonymous class.
    pub name: u16,
    pub access: u16,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BootstrapMethod {
    pub handle: u16,
    pub arguments: Vec<u16>,
}

#[derive(Clone, Copy, Debug)]
pub struct RecordComponent<'a> {
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
    pub signature: Option<&'a [u8]>,
    pub annotations: Option<&'a [u8]>,
    pub type_annotations: Option<&'a [u8]>,
}
