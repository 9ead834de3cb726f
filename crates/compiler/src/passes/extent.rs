//! How far a counted loop goes, worked out before it in longs, and the conditions on which that is right.

use crate::analysis::counter::Counter;
use crate::analysis::linear::Line;
use crate::analysis::loops::LoopInfo;
use crate::ir::{Condition, Kind, Op, Test, Value};
use davit_classfile::Type;
use davit_classfile::bytecode::BinaryOp;

const MOST_TRIPS: i64 = 1 << 40;

/// Each of its nodes goes before the loop, and `clean` removes those that nothing comes to use.
pub struct Extent {
    pub counter: Counter,
    /// All ones if the loop runs at all, and otherwise 0.
    runs: Value,
    /// The number of its last trip, from 0 and without a sign, if it runs and its counter does not wrap.
    last_trip: Value,
    /// Each is negative if something is wrong.
    margins: Vec<Value>,
}

impl LoopInfo<'_> {
    pub fn widen(&mut self, integer: Value) -> Value {
        match self.graph.kind(integer) {
            Kind::Int => self.emit(Op::Convert(Type::Long), Kind::Long, &[integer]),
            _ => integer,
        }
    }

    pub fn narrow(&mut self, long: Value, kind: Kind) -> Value {
        if kind == Kind::Int { self.emit(Op::Convert(Type::Int), kind, &[long]) } else { long }
    }

    pub fn long(&mut self, operation: BinaryOp, left: Value, right: Value) -> Value {
        match (operation, self.graph.as_bits(right)) {
            (BinaryOp::Add | BinaryOp::Ushr, Some(0)) | (BinaryOp::Mul, Some(1)) => left,
            _ => self.emit(Op::Binary(operation), Kind::Long, &[left, right]),
        }
    }

    pub fn with_constant(&mut self, operation: BinaryOp, value: Value, constant: i64) -> Value {
        let constant = self.graph.bits(if operation.is_shift() { Kind::Int } else { Kind::Long }, constant);
        self.long(operation, value, constant)
    }

    /// All ones where the condition holds.
    fn mask(&mut self, Condition { test, args, expected }: Condition) -> Value {
        let [then, otherwise] = [expected, !expected].map(|is_set| self.graph.long(-i64::from(is_set)));
        self.emit(Op::Select(test), Kind::Long, &[args[0], args[1], then, otherwise])
    }
}

impl Extent {
    /// `None` for a long counter whose step would need a division without a sign.
    pub fn of(info: &mut LoopInfo, counter: Counter) -> Option<Extent> {
        let step = counter.step.unsigned_abs();
        if !step.is_power_of_two() && info.graph.kind(counter.param) == Kind::Long {
            return None;
        }
        let ends = if counter.ascends { [counter.first, counter.limit] } else { [counter.limit, counter.first] };
        let runs = match counter.is_inclusive {
            true => Condition::new(Test::Less, ends[1], ends[0]).negated(),
            false => Condition::new(Test::Less, ends[0], ends[1]),
        };
        let [low, high] = ends.map(|end| info.widen(end));
        let distance = info.long(BinaryOp::Sub, high, low);
        let distance = info.with_constant(BinaryOp::Add, distance, -i64::from(!counter.is_inclusive));
        let last_trip = match step.is_power_of_two() {
            true => info.with_constant(BinaryOp::Ushr, distance, step.ilog2().into()),
            false => info.with_constant(BinaryOp::Div, distance, step as i64),
        };
        Some(Extent { counter, runs: info.mask(runs), last_trip, margins: Vec::new() })
    }

    pub fn trips(&self, info: &mut LoopInfo) -> Value {
        let trips = info.with_constant(BinaryOp::Add, self.last_trip, 1);
        info.long(BinaryOp::And, trips, self.runs)
    }

    pub fn demand(&mut self, info: &mut LoopInfo, condition: Condition) {
        self.margins.push(info.mask(condition.negated()));
    }

    /// Demands that the long is not negative.
    pub fn demand_natural(&mut self, margin: Value) {
        self.margins.push(margin);
    }

    pub fn demand_within(&mut self, info: &mut LoopInfo, long: Value, (least, greatest): (i64, i64)) {
        let greatest = info.graph.long(greatest);
        self.margins.extend([info.with_constant(BinaryOp::Sub, long, least), info.long(BinaryOp::Sub, greatest, long)]);
    }

    pub fn demand_no_wrap(&mut self, info: &mut LoopInfo) {
        let Counter { param, step, limit, ascends, is_inclusive, .. } = self.counter;
        let kind = info.graph.kind(param);
        let ((least, greatest), slack) = (kind.extremes(), i64::from(!is_inclusive));
        let furthest = info.graph.bits(kind, if ascends { greatest - (step - slack) } else { least - (step + slack) });
        let [low, high] = if ascends { [limit, furthest] } else { [furthest, limit] };
        self.demand(info, Condition::new(Test::Less, high, low).negated());
    }

    /// A value in the first trip and the last, as longs. An int's last is what it would be if it did not wrap.
    pub fn ends(&mut self, info: &mut LoopInfo, value: Value, line: &Line) -> [Value; 2] {
        for &(int, slope) in &line.widened {
            if int != self.counter.param {
                let [_, last] = self.ends(info, int, &Line { slope, widened: Vec::new() });
                self.demand_within(info, last, Kind::Int.extremes());
            }
        }
        if info.graph.kind(self.counter.param) == Kind::Long {
            self.demand_within(info, self.last_trip, (0, MOST_TRIPS));
        }
        let first = info.initially(value);
        let (first, rise) = (info.widen(first), info.with_constant(BinaryOp::Mul, self.last_trip, line.slope));
        [first, info.long(BinaryOp::Add, first, rise)]
    }

    /// That the loop does not run, or else meets every demand. `None` if none can fail.
    pub fn condition(&self, info: &mut LoopInfo) -> Option<Condition> {
        let doubtful =
            Vec::from_iter(self.margins.iter().copied().filter(|&margin| info.graph.integer_bounds(margin).0 < 0));
        let signs = doubtful.into_iter().reduce(|signs, margin| info.long(BinaryOp::Or, signs, margin))?;
        let signs = info.long(BinaryOp::And, signs, self.runs);
        Some(Condition::new(Test::Less, signs, info.graph.long(0)).negated())
    }
}
