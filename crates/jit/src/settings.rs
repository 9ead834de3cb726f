use std::hash::{Hash, Hasher};

#[derive(Clone, Debug)]
pub struct Settings {
    /// Compile each method before its first run, and never go back to the interpreter.
    pub compiles_everything: bool,
    /// A thread that asks for a compilation does it, instead of running on.
    pub is_batch: bool,
    /// Whether hot code goes on to the optimising tier.
    pub optimises: bool,
    pub inlines: bool,
    /// Whether a frame may move to better code in the middle of a loop.
    pub enters_loops: bool,
    /// Multiplies the counts at which code moves up a tier.
    pub threshold_scale: f64,
    pub prints_compilations: bool,
    /// Print the IR and machine code of the methods whose `class::name` ends with this.
    pub listed: Option<String>,
    /// Have speculating code leave for the interpreter now and then, for no reason.
    pub is_stressed: bool,
    /// Names compiled code for Linux perf.
    pub writes_perf_map: bool,
}

impl Settings {
    pub fn hash_what_shapes_code(&self, hasher: &mut impl Hasher) {
        let scale = self.threshold_scale.to_bits();
        (self.compiles_everything, self.optimises, self.inlines, self.is_stressed, scale).hash(hasher);
    }

    pub(crate) fn scaled(&self, count: i32) -> i32 {
        ((f64::from(count) * self.threshold_scale) as i32).max(1)
    }
}
