//! `java.lang.Module`, and the boot loader's packages.

use crate::platform::platform_string;
use crate::support::{elements, illegal_argument, internal_name, required, string_array};
use crate::typed::{Native, native};
use davit_classfile::mutf8;
use davit_runtime::model::{Audience, Module, ModuleDetails};
use davit_runtime::services::objects::exceptions::ILLEGAL_STATE;
use davit_runtime::services::objects::{known, strings};
use davit_runtime::{ClassRef, Handle, Loader, Result, Thread, vm};
use std::collections::BTreeSet;
use std::ffi::OsStr;

pub static MODULE: &[Native] = &[
    native("defineModule0", define),
    native("addReads0", |thread: &Thread, from: Handle, to: Option<Handle>| {
        let to = to.map(|to| defined(thread, to)).transpose()?;
        defined(thread, from).map(|from| from.add_reads(to))
    }),
    native("addExports0", |thread: &Thread, from: Handle, package: Handle, to: Handle| {
        export(thread, from, package, Audience::Module(defined(thread, to)?))
    }),
    native("addExportsToAll0", |thread: &Thread, from: Handle, package: Handle| {
        export(thread, from, package, Audience::All)
    }),
    native("addExportsToAllUnnamed0", |thread: &Thread, from: Handle, package: Handle| {
        export(thread, from, package, Audience::AllUnnamed)
    }),
];

fn defined(thread: &Thread, module: Handle) -> Result<&'static Module> {
    Module::of(module).ok_or_else(|| illegal_argument(thread, "The module has not been defined"))
}

fn define(
    thread: &Thread,
    module: Handle,
    open: bool,
    version: Option<Handle>,
    location: Option<Handle>,
    packages: Option<Handle>,
) -> Result<()> {
    let name = strings::to_mutf8(required(thread, module.get(&known::MODULE_NAME))?);
    let details =
        ModuleDetails { open, version: version.map(strings::to_rust), location: location.map(strings::to_rust) };
    let packages = packages.into_iter().flat_map(elements).flatten().map(|name| internal_name(name).into()).collect();
    Module::define(thread, module, &name, details, packages)?.map_err(|problem| thread.throw(&ILLEGAL_STATE, problem))
}

fn export(thread: &Thread, from: Handle, package: Handle, audience: Audience) -> Result<()> {
    let (module, package) = (defined(thread, from)?, internal_name(package));
    if module.add_export(Loader::of(from.get(&known::MODULE_LOADER)), &package, audience) {
        return Ok(());
    }
    Err(illegal_argument(thread, format!("Package {} not found in {module}", mutf8::to_string(&package))))
}

pub static BOOT_LOADER: &[Native] = &[
    native("setBootLoaderUnnamedModule0", |module: Handle| Loader::boot().unnamed_module.set_object(module)),
    native("getSystemPackageLocation", package_location),
    native("getSystemPackageNames", |thread: &Thread| {
        let mut packages = BTreeSet::new();
        for class in Loader::boot().classes() {
            if !packages.contains(class.package()) && location(class).is_some() {
                packages.insert(class.package());
            }
        }
        string_array(thread, &packages.into_iter().filter(|name| !name.is_empty()).collect::<Vec<_>>())
    }),
];

/// Where the boot loader found a class. A generated one, such as a proxy, has no location.
fn location(class: ClassRef) -> Option<&'static OsStr> {
    let of_module = class.module.details.get().and_then(|details| details.location.as_deref());
    of_module.map(OsStr::new).or_else(|| Some(vm().boot_path.class(None, &class.name)?.1.as_os_str()))
}

/// A package has a location once one of its classes has been loaded from there.
fn package_location(thread: &Thread, name: Handle) -> Result<Option<Handle>> {
    let name = strings::to_mutf8(name);
    let found = Loader::boot().classes().into_iter().filter(|class| class.package() == name).find_map(location);
    found.map(|location| platform_string(thread, location)).transpose()
}
