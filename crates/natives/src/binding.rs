//! Finds the code of a native method.

use crate::library::Library;
use crate::settings::settings;
use crate::{builtin, outbound};
use davit_classfile::{descriptor, mutf8};
use davit_runtime::services::objects::exceptions::UNSATISFIED_LINK;
use davit_runtime::services::objects::{known, strings};
use davit_runtime::{Method, MethodRef, Result, Thread, Value};
use std::ffi::CString;
use std::fmt::Write;

/// Tries the VM's own methods, libjava, and then the libraries of the class's loader.
pub fn bind_native(thread: &Thread, method: MethodRef) -> Result<()> {
    if let Some(native) = builtin::find(method) {
        method.set_native(Some(native.call));
        return Ok(());
    }
    let unprefixed = (settings().without_native_prefixes)(method.name);
    let java_names = [method.name].into_iter().chain(unprefixed);
    let names: Vec<_> = java_names.flat_map(|name| symbol_names(method, name).unwrap_or_default()).collect();
    let in_libjava = |name: &String| Library::java().symbol(&CString::new(name.as_str()).ok()?);
    let mut function = method.holder().loader.is_boot().then(|| names.iter().find_map(in_libjava)).flatten();
    for name in &names {
        if function.is_none() {
            function = thread.scope(|| ask_loader(thread, method, name))?;
        }
    }
    let in_agents = |name: &String| (settings().find_in_agents)(&CString::new(name.as_str()).ok()?);
    let function = function.or_else(|| names.iter().find_map(in_agents));
    outbound::link(method, function.ok_or_else(|| thread.throw(&UNSATISFIED_LINK, format!("'{method}'")))?);
    Ok(())
}

fn ask_loader(thread: &Thread, method: MethodRef, symbol: &str) -> Result<Option<usize>> {
    let mut finders = known::CLASS_LOADER.get().methods().iter().filter(|method| method.name == b"findNative");
    let finder = finders.next().expect("the JDK has ClassLoader.findNative");
    let (class, symbol) = (method.holder(), strings::from_rust(thread, symbol)?.into());
    let loader = class.loader.object(thread).into();
    let arguments: &[Value] = match finder.argument_slots {
        2 => &[loader, symbol],
        _ => &[loader, class.mirror().into(), symbol, strings::from_mutf8(thread, method.name)?.into()],
    };
    Ok(Some(thread.call(finder, arguments)?.long() as usize).filter(|&address| address != 0))
}

/// The short name and the long one. `None` when they could be mistaken for another method's.
fn symbol_names(method: &Method, name: &[u8]) -> Option<Vec<String>> {
    let short = format!("Java_{}_{}", mangle(&method.holder().name)?, mangle(name)?);
    let parameters: Vec<_> = descriptor::parameters(method.descriptor).flatten().copied().collect();
    let long = mangle(&parameters).map(|parameters| format!("{short}__{parameters}"));
    Some([short].into_iter().chain(long).collect())
}

fn mangle(name: &[u8]) -> Option<String> {
    let mut mangled = String::with_capacity(name.len() + 8);
    let mut starts_part = true;
    for unit in mutf8::units(name) {
        match char::from_u32(unit.into()) {
            // After a separator, these digits would read as an escape.
            Some('0'..='3') if starts_part => return None,
            Some(plain) if plain.is_ascii_alphanumeric() => mangled.push(plain),
            Some('/') => mangled.push('_'),
            Some('_') => mangled.push_str("_1"),
            Some(';') => mangled.push_str("_2"),
            Some('[') => mangled.push_str("_3"),
            _ => write!(mangled, "_0{unit:04x}").ok()?,
        }
        starts_part = unit == u16::from(b'/');
    }
    Some(mangled)
}

#[cfg(test)]
mod tests {
    use super::mangle;

    #[test]
    fn names_are_escaped_as_jni_specifies() {
        assert_eq!(mangle("[Lp/A_b$é;".as_bytes()).as_deref(), Some("_3Lp_A_1b_00024_000e9_2"));
        assert_eq!(mangle(b"p/1x"), None);
    }
}
