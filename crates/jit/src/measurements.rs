//! What probing code has measured, for each chain of inlined calls.

use davit_abi::probe::{Edge, Probe};
use davit_interpreter::Receivers;
use davit_runtime::MethodRef;
use davit_runtime::model::CompiledMethod;
use davit_runtime_stubs::compiled::Details;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Fewer counts than this say less than the interpreter's do.
const EVIDENCE: u64 = 30;
/// After this many, what has not happened is taken never to.
const CERTAINTY: u64 = 2000;

/// A tree of contexts, which are numbered from the root's 0. The root's class keeps the receivers loaded.
#[derive(Default)]
pub struct Measurements {
    /// By the caller's context, the call's bci and the callee's address.
    callees: FxHashMap<(u32, u16, u32), u32>,
    edges: FxHashMap<(u32, u16, Edge), u32>,
    receivers: FxHashMap<(u32, u16), Receivers>,
}

impl Measurements {
    pub fn of(code: &CompiledMethod, probes: &[Probe]) -> Measurements {
        let (mut measured, details) = (Measurements::default(), Details::of(code));
        // A caller's scope comes before its callees'.
        let mut contexts = Vec::with_capacity(code.frame.scopes.len());
        for scope in &code.frame.scopes {
            let (next, callee) = (measured.callees.len() as u32 + 1, code.methods[scope.method as usize].address());
            let call =
                scope.caller.map(|caller| (contexts[caller as usize], code.frame.scopes[caller as usize].bci, callee));
            contexts.push(call.map_or(0, |call| *measured.callees.entry(call).or_insert(next)));
        }
        for probe in probes {
            let (context, bci) = (contexts[probe.scope as usize], code.frame.scopes[probe.scope as usize].bci);
            if let Some(edge) = probe.edge {
                let count = measured.edges.entry((context, bci, edge)).or_default();
                *count = count.saturating_add(details.count_in(probe.cell));
                continue;
            }
            let seen = measured.receivers.entry((context, bci)).or_default();
            for (class, count) in details.receivers_in(probe.cell) {
                match class {
                    Some(class) => seen.add(class, count),
                    None => seen.others = seen.others.saturating_add(count),
                }
            }
        }
        measured
    }
}

/// Where a method that is being inlined has been measured: in the code of each of its callers, and in its own.
pub struct Context(Vec<Place>);

struct Place {
    measured: Arc<Measurements>,
    context: u32,
    /// It was measured under the very calls that are being compiled.
    is_exact: bool,
}

impl Context {
    /// `own` is what the method's own code has measured.
    pub fn new(
        call: Option<(&Context, u16)>,
        method: MethodRef,
        own: Option<Arc<Measurements>>,
        is_exact: bool,
    ) -> Context {
        let inlined = call.into_iter().flat_map(|(caller, bci)| {
            caller.0.iter().filter_map(move |place| {
                let context = *place.measured.callees.get(&(place.context, bci, method.address()))?;
                Some(Place { measured: place.measured.clone(), context, is_exact: place.is_exact })
            })
        });
        Context(inlined.chain(own.map(|measured| Place { measured, context: 0, is_exact })).collect())
    }

    /// As `Unrecorded::measured`.
    pub fn edges(&self, bci: u16, edges: &[Edge]) -> Option<Vec<u32>> {
        self.0.iter().find_map(|place| {
            let counts =
                edges.iter().map(|&edge| place.measured.edges.get(&(place.context, bci, edge)).copied().unwrap_or(0));
            let least = place.doubt(counts.clone())?;
            Some(counts.map(|count| count.max(least)).collect())
        })
    }

    /// With whether there are sure to be no others.
    pub fn receivers(&self, bci: u16) -> Option<(Receivers, bool)> {
        self.0.iter().find_map(|place| {
            let seen = place.measured.receivers.get(&(place.context, bci))?;
            let doubt = place.doubt(seen.classes.iter().map(|seen| seen.1).chain([seen.others]))?;
            Some((seen.clone(), doubt == 0))
        })
    }
}

impl Place {
    /// The count to give what has not happened, if these are enough to go by.
    fn doubt(&self, counts: impl Iterator<Item = u32>) -> Option<u32> {
        let total: u64 = counts.map(u64::from).sum();
        (total >= EVIDENCE).then_some(u32::from(!self.is_exact || total < CERTAINTY))
    }
}
