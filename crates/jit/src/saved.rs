//! Code in the archive. A method's name finds candidates, and proves nothing: code is used only once its record has
//! been replayed and holds.

use crate::code::unbound::Unbound;
use crate::oracle::names::method_key;
use crate::oracle::session::{Bindings, Session};
use crate::report::CACHE_REFUSED;
use davit_abi::compiled::Request;
use davit_abi::query::{Fact, Validity, replay};
use davit_archive::{Archive, NewCode, Seal};
use davit_runtime::services::resolve::CONCATENATION_CLASS;
use davit_runtime::{ClassRef, MethodRef, vm};
use std::time::Duration;

fn is_of_jdk(class: ClassRef) -> bool {
    class.loader.is_boot() && class.file.name != CONCATENATION_CLASS
}

/// Code has the constants of every method that it inlines, so it takes all their classes to open it. The JDK's own are
/// no secret.
fn seal_for(record: &[Fact], bindings: &Bindings) -> Option<Seal> {
    let source = |fact: &Fact| match fact {
        Fact::Method(method, _) => Some(bindings.methods[method.0 as usize].source()),
        _ => None,
    };
    let secrets =
        record.iter().filter_map(source).filter(|class| !class.bytes.is_from_image).map(|class| class.content());
    let secrets: Vec<u8> = secrets.flat_map(u128::to_le_bytes).collect();
    (!secrets.is_empty()).then(|| Seal::new(twox_hash::XxHash3_128::oneshot(&secrets)))
}

pub fn has_code(method: MethodRef) -> bool {
    vm().archive.get().is_some_and(|archive| archive.has_code(|| method_key(method)))
}

/// The best code that would do for `request` and is valid now. The thread is not running.
pub fn find<'t>(
    method: MethodRef,
    request: Request,
    new_session: impl Fn() -> Session<'t>,
) -> Option<(Unbound, Bindings)> {
    let candidates = vm().archive.get()?.candidates(method_key(method), method.address(), request);
    candidates.into_iter().find_map(|candidate| {
        let (bytes, mut session) = (candidate.read().unwrap_or_default(), new_session());
        let decoded = postcard::take_from_bytes::<Vec<Fact>>(&bytes).ok();
        match (decoded.as_ref().map_or(Validity::Fails, |(record, _)| replay(record, &mut session)), decoded) {
            (Validity::Holds, Some((record, rest))) => {
                candidate.accept();
                let bindings = session.finish();
                let code = match seal_for(&record, &bindings) {
                    Some(seal) => postcard::from_bytes(&seal.open(rest.to_vec())?),
                    None => postcard::from_bytes(rest),
                };
                Some((code.ok()?, bindings))
            }
            (Validity::Fails, _) if !session.is_provisional() => {
                candidate.refuse();
                CACHE_REFUSED.add(1);
                None
            }
            _ => None,
        }
    })
}

/// Keeps code that took `cost` to compile.
pub fn add(archive: &Archive, compiled: &Unbound, record: &[Fact], bindings: &Bindings, cost: Duration) {
    let (Ok(mut bytes), Ok(code)) = (postcard::to_stdvec(record), postcard::to_stdvec(compiled)) else { return };
    bytes.extend(match seal_for(record, bindings) {
        Some(seal) => seal.close(code),
        None => code,
    });
    let mut classes = bindings.methods.iter().map(|method| method.holder()).chain(bindings.classes.iter().copied());
    let (request, facts, is_shared) = (compiled.request, record.len(), classes.all(is_of_jdk));
    archive.add_code(method_key(bindings.methods[0]), NewCode { request, facts, bytes: &bytes, cost, is_shared });
}
