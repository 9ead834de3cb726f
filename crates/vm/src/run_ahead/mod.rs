//! Has another thread load the JDK's classes, and prepare methods, in the order in which earlier runs needed them.
//!
//! For the boot loader none of that runs Java or has an effect that a program can see, and it is a third of a short run.
//! The program does for itself whatever it reaches first. The other built-in loaders do run Java, so their classes' steps
//! wait until the program has linked them.

mod follower;
mod itinerary;

pub use follower::{STEPS_AHEAD, follow};
pub use itinerary::Itinerary;
