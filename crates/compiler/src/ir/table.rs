//! What each operation takes, gives and does. Passes ask this table and keep no lists of their own, and no match in it
//! has a default arm, so a new operation cannot be forgotten.

use super::op::{Access, Atomic, Failure, Math, Mode, Op, Place, Test, VectorOp};
use super::{Kind, Lane};
use davit_abi::query::Effect;
use davit_abi::stub::{Leaf, Stub};
use davit_classfile::Type;

/// The kinds that an operand or a result may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Is(Kind),
    /// `Int` or `Long`.
    Integer,
    /// `Float` or `Double`.
    Real,
    Number,
    /// An integer or a reference.
    Exact,
    /// Like the first operand.
    First,
    /// Like the result.
    Result,
    Any,
}

const INT: Sort = Sort::Is(Kind::Int);
const LONG: Sort = Sort::Is(Kind::Long);
const FLOAT: Sort = Sort::Is(Kind::Float);
const DOUBLE: Sort = Sort::Is(Kind::Double);
const OBJECT: Sort = Sort::Is(Kind::Reference);
const VECTOR: Sort = Sort::Is(Kind::Vector);
/// Of a class, a method or memory.
const ADDRESS: Sort = LONG;

/// The operands after the leading ones.
#[derive(Clone, Copy, Debug)]
pub enum Rest {
    Exactly(usize, Sort),
    AnyNumber(Sort),
}

#[derive(Clone, Copy, Debug)]
pub enum Gives {
    Nothing,
    One(Sort),
    /// It depends on the method.
    Either,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purity {
    /// It is in no block.
    Floating,
    /// The same arguments always give the same result, and nothing else happens.
    Pure,
    /// It may go if nothing uses its result.
    Removable,
    Fixed,
}

/// What an operation may do to memory that was read before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clobber {
    Nothing,
    Place(Place, Type),
    Everything,
}

impl Clobber {
    pub fn reaches(self, place: Place, ty: Type) -> bool {
        let is_in_array = |place, ty| place == Place::Bytes || (place == Place::Element && ty != Type::Reference);
        match self {
            Clobber::Nothing => false,
            Clobber::Place(written, as_type) if written == Place::Bytes || place == Place::Bytes => {
                is_in_array(written, as_type) && is_in_array(place, ty)
            }
            Clobber::Place(written, as_type) => (written, as_type) == (place, ty),
            Clobber::Everything => true,
        }
    }
}

/// When objects may move during an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Safepoint {
    Never,
    /// While its exception is made, so only a handler sees it.
    WhenThrowing,
    Always,
}

#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub leading: &'static [Sort],
    pub rest: Rest,
    pub gives: Gives,
    pub purity: Purity,
    pub clobber: Clobber,
    pub safepoint: Safepoint,
    /// Whether it may make this thread see all that another has done.
    pub acquires: bool,
}

/// A fixed operation that does nothing else.
const fn takes(leading: &'static [Sort]) -> Row {
    Row {
        leading,
        rest: Rest::Exactly(0, Sort::Any),
        gives: Gives::Nothing,
        purity: Purity::Fixed,
        clobber: Clobber::Nothing,
        safepoint: Safepoint::Never,
        acquires: false,
    }
}

const fn pure(leading: &'static [Sort], result: Sort) -> Row {
    takes(leading).giving(result).with(Purity::Pure)
}

impl Row {
    const fn then(self, rest: Rest) -> Row {
        Row { rest, ..self }
    }

    /// Followed by the values of an exit's frames.
    const fn with_state(self) -> Row {
        self.then(Rest::AnyNumber(Sort::Any))
    }

    const fn giving(self, result: Sort) -> Row {
        Row { gives: Gives::One(result), ..self }
    }

    const fn with(self, purity: Purity) -> Row {
        Row { purity, ..self }
    }

    const fn writing(self) -> Row {
        Row { clobber: Clobber::Everything, ..self }
    }

    const fn acquiring(self) -> Row {
        Row { acquires: true, ..self.writing() }
    }

    const fn pausing(self) -> Row {
        Row { safepoint: Safepoint::Always, ..self }
    }

    const fn running_java(self) -> Row {
        self.acquiring().pausing()
    }
}

