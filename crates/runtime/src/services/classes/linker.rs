//! Changes jlink as it loads, so that what it builds in a home of davit's runs on davit, however it was started.

use crate::model::{ClassBytes, vm};
use davit_classfile::{ClassFile, extend};

/// Its getter of the finished runtime becomes a native method, which replaces the VM there.
pub const PLUGIN_STACK: &[u8] = b"jdk/tools/jlink/internal/ImagePluginStack";
pub const FINISHED_RUNTIME: &str = "getExecutableImage";
/// In a JDK without `jmods` it copies the JDK's own files, and refuses any that differ, as a made home's VM does.
const OWN_FILES: &[u8] = b"jdk/tools/jlink/internal/JRTArchive";
/// The JDK behind a made home.
pub const ORIGIN_PROPERTY: &str = "davit.jdk.home";

/// `None` for any other class.
#[inline]
pub fn adapt(file: &ClassFile, bytes: &ClassBytes) -> Option<ClassBytes> {
    let config = &vm().config;
    let adapted = match file.name {
        PLUGIN_STACK if config.is_own_home => extend::with_native_method(file, FINISHED_RUNTIME.as_bytes()),
        OWN_FILES if config.origin.is_some() => extend::with_text(file, b"java.home", ORIGIN_PROPERTY.as_bytes()),
        _ => None,
    };
    Some(bytes.replaced_by(adapted?))
}
