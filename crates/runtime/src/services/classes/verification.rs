//! Runs the verifier, or repeats only its questions about other classes when an earlier run has verified the same file.
//!
//! The questions load classes, so asking them in the same order also gives the same loads and the same errors.

use crate::base::stats;
use crate::model::{ClassRef, Result, Thread, Thrown, vm};
use crate::services::objects::exceptions::{CLASS_FORMAT, VERIFY};
use crate::services::resolve;
use davit_classfile::access;
use davit_classfile::verify::{self, Failure};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::time::Instant;
use twox_hash::XxHash3_64;

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Question<'a> {
    /// Whether this is the hash of the superclasses' names. It stands for every question about a member of another class.
    Lineage(u64),
    Interface(&'a [u8]),
    Subclass(&'a [u8], &'a [u8]),
    ProtectedElsewhere {
        class: &'a [u8],
        name: &'a [u8],
        descriptor: &'a [u8],
        is_method: bool,
    },
}

struct Hierarchy<'t> {
    thread: &'t Thread,
    class: ClassRef,
    /// Each question so far, and its answer.
    record: Vec<u8>,
}

/// What verifying the same file rested on, in an earlier run.
pub(crate) fn earlier_record(class: ClassRef) -> Option<Cow<'static, [u8]>> {
    let stored = || vm().archive.get().filter(|_| !class.bytes.is_from_image)?.verification(class.content());
    let own = class.verification.get().map(|record| Cow::from(&**record));
    own.or_else(|| stored().map(Cow::from)).filter(|record| !record.is_empty())
}

pub fn verify(thread: &Thread, class: ClassRef) -> Result<()> {
    let mut hierarchy = Hierarchy { thread, class, record: Vec::new() };
    let archive = vm().archive.get().filter(|_| !class.bytes.is_from_image);
    if let Some(record) = earlier_record(class)
        && hierarchy.agrees_with(&record)?
    {
        stats::VERIFICATIONS_REUSED.add(1);
        return Ok(());
    }
    let started = Instant::now();
    stats::CLASSES_VERIFIED.add(1);
    hierarchy.ask(Question::Lineage(hierarchy.lineage()))?;
    verify::verify_class(&class.file, &mut hierarchy).map_err(|failure| match failure {
        Failure::Verify(message) => thread.throw(&VERIFY, message),
        Failure::Format(message) => thread.throw(&CLASS_FORMAT, message),
        Failure::Hierarchy(thrown) => thrown,
    })?;
    if let Some(archive) = archive {
        archive.keep_verification(class.content(), &hierarchy.record, started.elapsed());
    }
    Ok(())
}

impl Hierarchy<'_> {
    fn load(&self, name: &[u8]) -> Result<ClassRef> {
        if name == self.class.file.name { Ok(self.class.subject()) } else { self.class.loader.load(self.thread, name) }
    }

    fn lineage(&self) -> u64 {
        self.class.lineage().skip(1).fold(0, |seed, superclass| XxHash3_64::oneshot_with_seed(seed, &superclass.name))
    }

    fn answer(&self, question: Question) -> Result<bool> {
        Ok(match question {
            Question::Lineage(hash) => hash == self.lineage(),
            Question::Interface(name) => self.load(name)?.is_interface(),
            Question::Subclass(name, ancestor) => {
                let ancestor = self.load(ancestor)?;
                self.load(name)?.is_subtype_of(ancestor)
            }
            Question::ProtectedElsewhere { class, name, descriptor, is_method } => {
                let class = self.load(class)?;
                let member = if is_method {
                    let method = class.lineage().find_map(|class| class.declared_method(name, descriptor));
                    method.map(|method| (method.access, method.holder()))
                } else {
                    resolve::look_up_field(class, name, descriptor).map(|field| (field.access, field.holder()))
                };
                member.is_some_and(|(flags, holder)| {
                    flags & access::PROTECTED != 0 && !holder.shares_package_with(self.class)
                })
            }
        })
    }

    fn ask(&mut self, question: Question) -> Result<bool> {
        let answer = self.answer(question)?;
        self.record =
            postcard::to_extend(&(question, answer), std::mem::take(&mut self.record)).expect("a vector grows");
        Ok(answer)
    }

    fn agrees_with(&self, mut record: &[u8]) -> Result<bool> {
        while !record.is_empty() {
            match postcard::take_from_bytes::<(Question, bool)>(record) {
                Ok(((question, answer), rest)) if self.answer(question)? == answer => record = rest,
                _ => return Ok(false),
            }
        }
        Ok(true)
    }
}

impl verify::Hierarchy for Hierarchy<'_> {
    type Error = Thrown;

    fn is_interface(&mut self, name: &[u8]) -> Result<bool> {
        self.ask(Question::Interface(name))
    }

    fn is_subclass(&mut self, name: &[u8], ancestor: &[u8]) -> Result<bool> {
        self.ask(Question::Subclass(name, ancestor))
    }

    fn is_protected_elsewhere(
        &mut self,
        class: &[u8],
        name: &[u8],
        descriptor: &[u8],
        is_method: bool,
    ) -> Result<bool> {
        let is_superclass = self.class.lineage().skip(1).any(|superclass| *superclass.name == *class);
        Ok(is_superclass && self.ask(Question::ProtectedElsewhere { class, name, descriptor, is_method })?)
    }
}
