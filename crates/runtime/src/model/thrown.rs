//! How a function says that it has thrown.

/// Shows that an exception is pending in the current thread.
#[derive(Debug)]
pub struct Thrown(pub(crate) ());

pub type Result<T> = std::result::Result<T, Thrown>;
