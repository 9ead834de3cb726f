//! The JVM Tool Interface, which debuggers and profilers load native agents for.
//!
//! Each module uses only those before it: what the specification names (`error`, `capability`, `event`), what is kept
//! (`tags`, `environment`, `records`), calls from C and to it (`call`, `delivery`), other threads (`stacks`, `control`), the
//! VM's events (`service`, `listener`), the `functions` and their `table`, and the agents' `libraries`.

mod call;
mod capability;
mod control;
mod delivery;
mod environment;
mod error;
mod event;
mod functions;
mod libraries;
mod listener;
mod records;
mod service;
mod stacks;
mod table;
mod tags;

pub(crate) use libraries::{Library, request_data_dump};
pub use libraries::{announce_death, announce_init, announce_start, find_symbol, load_at_start, new_environment};
