//! Compiles the JDK's `java.base` without a VM. With debug assertions, the IR verifier and Cranelift's check each
//! result.

use crate::model::{self, History, Library, Model};
use davit_abi::compiled::{Request, Tier};
use davit_abi::query::{Validity, replay};
use davit_compiler::Compiler;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

static LIBRARY: LazyLock<Library> = LazyLock::new(|| model::library(std::iter::empty()));

const PLAIN: Request =
    Request { tier: Tier::Quick, speculates: false, counts: false, is_stressed: false, osr_bci: None };

/// Compiles every `stride`th method, and each of its loops as an entry if `enters_loops`.
fn compile_all(request: Request, history: History, stride: usize, enters_loops: bool) {
    let methods = LIBRARY.values().flat_map(|class| (0..class.file.methods.len()).map(move |index| (class, index)));
    let (mut compiler, mut compiled, mut failures) = (Compiler::default(), 0, Vec::new());
    for root @ (class, index) in methods.step_by(stride) {
        let Some(body) = class.body(index) else { continue };
        let is_loop = |&bci: &u16| enters_loops && body.flow.state_at(body.code, body.pool, bci).stack.is_empty();
        for osr_bci in [None].into_iter().chain(body.flow.loop_headers().filter(is_loop).map(Some)) {
            let model = || Model::new(&LIBRARY, root, history);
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
    compile_all(
        Request { tier: Tier::Baseline, speculates: false, counts: true, ..PLAIN },
        History::NothingLinked,
        1,
        false,
    );
}

#[test]
fn methods_compile_with_inlining() {
    compile_all(Request { tier: Tier::Quick, speculates: true, counts: true, ..PLAIN }, History::Random, 7, false);
}

#[test]
fn methods_and_loops_optimise_with_speculation() {
    compile_all(Request { tier: Tier::Optimised, speculates: true, counts: false, ..PLAIN }, History::Random, 31, true);
}

#[test]
fn methods_and_loops_optimise_without_speculation() {
    compile_all(Request { tier: Tier::Optimised, ..PLAIN }, History::Random, 97, true);
}

#[test]
fn methods_compile_with_probes_and_then_refined() {
    for (tier, stride) in [(Tier::Probing, 101), (Tier::Refined, 103)] {
        compile_all(Request { tier, speculates: true, ..PLAIN }, History::Random, stride, false);
    }
}
