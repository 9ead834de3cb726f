//! The bytecode verifier (JVMS 4.9 and 4.10).
//!
//! Two drivers share one model of each instruction: [`checking`] compares frames with the method's stack map, and
//! [`inference`] computes them for files too old to have one. The first line of each message is HotSpot's.
//!
//! All work that is not linear in the size of the file is charged to a budget, and a class that exhausts it is
//! refused. This also bounds the analyses that later run on verified code.

mod calls;
mod checking;
mod constraints;
mod execute;
mod frame;
mod inference;
mod members;
mod stack_map;
mod types;

use crate::budget::{Budget, Exhausted};
use crate::bytecode::op;
use crate::parse::Text;
use crate::{ClassFile, Code, Method, descriptor};
use frame::Frame;
use types::{Types, Value};

/// The version that introduced stack maps. It alone may fall back on inference.
const FIRST_MAJOR_WITH_STACK_MAPS: u16 = 50;

/// What the verifier needs to know about other classes, as the verified class's loader sees them.
///
/// Names are never those of arrays, and the verified class's own name means that class.
pub trait Hierarchy {
    /// Why a class could not be loaded.
    type Error;

    fn is_interface(&mut self, name: &[u8]) -> Result<bool, Self::Error>;

    /// Whether `ancestor` is among the superclasses of `name`.
    fn is_subclass(&mut self, name: &[u8], ancestor: &[u8]) -> Result<bool, Self::Error>;

    /// Whether `class_name` is a superclass of the verified class, and the member that it declares or inherits is
    /// protected and declared in another run-time package. Superclasses are loaded already, so this loads nothing.
    fn is_protected_elsewhere(
        &mut self,
        class_name: &[u8],
        member_name: &[u8],
        descriptor: &[u8],
        is_method: bool,
    ) -> Result<bool, Self::Error>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure<E> {
    /// The message of a `VerifyError`.
    Verify(String),
    /// The message of a `ClassFormatError`.
    Format(String),
    Hierarchy(E),
}

/// Verifies every method. The class must have passed the format checks, or be known to be well formed.
pub fn verify_class<H: Hierarchy>(class: &ClassFile, hierarchy: &mut H) -> Result<(), Failure<H::Error>> {
    let mut error = None;
    let outcome = verify_with(class, &mut |question| {
        let answer = match question {
            Question::Interface(name) => hierarchy.is_interface(name),
            Question::Subclass(name, ancestor) => hierarchy.is_subclass(name, ancestor),
            Question::ProtectedElsewhere(member, is_method) => {
                hierarchy.is_protected_elsewhere(member.class_name, member.name, member.descriptor, is_method)
            }
        };
        answer.map_err(|cause| error = Some(cause)).ok()
    });
    match (outcome.map_err(|fault| *fault), error) {
        (_, Some(error)) => Err(Failure::Hierarchy(error)),
        (Ok(()), None) => Ok(()),
        (Err(Fault { kind: FaultKind::Format, message, .. }), None) => Err(Failure::Format(message)),
        (Err(Fault { message, .. }), None) => Err(Failure::Verify(message)),
    }
}

enum Question<'q> {
    Interface(&'q [u8]),
    Subclass(&'q [u8], &'q [u8]),
    ProtectedElsewhere(crate::MemberRef<'q>, bool),
}

/// A [`Hierarchy`] without its error type, so that the verifier is compiled once. `None` means that it failed.
type Oracle<'o> = &'o mut dyn FnMut(Question) -> Option<bool>;

#[derive(Clone, Copy, PartialEq)]
enum FaultKind {
    Verify,
    Format,
    Hierarchy,
}

struct Fault {
    kind: FaultKind,
    message: String,
    /// Which types did not fit.
    reason: Option<String>,
}

type Checked<T = ()> = Result<T, Box<Fault>>;

#[cold]
fn fault(kind: FaultKind, message: String) -> Box<Fault> {
    Box::new(Fault { kind, message, reason: None })
}

impl From<Exhausted> for Box<Fault> {
    fn from(exhausted: Exhausted) -> Self {
        fault(FaultKind::Verify, exhausted.into())
    }
}

/// Unless the condition holds, fails with a `VerifyError`.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::verify::fault($crate::verify::FaultKind::Verify, format!($($message)+)));
        }
    };
}
use ensure;

