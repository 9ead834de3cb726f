//! Loader constraints (JVMS 5.3.4): loaders that pass a type between them must mean the same class by its name.

use crate::model::{ClassRef, Loader, LoaderRef, Result, Thread, vm};
use crate::services::objects::exceptions::LINKAGE;
use davit_classfile::{Type, descriptor};

fn has(group: &[LoaderRef], loader: &Loader) -> bool {
    group.iter().any(|member| std::ptr::eq(*member, loader))
}

/// Enters `class` in a loader's table, unless that has one of the name already. Returns the one in the table.
pub(crate) fn record(thread: &Thread, loader: LoaderRef, class: ClassRef) -> Result<ClassRef> {
    let name: &'static [u8] = &class.name;
    let groups = vm().tables.constraints.lock();
    let group = groups.get(name).and_then(|groups| groups.iter().find(|group| has(group, loader)));
    let agreed = group.and_then(|group| group.iter().find_map(|member| member.find_loaded(name)));
    match agreed.filter(|&agreed| agreed != class && loader.find_loaded(name).is_none()) {
        None => Ok(*loader.classes.write().entry(name).or_insert(class)),
        Some(other) => {
            drop(groups);
            let message = format!(
                "loader constraint violation: loader {loader} wants to load {}. A different {} with the same name was \
                 previously loaded by {}. ({other} is in {} of loader {})",
                class.with_kind(),
                if other.is_interface() { "interface" } else { "class" },
                other.loader,
                other.module,
                other.loader,
            );
            Err(thread.throw(&LINKAGE, message))
        }
    }
}

/// Requires two loaders to agree on every class in a field or method descriptor. Fails with the name of one on which
/// they do not.
pub fn impose(descriptor: &[u8], first: LoaderRef, second: LoaderRef) -> std::result::Result<(), String> {
    if std::ptr::eq(first, second) {
        return Ok(());
    }
    let disputed = constrained_names(descriptor).find(|name| !unite(name, first, second));
    disputed.map_or(Ok(()), |name| Err(descriptor::external_name(name)))
}

/// The classes in a descriptor on which loaders could disagree. None can make a second class in `java.*`.
pub(crate) fn constrained_names(descriptor: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_method = descriptor.starts_with(b"(");
    let parameters = is_method.then(|| descriptor::parameters(descriptor)).into_iter().flatten();
    let parts = parameters.chain([if is_method { descriptor::return_type(descriptor) } else { descriptor }]);
    let elements = parts.map(|part| &part[descriptor::dimensions(part)..]);
    let classes = elements.filter(|element| Type::of(element) == Type::Reference).map(descriptor::class_name);
    classes.filter(|name| !name.starts_with(b"java/"))
}

fn unite(name: &[u8], first: LoaderRef, second: LoaderRef) -> bool {
    let mut all = vm().tables.constraints.lock();
    if let (Some(one), Some(other)) = (first.find_loaded(name), second.find_loaded(name)) {
        return one == other;
    }
    let groups = all.entry(name.into()).or_default();
    let is_involved = |group: &Vec<LoaderRef>| has(group, first) || has(group, second);
    let mut united: Vec<_> = groups.iter().filter(|group| is_involved(group)).flatten().copied().collect();
    for loader in [first, second] {
        if !has(&united, loader) {
            united.push(loader);
        }
    }
    let mut loaded = united.iter().filter_map(|loader| loader.find_loaded(name));
    if loaded.next().is_some_and(|class| loaded.any(|other| other != class)) {
        return false;
    }
    groups.retain(|group| !is_involved(group));
    groups.push(united);
    true
}

pub(crate) fn forget(is_dead: impl Fn(&Loader) -> bool) {
    vm().tables.constraints.lock().retain(|_, groups| {
        groups.retain_mut(|group| {
            group.retain(|loader| !is_dead(loader));
            group.len() > 1
        });
        !groups.is_empty()
    });
}