impl Op {
    /// Inlined, so that a caller works out only the column that it reads.
    #[inline(always)]
    pub fn row(self) -> Row {
        use Sort::{Any, Integer, Number, Result};
        match self {
            Op::Const(_) => takes(&[]).giving(Any).with(Purity::Floating),
            Op::Object(_) | Op::Mirror(_) | Op::Unboxed => takes(&[]).giving(OBJECT).with(Purity::Floating),
            Op::Address(_) => takes(&[]).giving(ADDRESS).with(Purity::Floating),
            Op::Param => takes(&[]).giving(Any).with(Purity::Floating),
            Op::Alias => takes(&[Result]).giving(Any).with(Purity::Floating),

            Op::Binary(operation) if operation.is_shift() => pure(&[Result, INT], Integer),
            Op::Binary(_) => pure(&[Result, Result], Number),
            Op::Math(math) => math_row(math),
            Op::Convert(ty) => pure(&[Number], sort_of(ty)),
            Op::Compare(0) => pure(&[LONG, LONG], INT),
            Op::Compare(_) => pure(&[Sort::Real, Sort::First], INT),
            Op::Test(test) => pure(test.operands(), INT),
            Op::Select(test) => pure(test.operands(), Number).then(Rest::Exactly(2, Result)),
            Op::Vector(operation, lane) => vector_row(operation, lane),
            Op::ClassOf | Op::Mirrored => pure(&[OBJECT], ADDRESS),
            Op::Length => pure(&[OBJECT], INT),
            Op::Meta(ty, _) => pure(&[ADDRESS], if ty == Type::Byte { INT } else { ADDRESS }),
            Op::InterfaceEntry => pure(&[ADDRESS, ADDRESS], ADDRESS),
            Op::MirrorOf => pure(&[ADDRESS], OBJECT),
            Op::CurrentThread => pure(&[], OBJECT),

            Op::ThreadRoot(_) => takes(&[]).giving(OBJECT).with(Purity::Removable),
            Op::SetCurrentThread => takes(&[OBJECT]).writing(),
            Op::Load(access) => load_row(access),
            Op::Store(access) => store_row(access),
            Op::Atomic(atomic, ty) => {
                let count = match atomic {
                    Atomic::CompareAndExchange => 2,
                    Atomic::Add | Atomic::Swap => 1,
                };
                takes(Place::Raw.operands()).then(Rest::Exactly(count, Result)).giving(sort_of(ty)).acquiring()
            }
            Op::LoadVector { .. } => takes(Place::Bytes.operands()).giving(VECTOR).with(Purity::Removable),
            Op::StoreVector => {
                Row { clobber: Clobber::Place(Place::Bytes, Type::Byte), ..takes(&[OBJECT, LONG, VECTOR]) }
            }
            Op::Fence { .. } => takes(&[]).acquiring(),
            Op::Interior => takes(&[OBJECT, LONG]).giving(ADDRESS).with(Purity::Removable),
            Op::Incoming { is_lock: false, .. } => takes(&[ADDRESS]).giving(Any).with(Purity::Removable),
            Op::Incoming { is_lock: true, .. } => takes(&[]).giving(OBJECT).with(Purity::Removable),

            Op::Check { test, failure: Failure::Throw(_), .. } => {
                Row { safepoint: Safepoint::WhenThrowing, ..takes(test.operands()) }
            }
            // Objects may move during an exit, but the frame does not go on after it.
            Op::Check { test, failure: Failure::Exit(_), .. } => takes(test.operands()).with_state(),
            Op::Exit(_) | Op::Checkpoint(_) | Op::InvalidationPoint(_) | Op::FrameState(_) => takes(&[]).with_state(),
            Op::New => takes(&[ADDRESS, LONG]).giving(OBJECT).with(Purity::Removable).pausing(),
            Op::NewArray => takes(&[ADDRESS, INT, INT]).giving(OBJECT).pausing(),
            Op::NewMultiArray => takes(&[ADDRESS]).then(Rest::AnyNumber(INT)).giving(OBJECT).pausing(),
            Op::Call => Row { gives: Gives::Either, ..takes(&[ADDRESS]).then(Rest::AnyNumber(Any)).running_java() },
            Op::Stub(stub) => takes(stub_operands(stub)).running_java(),
            Op::Leaf(leaf) => leaf_row(leaf),
            Op::Routine(routine) => match routine.effect {
                Effect::Pure => pure(&[], Number).then(Rest::AnyNumber(Number)),
                Effect::Reads => takes(&[]).then(Rest::AnyNumber(Any)).giving(LONG),
                Effect::Writes => takes(&[]).then(Rest::AnyNumber(Any)).giving(LONG).writing(),
            },
            Op::Resolve { .. } => takes(&[]).giving(LONG).running_java(),
            Op::MonitorEnter(_) => takes(&[OBJECT]).acquiring().pausing(),
            Op::MonitorExit => takes(&[OBJECT]).pausing(),
            Op::IdentityHash => takes(&[OBJECT]).giving(INT).pausing(),
            Op::KeepAlive => takes(&[OBJECT]),
            Op::Random => takes(&[ADDRESS]).giving(INT),
            Op::CountEdge => takes(&[ADDRESS]),
            Op::CountReceiver => takes(&[ADDRESS, ADDRESS]),
            Op::StackCheck | Op::Poll(None) | Op::Count(None) => takes(&[]).pausing(),
            Op::Poll(Some(_)) | Op::RarePoll(_) | Op::Count(Some(_)) => takes(&[]).with_state().pausing(),
        }
    }

