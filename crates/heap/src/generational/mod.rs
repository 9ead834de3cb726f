//! The generational collector.
//!
//! ```text
//! | pinned | old ...................... | reserve | eden | survivor | survivor |
//! ```
//!
//! Threads bump-allocate from buffers cut from eden. A *pause* copies what is live out of the young spaces, and finds the
//! references into them in the barrier's log. The old space is collected by a *cycle*, which marks and sweeps while the
//! program runs, and empties sparse blocks in pauses. A full collection marks in one pause, and slides every live object
//! down. Pinned objects never move.
//!
//! Whoever takes a step of a cycle is a running thread, in the safepoint protocol's sense. So no step overlaps a pause.

mod allocate;
mod census;
mod clearing;
mod compact;
mod cycle;
mod mark;
mod old;
mod pause;
mod pinned;
mod scavenge;
mod state;
mod verify;
mod young;

pub use pinned::PinnedUsage;
pub use state::{Heap, MAX_HEAP, MAX_NARROW_HEAP};
