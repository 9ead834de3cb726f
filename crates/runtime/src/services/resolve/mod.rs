//! Resolution (JVMS 5.4.3): from a class's symbolic references to classes, members and constants.

mod access;
mod direct;
mod dynamic;
mod members;
mod polymorphic;
mod pool;
mod predict;

pub use access::may_access_member;
pub use direct::CONCATENATION_CLASS;
pub use dynamic::method_type;
pub use members::{field, look_up_field, look_up_method, method, select_special};
pub use polymorphic::{is_signature_polymorphic, polymorphic_intrinsic};