    pub fn is_constant(self) -> bool {
        matches!(self, Op::Const(_) | Op::Object(_) | Op::Mirror(_) | Op::Address(_))
    }

    pub fn is_pure(self) -> bool {
        self.row().purity == Purity::Pure
    }

    pub fn is_removable(self) -> bool {
        matches!(self.row().purity, Purity::Pure | Purity::Removable)
    }

    pub fn clobber(self) -> Clobber {
        self.row().clobber
    }

    pub fn safepoint(self) -> Safepoint {
        self.row().safepoint
    }

    /// Whether objects may have moved when it completes normally.
    pub fn is_safepoint(self) -> bool {
        self.safepoint() == Safepoint::Always
    }

    pub fn acquires(self) -> bool {
        self.row().acquires
    }
}

impl Test {
    pub fn operands(self) -> &'static [Sort] {
        match self {
            Test::Equal => &[Sort::Exact, Sort::First],
            Test::Less | Test::Below => &[Sort::Integer, Sort::First],
            Test::FloatEqual | Test::FloatLess | Test::FloatAtMost => &[Sort::Real, Sort::First],
            Test::Instance(..) => &[OBJECT, ADDRESS],
            Test::Foreseen => &[OBJECT, OBJECT],
        }
    }
}

impl Place {
    fn operands(self) -> &'static [Sort] {
        match self {
            Place::Field(..) => &[OBJECT],
            Place::Element => &[OBJECT, INT],
            Place::Raw | Place::Bytes => &[OBJECT, LONG],
        }
    }
}

#[inline(always)]
fn sort_of(ty: Type) -> Sort {
    Kind::of(ty).map_or(Sort::Any, Sort::Is)
}

#[inline(always)]
fn math_row(math: Math) -> Row {
    use Sort::{Integer, Number, Real, Result};
    match math {
        Math::Negate | Math::Abs => pure(&[Result], Number),
        Math::Min | Math::Max => pure(&[Result, Result], Number),
        Math::Sqrt | Math::Floor | Math::Ceil | Math::Rint => pure(&[Result], Real),
        Math::Fma => pure(&[Result, Result, Result], Real),
        Math::MultiplyHigh => pure(&[LONG, LONG], LONG),
        Math::RotateLeft => pure(&[Result, INT], Integer),
        Math::LeadingZeros | Math::TrailingZeros | Math::BitCount | Math::ReverseBytes => pure(&[Result], Integer),
        Math::Reinterpret => pure(&[Number], Number),
    }
}

