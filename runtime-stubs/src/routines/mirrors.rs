//! Questions about a class that reflection asks in each of its calls.

use super::objects::Object;
use super::typed::{Routine, reading};
use davit_classfile::access;

pub static CLASS: &[Routine] = &[
    reading("getModifiers()I", |this: Object| Some(i32::from(this.mirrored()?.modifiers()))),
    reading("isHidden()Z", |this: Object| Some(i32::from(this.mirrored()?.hidden))),
];

pub static REFLECTION: &[Routine] = &[reading("getClassAccessFlags(Ljava/lang/Class;)I", |class: Object| {
    Some(i32::from(class.mirrored()?.access & !access::MODULE))
})];
