/// What a compilation did, as text.
#[derive(Default)]
pub struct Listing {
    /// The IR after parsing and after each pass, with the step's name.
    pub stages: Vec<(&'static str, String)>,
    pub machine_code: String,
}
