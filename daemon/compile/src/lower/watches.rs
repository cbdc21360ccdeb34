//! Has the run look out for values that only it can judge, such as computed or overridden times.

use super::Lowerer;
use super::expression::Array;
use crate::cells::{Cells, size};
use crate::doubt::Doubt;
use crate::draft::Kind;
use crate::op::Vector;
use stockflow_items::Conveyor;
use stockflow_model::builtins::{Builtin, Lowering, Primitive, Stages};

/// The share of a limit by which rounding may pass it.
const SLACK: f64 = 1e-9;

impl Lowerer<'_> {
    pub(super) fn watch_stages(&mut self, builtin: &'static Builtin, arguments: &[Array]) {
        let stages = match builtin.entry.stages {
            None => return,
            Some(Stages::Fixed(count)) => self.number(count.into()),
            Some(Stages::ThirdArgument) => self.node(Kind::Initial, &[&arguments[2].tensor]),
        };
        let mut time = arguments[1].tensor.clone();
        if matches!(builtin.entry.lowering, Lowering::Primitive(Primitive::Delay)) {
            time = self.node(Kind::Initial, &[&time]);
        }
        let mut least = stages.clone();
        let step = self.almost_dt();
        least.cells =
            self.draft.compute(Vector::Multiply, size(&stages.axes), &[&stages.cells, &step]);
        let is_short = self.apply(Vector::Less, &[&time, &least]);
        self.draft.watch(is_short.cells, size(&is_short.axes), Doubt::ShortDelay(builtin.name));
    }

    pub(super) fn watch_duration(&mut self, len: u32, duration: &Cells) {
        let step = self.almost_dt();
        // Put this way round, NaN is at fault too.
        let is_enough = self.draft.compute(Vector::LessEqual, len, &[&step, duration]);
        let is_short = self.draft.compute(Vector::Not, len, &[&is_enough]);
        self.draft.watch(is_short, len, Doubt::ShortTransit);
    }

    pub(super) fn watch_contents(&mut self, len: u32, total: &Cells) {
        let (first, zero) =
            (self.draft.add(Kind::Initial, len, [total.clone()]), self.draft.number(0.0));
        self.watch_less(len, &first, &zero, Doubt::NegativeContents);
    }

    pub(super) fn watch_room(&mut self, len: u32, delivered: &Cells, room: &Cells) {
        let almost = self.draft.number(1.0 - SLACK);
        let delivered = self.draft.compute(Vector::Multiply, len, &[delivered, &almost]);
        let room = self.draft.compute(Vector::Positive, len, &[room]);
        self.watch_less(len, &room, &delivered, Doubt::Overfilled);
    }

    /// An exponential leak's fraction is a rate, so it may pass 1, and a change in it has one meaning.
    pub(super) fn watch_leaks(&mut self, len: u32, fractions: &[Cells], options: Conveyor) {
        let (zero, whole) = (self.draft.number(0.0), self.draft.number(1.0 + SLACK));
        let mut total = zero.clone();
        for fraction in fractions {
            self.watch_less(len, fraction, &zero, Doubt::LeakOutOfRange);
            if !options.exponential_leak {
                let first = self.draft.add(Kind::Initial, len, [fraction.clone()]);
                let change = self.draft.compute(Vector::Subtract, len, &[fraction, &first]);
                self.draft.watch(change, len, Doubt::ChangingLeak);
                total = self.draft.compute(Vector::Add, len, &[&total, fraction]);
            }
        }
        self.watch_less(len, &whole, &total, Doubt::LeakOutOfRange);
    }

    fn watch_less(&mut self, len: u32, lesser: &Cells, greater: &Cells, doubt: Doubt) {
        let is_less = self.draft.compute(Vector::Less, len, &[lesser, greater]);
        self.draft.watch(is_less, len, doubt);
    }

    fn almost_dt(&mut self) -> Cells {
        let almost = self.draft.number(1.0 - SLACK);
        self.draft.compute(Vector::Multiply, 1, &[&self.times.dt, &almost])
    }
}
