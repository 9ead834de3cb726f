//! Fields and methods, whose attributes are looked up on demand.

use crate::reader::{Attributes, Reader};
use crate::{Code, Pool, access, annotations};

macro_rules! member {
    ($name:ident) => {
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $name<'a> {
            pub access: u16,
            pub name: &'a [u8],
            pub descriptor: &'a [u8],
            /// Where its attributes' count is in the file, or 0.
            pub(crate) attributes_start: u32,
        }

        impl<'a> $name<'a> {
            /// A member that no file declares, and so has no attributes.
            pub fn new(access: u16, name: &'a [u8], descriptor: &'a [u8]) -> Self {
                $name { access, name, descriptor, attributes_start: 0 }
            }

            fn attributes(&self, pool: &Pool<'a>) -> Attributes<'a> {
                let table = pool.bytes.get(self.attributes_start as usize..).filter(|_| self.attributes_start != 0);
                table.and_then(|table| Reader::new(table).attributes().ok()).unwrap_or_default()
            }

            #[inline]
            pub fn is_static(&self) -> bool {
                self.access & access::STATIC != 0
            }

            /// Old class files say so with an attribute.
            pub fn is_synthetic(&self, pool: &Pool<'a>) -> bool {
                self.access & access::SYNTHETIC != 0 || self.attributes(pool).find(pool, b"Synthetic").is_some()
            }

            /// The generic signature.
            pub fn signature(&self, pool: &Pool<'a>) -> Option<&'a [u8]> {
                self.attributes(pool).signature(pool)
            }

            /// The body of `RuntimeVisibleAnnotations`.
            pub fn annotations(&self, pool: &Pool<'a>) -> Option<&'a [u8]> {
                self.attributes(pool).find_since_java_5(pool, b"RuntimeVisibleAnnotations")
            }

            /// The body of `RuntimeVisibleTypeAnnotations`.
            pub fn type_annotations(&self, pool: &Pool<'a>) -> Option<&'a [u8]> {
                self.attributes(pool).find_since_java_5(pool, b"RuntimeVisibleTypeAnnotations")
            }

            /// The descriptors of the run-time visible annotations.
            pub fn annotation_types<'p>(&self, pool: &'p Pool<'a>) -> impl Iterator<Item = &'a [u8]> + use<'a, 'p> {
                annotations::types(self.annotations(pool), pool)
            }

            pub fn has_annotation(&self, pool: &Pool<'a>, descriptor: &[u8]) -> bool {
                self.annotation_types(pool).any(|found| found == descriptor)
            }
        }
    };
}

member!(Field);
member!(Method);

impl<'a> Field<'a> {
    /// The string that is the value of an annotation, if the field has that annotation.
    pub fn annotation_text(&self, pool: &Pool<'a>, descriptor: &[u8]) -> Option<&'a [u8]> {
        annotations::text(self.annotations(pool), pool, descriptor)
    }

    /// The pool index of the initial value. Only static fields have one.
    pub fn constant_value(&self, pool: &Pool<'a>) -> Option<u16> {
        let body = self.attributes(pool).find(pool, b"ConstantValue").filter(|_| self.is_static())?;
        Reader::new(body).u16().ok()
    }
}

impl<'a> Method<'a> {
    pub fn code(&self, pool: &Pool<'a>) -> Option<Code<'a>> {
        Code::read(self.attributes(pool).find(pool, b"Code")?).ok()
    }

    /// The pool indices of the classes in the `throws` clause.
    pub fn exceptions(&self, pool: &Pool<'a>) -> Vec<u16> {
        self.attributes(pool)
            .find(pool, b"Exceptions")
            .and_then(|body| Reader::new(body).list().ok())
            .unwrap_or_default()
    }

    /// The body of `RuntimeVisibleParameterAnnotations`.
    pub fn parameter_annotations(&self, pool: &Pool<'a>) -> Option<&'a [u8]> {
        self.attributes(pool).find_since_java_5(pool, b"RuntimeVisibleParameterAnnotations")
    }

    /// The body of `AnnotationDefault`.
    pub fn annotation_default(&self, pool: &Pool<'a>) -> Option<&'a [u8]> {
        self.attributes(pool).find_since_java_5(pool, b"AnnotationDefault")
    }

    /// Each parameter's name index (0 for none) and flags. Checking these is reflection's job.
    pub fn parameters(&self, pool: &Pool<'a>) -> Option<Vec<(u16, u16)>> {
        let mut reader = Reader::new(self.attributes(pool).find(pool, b"MethodParameters")?);
        (0..reader.u8().ok()?).map(|_| reader.row().ok().map(<(u16, u16)>::from)).collect()
    }
}
