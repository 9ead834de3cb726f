//! `java.lang.Object`'s header at work: locks, waiting, and the identity hash.

mod foreign;
mod hash;
mod monitor;
pub mod unmounted;
