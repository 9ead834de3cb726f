//! Profiles in a form that outlasts a process.
//!
//! Cached code spares a method most of its time in the interpreter. Without the earlier profile, compiling it again,
//! or inlining it, would guess from next to nothing.

use super::hierarchy::Hierarchy;
use super::names::{method_key, portable_name};
use davit_archive::Archive;
use davit_interpreter::{Receivers, SiteProfile};
use davit_runtime::MethodRef;
use serde::{Deserialize, Serialize};
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

const MOST_RECEIVERS: usize = 8;

#[derive(Serialize, Deserialize)]
enum Site {
    Branch(u32, u32),
    Switch(Vec<u32>),
    /// The classes, the others' count, and whether it has seen null.
    Receivers(Vec<(Vec<u8>, u32)>, u32, bool),
}

#[derive(Serialize, Deserialize)]
struct Stored {
    /// The class file's fingerprint, and the method's place in it.
    subject: (u128, usize),
    sites: BTreeMap<u16, Site>,
    /// Where speculation has failed.
    failures: BTreeSet<u16>,
}

fn subject(method: MethodRef) -> (u128, usize) {
    (method.source().bytes.fingerprint(), method.slot())
}

/// Adds what earlier runs saw to a method's profile, and keeps the sum. The thread is running.
pub fn complete(
    archive: &Archive,
    hierarchy: &Hierarchy,
    method: MethodRef,
    profile: &mut BTreeMap<u16, SiteProfile>,
    failures: &mut Vec<u16>,
) {
    let key = method_key(method);
    let earlier = archive.profile(key).and_then(|bytes| postcard::from_bytes::<Stored>(&bytes).ok());
    if let Some(earlier) = earlier.filter(|earlier| earlier.subject == subject(method)) {
        *failures = Vec::from_iter(&earlier.failures | &failures.iter().copied().collect());
        earlier.merge_into(hierarchy, method, profile);
    }
    if !profile.is_empty()
        && let Ok(bytes) = postcard::to_stdvec(&Stored::new(method, profile, failures))
    {
        archive.keep_profile(key, bytes);
    }
}

/// One profile from two that different processes stored, if they are of the same method.
pub fn join_profiles(own: &[u8], other: &[u8]) -> Option<Vec<u8>> {
    let (mut own, other) = (postcard::from_bytes::<Stored>(own).ok()?, postcard::from_bytes::<Stored>(other).ok()?);
    if own.subject != other.subject {
        return None;
    }
    for (bci, site) in other.sites {
        match own.sites.entry(bci) {
            Entry::Vacant(place) => _ = place.insert(site),
            Entry::Occupied(place) => place.into_mut().join(site),
        }
    }
    own.failures.extend(other.failures);
    postcard::to_stdvec(&own).ok()
}

impl Site {
    /// Each count becomes the larger of the two, so that none grows from run to run.
    fn join(&mut self, other: Site) {
        match (self, other) {
            (Site::Branch(taken, not_taken), Site::Branch(yes, no)) => {
                (*taken, *not_taken) = (yes.max(*taken), no.max(*not_taken));
            }
            (Site::Switch(counts), Site::Switch(theirs)) => {
                counts.iter_mut().zip(theirs).for_each(|(count, theirs)| *count = theirs.max(*count));
            }
            (Site::Receivers(classes, others, null_seen), Site::Receivers(theirs, their_others, their_null)) => {
                (*others, *null_seen) = (their_others.max(*others), *null_seen | their_null);
                for (name, count) in theirs {
                    match classes.iter().position(|known| known.0 == name) {
                        Some(position) => classes[position].1 = count.max(classes[position].1),
                        None if classes.len() < MOST_RECEIVERS => classes.push((name, count)),
                        None => *others = count.max(*others),
                    }
                }
            }
            _ => {}
        }
    }
}

impl Stored {
    /// The thread is running.
    fn new(method: MethodRef, profile: &BTreeMap<u16, SiteProfile>, failures: &[u16]) -> Stored {
        let portable = |site: &SiteProfile| match site {
            &SiteProfile::Branch { taken, not_taken } => Site::Branch(taken, not_taken),
            SiteProfile::Switch(counts) => Site::Switch(counts.clone()),
            SiteProfile::Receivers(seen) => {
                let classes = seen.classes.iter().map(|(class, count)| (portable_name(class).to_vec(), *count));
                Site::Receivers(classes.collect(), seen.others, seen.null_seen)
            }
        };
        let sites = profile.iter().map(|(&bci, site)| (bci, portable(site))).collect();
        Stored { subject: subject(method), sites, failures: failures.iter().copied().collect() }
    }

    /// Each count becomes the larger of the two, so that none grows from run to run. The thread is running.
    fn merge_into(self, hierarchy: &Hierarchy, method: MethodRef, profile: &mut BTreeMap<u16, SiteProfile>) {
        for (bci, site) in self.sites {
            let empty = match &site {
                Site::Branch(..) => SiteProfile::Branch { taken: 0, not_taken: 0 },
                Site::Switch(counts) => SiteProfile::Switch(vec![0; counts.len()]),
                Site::Receivers(..) => SiteProfile::Receivers(Receivers::default()),
            };
            match (site, profile.entry(bci).or_insert(empty)) {
                (Site::Branch(yes, no), SiteProfile::Branch { taken, not_taken }) => {
                    (*taken, *not_taken) = (yes.max(*taken), no.max(*not_taken));
                }
                (Site::Switch(old), SiteProfile::Switch(counts)) => {
                    counts.iter_mut().zip(old).for_each(|(count, old)| *count = old.max(*count));
                }
                (Site::Receivers(classes, others, null_seen), SiteProfile::Receivers(seen)) => {
                    seen.null_seen |= null_seen;
                    merge_receivers(hierarchy, method, seen, classes, others)
                }
                _ => {}
            }
        }
    }
}

fn merge_receivers(
    hierarchy: &Hierarchy,
    method: MethodRef,
    seen: &mut Receivers,
    classes: Vec<(Vec<u8>, u32)>,
    mut others: u32,
) {
    for (name, count) in classes {
        let class = hierarchy.named(&name).filter(|class| method.holder().keeps_alive(class));
        match (seen.classes.iter().position(|known| Some(known.0) == class), class) {
            (Some(position), _) => seen.classes[position].1 = count.max(seen.classes[position].1),
            (None, Some(class)) => seen.classes.push((class, count)),
            // It may yet be loaded.
            (None, None) => others += count,
        }
    }
    seen.others = seen.others.max(others);
}
