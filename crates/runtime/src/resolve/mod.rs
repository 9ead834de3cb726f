//! Resolution (JVMS 5.4.3): from a class's symbolic references to classes, members and constants.

mod access;
mod direct;
mod dynamic;
mod members;
mod pool;
mod predict;

pub use access::{may_access_class, may_access_member, module_refusal};
pub use direct::CONCATENATION_CLASS;
pub use dynamic::{CallSite, is_signature_polymorphic, method_type, polymorphic_intrinsic};
pub use members::{field, look_up_field, look_up_method, method, select_special};
pub(crate) use pool::PoolCache;
