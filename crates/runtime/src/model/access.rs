//! Which classes may use which (JVMS 5.4.4).

use super::Class;
use davit_classfile::{access, descriptor};

pub fn may_access_class(from: &Class, class: &Class) -> bool {
    let class = class.innermost();
    from.reflection_accessor
        || class.is_primitive()
        || from.shares_package_with(class)
        || class.has(access::PUBLIC) && module_refusal(from, class).is_none()
}

/// Why the module system keeps a public class from `from`, if it does.
pub fn module_refusal(from: &Class, class: &Class) -> Option<String> {
    let (reader, owner) = (from.module, class.module);
    let reason = if !class.has(access::PUBLIC) {
        return None;
    } else if !reader.reads(owner) {
        format!("{reader} does not read {owner}")
    } else if !owner.exports(class.loader, class.package(), reader) {
        format!("{owner} does not export {} to {reader}", descriptor::external_name(class.package()))
    } else {
        return None;
    };
    Some(format!("class {from} (in {reader}) cannot access class {class} (in {owner}) because {reason}"))
}
