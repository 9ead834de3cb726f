//! Which members a class may use (JVMS 5.4.4). That may load the host of a nest.

use crate::model::{Class, ClassRef, Result, Thread};
use crate::services::objects::exceptions::VIRTUAL_MACHINE;
use davit_classfile::access;

/// Whether `from` may use a member of `holder` with these flags, through a reference that names `named`.
pub fn may_access_member(
    thread: &Thread,
    from: ClassRef,
    named: ClassRef,
    holder: ClassRef,
    flags: u16,
) -> Result<bool> {
    if flags & access::PUBLIC != 0 || from == holder || from.reflection_accessor {
        return Ok(true);
    }
    if flags & access::PRIVATE != 0 {
        return Ok(from.shares_package_with(holder) && from.nest_host(thread)? == holder.nest_host(thread)?);
    }
    let is_related = || flags & access::STATIC != 0 || from.is_subtype_of(named) || named.is_subtype_of(from);
    Ok(from.shares_package_with(holder) || flags & access::PROTECTED != 0 && from.is_subtype_of(holder) && is_related())
}

impl Class {
    /// A class whose claim to a nest fails is its own host.
    pub fn nest_host(&'static self, thread: &Thread) -> Result<ClassRef> {
        if let Some(host) = self.nest_host.get() {
            return Ok(host);
        }
        let claimed = match self.file.nest_host.map(|index| self.resolve_class(thread, index)) {
            Some(Err(thrown)) => match thread.catch(thrown, &VIRTUAL_MACHINE) {
                Ok(error) => return Err(thread.throw_object(error)),
                Err(thrown) => {
                    thread.take_exception(thrown);
                    None
                }
            },
            Some(Ok(host)) => Some(host),
            None => None,
        };
        let host = claimed.filter(|host| self.is_member_of(host));
        Ok(self.nest_host.get_or_init(|| host.unwrap_or(self)))
    }

    /// The nest host, if that can be told without loading it.
    pub fn nest_host_if_known(&'static self) -> Option<ClassRef> {
        self.nest_host.get().copied().or_else(|| match self.file.nest_host {
            Some(index) => self.predict_class(index).filter(|host| self.is_member_of(host)),
            None => Some(self),
        })
    }

    fn is_member_of(&self, host: &Class) -> bool {
        host.shares_package_with(self)
            && host.file.nest_members.iter().any(|&i| *host.pool().class_name(i) == *self.name)
    }
}
