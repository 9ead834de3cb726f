//! The commands about the heap.

use super::arguments::Arguments;
use crate::heap_dump::Dump;
use crate::java::{call, call_on, class_named};
use davit_classfile::mutf8;
use davit_heap::Collection;
use davit_natives::support::{elements, illegal_argument};
use davit_runtime::model::World;
use davit_runtime::services::classes::accounting::metaspace_used;
use davit_runtime::services::objects::{known, strings};
use davit_runtime::{Class, ClassRef, Handle, Result, Thread, vm};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::fmt::Write;

pub fn histogram(thread: &Thread, collects: bool) -> String {
    if collects {
        thread.collect(Collection::Full, "Heap Inspection Initiated GC");
    }
    let (mut world, mut counts) = (World::stop(thread), FxHashMap::<u32, (ClassRef, usize, usize)>::default());
    world.purpose = "GC_HeapInspection";
    world.for_each_object(|object| {
        let class = Class::of(object);
        let (_, instances, bytes) = counts.entry(class.address()).or_insert((class, 0, 0));
        (*instances, *bytes) = (*instances + 1, *bytes + object.size());
    });
    let row = |(class, instances, bytes): (ClassRef, _, _)| (Reverse(bytes), name_with_module(class), instances);
    let mut rows = Vec::from_iter(counts.into_values().map(row));
    drop(world);
    rows.sort();
    let mut text = format!(" num     #instances         #bytes  class name (module)\n{:-<55}\n", "");
    for ((Reverse(bytes), name, instances), rank) in rows.iter().zip(1..) {
        _ = writeln!(text, "{rank:4}: {instances:13} {bytes:14}  {name}");
    }
    let (instances, bytes) = rows.iter().fold((0, 0), |sums, row| (sums.0 + row.2, sums.1 + row.0.0));
    text + &format!("Total {instances:13} {bytes:14}\n")
}

fn name_with_module(class: ClassRef) -> String {
    let Some(module) = class.module.name.as_deref().map(mutf8::to_string) else { return class.to_string() };
    let version = class.module.details.get().and_then(|details| details.version.as_ref());
    format!("{class} ({module}{})", version.map(|version| format!("@{version}")).unwrap_or_default())
}

pub fn dump(thread: &Thread, given: &Arguments) -> Result<String> {
    let level = given.get("-gz").map_or(Some(0), |level| level.parse().ok().filter(|level| (1..=9).contains(level)));
    let level = level.ok_or_else(|| illegal_argument(thread, "The level of compression is from 1 to 9"))?;
    let path = given.path("filename");
    let dump = Dump { level, overwrites: given.is_on("-overwrite"), collects: !given.is_on("-all"), ..Dump::to(path) };
    let mut text = String::new();
    dump.write_and_tell(thread, &mut |line| _ = writeln!(text, "{line}"));
    Ok(text)
}

pub fn info() -> String {
    let heap = vm().heap.usage();
    let [total, used, young, max, metadata] =
        [heap.capacity, heap.used, heap.young_used.min(heap.used), vm().heap.max_size(), metaspace_used()]
            .map(|it| it >> 10);
    let old = used - young;
    format!(
        " heap   total {total}K, used {used}K, max {max}K\n  young used {young}K\n  old   used {old}K\n Metaspace used {metadata}K\n"
    )
}

pub fn finalize(thread: &Thread) -> Result<()> {
    call(thread, known::SYSTEM.get(), "runFinalization", &[]).map(drop)
}

pub fn finalizable(thread: &Thread) -> Result<String> {
    let entries = call(thread, class_named(thread, "java/lang/ref/FinalizerHistogram")?, "getFinalizerHistogram", &[])?;
    let row = |entry: Handle| {
        let name = entry.class().field_named(b"className").and_then(|field| entry.get_field(field).reference());
        let name = name.map(strings::to_rust).unwrap_or_default();
        Ok(format!("{:10}  {name}\n", call_on(thread, entry, "getInstanceCount", &[])?.int()))
    };
    let rows: String = entries.reference().into_iter().flat_map(elements).flatten().map(row).collect::<Result<_>>()?;
    Ok(if rows.is_empty() { "No instances waiting for finalization found\n".into() } else { rows })
}
