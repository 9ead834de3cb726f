//! Compiles the JDK's `java.base` without a VM. With debug assertions, the IR verifier and Cranelift's check each
//! result.

mod model;

use davit_abi::compiled::{Request, Tier};
use davit_abi::query::{Validity, replay};
use davit_classfile::{ClassFile, ParseOptions};
use davit_compiler::Compiler;
use davit_runtime::classes::Image;
use model::{Class, Library, Model};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::LazyLock;

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let on_path = || {
        let java = std::env::split_paths(&std::env::var_os("PATH")?)
            .find_map(|folder| folder.join("java").canonicalize().ok())?;
        Some(java.parent()?.parent()?.to_owned())
    };
    let home = std::env::var_os("JAVA_HOME").map(PathBuf::from).or_else(on_path).expect("a JDK is installed");
    let image: &Image = Box::leak(Box::new(Image::open(&home.join("lib/modules")).unwrap()));
    let options = ParseOptions { name: None, trusted: true, max_major: u16::MAX, enable_preview: true };
    let files = image.classes().filter(|(module, name)| *module == b"java.base" && name != b"module-info");
    let files =
        files.map(|(module, name)| ClassFile::parse(Box::leak(image.class(module, &name).unwrap()), &options).unwrap());
    files.map(|file| (file.name, Class::new(file))).collect()
});

const PLAIN: Request =
    Request { tier: Tier::Quick, speculates: false, counts: false, is_stressed: false, osr_bci: None };

/// Compiles every `stride`th method, and each of its loops as an entry if `enters_loops`.
fn compile_all(request: Request, links: bool, stride: usize, enters_loops: bool) {
    let methods = LIBRARY.values().flat_map(|class| (0..class.file.methods.len()).map(move |index| (class, index)));
    let (mut compiler, mut compiled, mut failures) = (Compiler::default(), 0, Vec::new());
    for root @ (class, index) in methods.step_by(stride) {
        let Some(body) = class.body(index) else { continue };
        let is_loop = |&bci: &u16| enters_loops && body.flow.state_at(body.code, body.pool, bci).stack.is_empty();
        for osr_bci in [None].into_iter().chain(body.flow.loop_headers().filter(is_loop).map(Some)) {
            let model = || Model::new(&LIBRARY, root, links);
            let outcome =
                catch_unwind(AssertUnwindSafe(|| compiler.compile(&mut model(), Request { osr_bci, ..request }, None)));
            match outcome.map(|result| result.map(|code| replay(&code.record, &mut model()))).map_err(drop) {
                Ok(Ok(Validity::Holds)) => compiled += 1,
                other => {
                    let [class, method] =
                        [class.file.name, class.file.methods[index].name].map(String::from_utf8_lossy);
                    failures.push(format!("{class}.{method} at {osr_bci:?}: {other:?}"));
                }
            }
        }
        assert!(failures.len() < 5, "{failures:#?}");
    }
    assert_eq!(failures, [""; 0]);
    assert!(compiled * stride > 40_000, "only {compiled} methods were found");
}

#[test]
fn every_method_compiles_with_nothing_linked() {
    compile_all(Request { tier: Tier::Baseline, speculates: false, counts: true, ..PLAIN }, false, 1, false);
}

#[test]
fn methods_compile_with_inlining() {
    compile_all(Request { tier: Tier::Quick, speculates: true, counts: true, ..PLAIN }, true, 7, false);
}

#[test]
fn methods_and_loops_optimise_with_speculation() {
    compile_all(Request { tier: Tier::Optimised, speculates: true, counts: false, ..PLAIN }, true, 31, true);
}

#[test]
fn methods_and_loops_optimise_without_speculation() {
    compile_all(Request { tier: Tier::Optimised, ..PLAIN }, true, 97, true);
}