#[inline(always)]
fn vector_row(operation: VectorOp, lane: Lane) -> Row {
    use VectorOp::*;
    let element = Sort::Is(lane.kind());
    let of_vectors = |count| pure(&[], VECTOR).then(Rest::Exactly(count, VECTOR));
    match operation {
        Splat => pure(&[], VECTOR).then(Rest::Exactly(1, element)),
        Constant => pure(&[LONG, LONG], VECTOR),
        Binary(operation) if operation.is_shift() => pure(&[VECTOR, INT], VECTOR),
        Math(math) => of_vectors(math_row(math).leading.len()),
        Widen { .. } | Convert(_) => of_vectors(1),
        Binary(_) | Integer(_) | Compare(_) | Swizzle | NarrowMasks => of_vectors(2),
        Blend => of_vectors(3),
        Shuffle => pure(&[VECTOR, VECTOR, LONG, LONG], VECTOR),
        Extract(_) => pure(&[VECTOR], element),
        Insert(_) => pure(&[VECTOR], VECTOR).then(Rest::Exactly(1, element)),
        HighBits => pure(&[VECTOR], INT),
    }
}

#[inline(always)]
fn load_row(Access { place, ty, mode }: Access) -> Row {
    let row = takes(place.operands()).giving(sort_of(ty));
    match mode {
        Mode::Volatile => row.acquiring(),
        Mode::Plain | Mode::Constant | Mode::Stable | Mode::Target | Mode::Watched => row.with(Purity::Removable),
    }
}

#[inline(always)]
fn store_row(Access { place, ty, mode }: Access) -> Row {
    let row = takes(place.operands()).then(Rest::Exactly(1, sort_of(ty)));
    match (place, mode) {
        (Place::Raw, _) | (_, Mode::Volatile) => row.writing(),
        (
            Place::Field(..) | Place::Element | Place::Bytes,
            Mode::Plain | Mode::Constant | Mode::Stable | Mode::Target | Mode::Watched,
        ) => Row { clobber: Clobber::Place(place, ty), ..row },
    }
}

#[inline(always)]
fn stub_operands(stub: Stub) -> &'static [Sort] {
    use Stub::*;
    match stub {
        StackCheck | Exit | ThrowNullPointer | ThrowDivisionByZero => &[],
        Poll | Hot => &[INT],
        Resolve | New => &[ADDRESS],
        ResolveCatch | NewArray => &[ADDRESS, INT],
        NewMultiArray => &[ADDRESS, INT, ADDRESS],
        RegisterFinalizer | MonitorEnter | MonitorExit | IdentityHash | Throw | ThrowArrayStore => &[OBJECT],
        IsSubtype | CountReceiver => &[ADDRESS, ADDRESS],
        ThrowIndex => &[INT, INT],
        ThrowClassCast | ThrowIncompatibleReceiver => &[OBJECT, ADDRESS],
    }
}

#[inline(always)]
fn leaf_row(leaf: Leaf) -> Row {
    use Leaf::*;
    match leaf {
        Select => takes(&[ADDRESS, ADDRESS]).giving(ADDRESS),
        IsSubtype => takes(&[ADDRESS, ADDRESS]).giving(INT),
        FloatRemainder => takes(&[FLOAT, FLOAT]).giving(FLOAT),
        DoubleRemainder => takes(&[DOUBLE, DOUBLE]).giving(DOUBLE),
        // A loop that waits for another thread by the clock is expected to see what that thread writes.
        NanoTime | CurrentTimeMillis => takes(&[]).giving(LONG).acquiring(),
        StrictMath => takes(&[ADDRESS, DOUBLE, DOUBLE]).giving(DOUBLE),
        Move => takes(&[ADDRESS, ADDRESS, LONG]).writing(),
        ArrayCopy => takes(&[OBJECT, INT, OBJECT, INT, INT]).giving(INT).writing(),
        Clone => takes(&[OBJECT]).giving(OBJECT).writing(),
        Mismatch => takes(&[ADDRESS, ADDRESS, LONG]).giving(LONG),
        FindByte | HashString => takes(&[ADDRESS, INT, INT]).giving(INT),
        FindString => takes(&[ADDRESS, INT, ADDRESS, INT, INT]).giving(INT),
        CountPositives => takes(&[ADDRESS, INT]).giving(INT),
        Inflate => takes(&[ADDRESS, ADDRESS, INT]).writing(),
        Multiply => takes(&[ADDRESS, INT, ADDRESS, INT, ADDRESS]).writing(),
        MontgomeryMultiply => takes(&[ADDRESS, ADDRESS, ADDRESS, ADDRESS, INT, LONG]).writing(),
    }
}