fn verify_with(class: &ClassFile, oracle: Oracle) -> Checked {
    let mut verifier = Verifier {
        class,
        types: Types::new(class, oracle, Budget::for_bytes(class.bytes.len()))?,
        method: Method::default(),
        result: None,
        frame: Frame::default(),
        starts: Vec::new(),
        bci: 0,
    };
    if class.major >= FIRST_MAJOR_WITH_STACK_MAPS {
        match verifier.verify_methods(Verifier::check_types) {
            Err(fault) if class.major == FIRST_MAJOR_WITH_STACK_MAPS && fault.kind != FaultKind::Hierarchy => {}
            outcome => return outcome,
        }
    }
    verifier.verify_methods(Verifier::infer_types)
}

struct Verifier<'a, 'o> {
    class: &'a ClassFile<'a>,
    types: Types<'a, 'o>,
    // The rest is about the method in hand.
    method: Method<'a>,
    /// `None` for void.
    result: Option<Value>,
    frame: Frame,
    /// For each byte of the file's code, and its end, whether an instruction starts there.
    starts: Vec<bool>,
    /// The place to report, in the file's code.
    bci: u16,
}

impl<'a> Verifier<'a, '_> {
    fn verify_methods(&mut self, verify: fn(&mut Self, &Code<'a>) -> Checked) -> Checked {
        for method in &self.class.methods {
            let Some(code) = method.code(&self.class.pool) else { continue };
            self.enter(method, &code).and_then(|()| verify(self, &code)).map_err(|fault| self.locate(fault, &code))?;
        }
        Ok(())
    }

    /// Sets up the frame that the method starts with.
    fn enter(&mut self, method: &Method<'a>, code: &Code) -> Checked {
        (self.method, self.bci) = (*method, 0);
        self.frame.reset(code);
        self.types.budget.spend(method.descriptor.len())?;
        if !method.is_static() {
            self.frame.this_is_uninitialized = method.name == b"<init>" && self.class.super_name.is_some();
            let this = if self.frame.this_is_uninitialized { Value::UNINITIALIZED_THIS } else { self.types.this };
            self.frame.locals.push(this);
        }
        let mut parameters = descriptor::parameters(method.descriptor);
        for parameter in &mut parameters {
            let value = self.types.of_descriptor(parameter)?;
            self.frame.locals.push(value);
            self.frame.locals.extend(value.is_wide().then_some(Value::TOP));
        }
        self.result = self.types.of_result(parameters.return_type())?;
        Ok(())
    }

    #[cold]
    fn locate(&self, mut fault: Box<Fault>, code: &Code) -> Box<Fault> {
        if fault.kind == FaultKind::Verify {
            let (class, name, descriptor) =
                (Text(self.class.name), Text(self.method.name), Text(self.method.descriptor));
            let instruction =
                code.bytes.get(usize::from(self.bci)).map_or("<end>".to_owned(), |&opcode| op::name(opcode));
            fault.message += &format!(
                "\nException Details:\n  Location:\n    {class}.{name}{descriptor} @{}: {instruction}\n",
                self.bci
            );
            if let Some(reason) = fault.reason.take() {
                fault.message += &format!("  Reason:\n    {reason}\n");
            }
        }
        fault
    }

    /// A `ClassFormatError` that names the method.
    #[cold]
    fn malformed(&self, problem: &str) -> Box<Fault> {
        let method = descriptor::method_text(self.class.name, self.method.name, self.method.descriptor);
        fault(FaultKind::Format, format!("{problem} in method '{method}'"))
    }

    /// A `VerifyError` about a value that is not what was `wanted`.
    #[cold]
    fn mismatch(&self, message: &str, found: Value, wanted: &str) -> Box<Fault> {
        let reason = format!("Type {} is not assignable to {wanted}", self.types.describe(found));
        Box::new(Fault { kind: FaultKind::Verify, message: message.to_owned(), reason: Some(reason) })
    }

    #[inline]
    fn expect(&mut self, found: Value, wanted: Value, message: &str) -> Checked {
        if self.types.is_assignable(found, wanted)? {
            return Ok(());
        }
        Err(self.mismatch(message, found, &self.types.describe(wanted)))
    }
}
