/// Why a method stays in the tier that it has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Bailout {
    UnbalancedMonitors,
    /// It passes one of the limits in `budget`.
    TooLarge,
    /// Cranelift's message.
    Backend(String),
}
