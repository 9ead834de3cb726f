//! Connects the compiler to the runtime. Each module uses only those before it: what code may rely on (`assumptions`,
//! `measurements`), the code that methods have (`code`), the answers to the compiler's questions (`oracle`), code from
//! earlier runs (`saved`), making and installing code (`compile`), the threads that do so (`queue`, `fetcher`), and deciding
//! what to compile and when (`policy`).

mod assumptions;
mod code;
mod compile;
mod fetcher;
mod measurements;
mod oracle;
mod policy;
mod queue;
mod report;
mod sampler;
mod saved;
mod settings;
mod study;

pub use oracle::profiles::join_profiles;
pub use policy::Jit;
pub use report::counters;
pub use settings::Settings;
