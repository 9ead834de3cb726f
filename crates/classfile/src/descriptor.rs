//! Taking descriptors apart, and writing them as Java source does.

use crate::{Type, mutf8};

/// The length of the field descriptor that `bytes` starts with.
#[inline]
fn leading_length(bytes: &[u8]) -> usize {
    let dimensions = dimensions(bytes);
    match bytes.get(dimensions) {
        Some(b'L') => bytes.iter().position(|&byte| byte == b';').map_or(bytes.len(), |end| end + 1),
        Some(_) => dimensions + 1,
        None => dimensions,
    }
}

/// The number of array dimensions in a field descriptor or class name.
#[inline]
pub fn dimensions(descriptor: &[u8]) -> usize {
    descriptor.iter().take_while(|&&byte| byte == b'[').count()
}

/// The field descriptors of a method's parameters.
#[derive(Clone, Debug)]
pub struct Parameters<'a> {
    rest: &'a [u8],
}

impl<'a> Parameters<'a> {
    /// Skips the remaining parameters.
    #[inline]
    pub fn return_type(mut self) -> &'a [u8] {
        while self.next().is_some() {}
        self.rest.get(1..).unwrap_or_default()
    }
}

impl<'a> Iterator for Parameters<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        match self.rest.first()? {
            b')' => None,
            _ => self.rest.split_off(..leading_length(self.rest)),
        }
    }
}

#[inline]
pub fn parameters(descriptor: &[u8]) -> Parameters<'_> {
    Parameters { rest: descriptor.get(1..).unwrap_or_default() }
}

/// A field descriptor, or `V`. A class name may hold `)`, so this cannot just search for one.
#[inline]
pub fn return_type(descriptor: &[u8]) -> &[u8] {
    parameters(descriptor).return_type()
}

/// Slots that the parameters take, without a receiver.
#[inline]
pub fn parameter_slots(descriptor: &[u8]) -> usize {
    parameters(descriptor).map(|parameter| Type::of(parameter).slots()).sum()
}

/// The name that a Class entry would give this reference type: `a/B` for `La/B;`, and an array's descriptor as it is.
#[inline]
pub fn class_name(descriptor: &[u8]) -> &[u8] {
    match descriptor {
        [b'L', name @ .., b';'] => name,
        _ => descriptor,
    }
}

/// `java.lang.String` for `java/lang/String`.
pub fn external_name(class_name: &[u8]) -> String {
    mutf8::to_string(class_name).replace('/', ".")
}

/// `int[]` for `[I`, and `java.lang.String` for `Ljava/lang/String;`.
pub fn type_name(descriptor: &[u8]) -> String {
    let dimensions = dimensions(descriptor);
    let element = &descriptor[dimensions..];
    let name = match Type::of(element) {
        Type::Reference => external_name(class_name(element)),
        primitive => primitive.name().to_owned(),
    };
    name + &"[]".repeat(dimensions)
}

/// `int, java.lang.String` for `(ILjava/lang/String;)V`.
pub fn parameters_text(descriptor: &[u8]) -> String {
    parameters(descriptor).map(type_name).collect::<Vec<_>>().join(", ")
}

/// A method as linkage errors name it: `void a.B.m(int, java.lang.String)`.
pub fn method_text(class_name: &[u8], name: &[u8], descriptor: &[u8]) -> String {
    let result = type_name(return_type(descriptor));
    format!("{result} {}.{}({})", external_name(class_name), mutf8::to_string(name), parameters_text(descriptor))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parenthesis_may_be_part_of_a_class_name() {
        let descriptor = b"(J[[La)b;D)Lc)d;";
        assert_eq!(parameter_slots(descriptor), 5);
        assert_eq!(method_text(b"p/Q", b"m", descriptor), "c)d p.Q.m(long, a)b[][], double)");
    }
}
