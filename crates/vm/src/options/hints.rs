//! Suggestions for a misspelt option.

/// The candidate that `name` is most likely a misspelling of.
pub fn closest<'c>(name: &str, candidates: impl Iterator<Item = &'c str>) -> Option<&'c str> {
    let name = name.to_ascii_lowercase();
    let scored = candidates.map(|known| (strsim::damerau_levenshtein(&name, &known.to_ascii_lowercase()), known));
    scored.min().filter(|&(distance, _)| distance <= name.len().div_ceil(4)).map(|(_, known)| known)
}
