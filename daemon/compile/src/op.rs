//! The operations of a program.

use crate::devices::DeviceOp;
use stockflow_model::VariableId;
use stockflow_model::builtins::{Builtin, Lowering};

/// An index into a program's tables.
pub(crate) type TableId = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Vector(Vector),
    /// Folds its list.
    Sum,
    /// A sum of flows, in which one that is NaN counts as nothing.
    SumOfFlows,
    Largest,
    Smallest,
    /// The item of its list at its argument, counted from 1, or else 0.
    Pick,
    /// Takes a position from 0 to 1 along its list.
    Interpolate,
    /// A builtin with a function of its own. A random one first takes a [`Source`]'s four parts.
    ///
    /// [`Source`]: stockflow_model::builtins::random::Source
    Builtin(&'static Builtin, Option<TableId>),
    /// The first function of a builtin that has two.
    SharedPart(&'static Builtin),
    /// Reads a table as Vensim's forward lookup does, or tells whether a value is one of its inputs.
    NextPoint(TableId),
    IsPoint(TableId),
    Device(DeviceOp),
}

/// The operations on up to three plain arguments, which run as SIMD over arrays and lanes alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Vector {
    Copy,
    /// A copy made at the start of the step, which Runge-Kutta's trials leave alone.
    Hold,
    /// A copy that shows where a variable's equation ends.
    Mark(VariableId),
    /// Its first argument, for which its second is taken to be the cause.
    Follows,
    Negate,
    Not,
    Abs,
    Floor,
    Sqrt,
    Exp,
    Ln,
    /// Zero in place of a negative value.
    Positive,
    Lookup(TableId),
    Add,
    Subtract,
    /// `Add` and `Subtract` for flows, of which one that is NaN counts as nothing.
    Gain,
    Lose,
    Multiply,
    Divide,
    SafeDivide,
    Modulo,
    Power,
    Max,
    Min,
    Less,
    LessEqual,
    Equal,
    NotEqual,
    And,
    Or,
    /// A flow, limited to a budget. A negative budget counts as none.
    Cut,
    Select,
    /// A net flow, made exactly minus its second argument if it is that but for rounding on the scale
    /// of the third. A drained stock then holds no residue.
    Drain,
    /// Made only for runs side by side.
    Fused(Fused),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
}

/// `inner` of the first two arguments, and then `outer` of that and the third. Each rounds as it would alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fused {
    pub inner: Arithmetic,
    pub outer: Arithmetic,
    /// The third argument is the left one of an `outer` that does not commute.
    pub is_swapped: bool,
}

impl Fused {
    pub(crate) fn new(inner: Arithmetic, outer: Arithmetic, inner_is_right: bool) -> Fused {
        let commutes = matches!(outer, Arithmetic::Add | Arithmetic::Multiply);
        Fused { inner, outer, is_swapped: inner_is_right && !commutes }
    }
}

impl From<Vector> for Op {
    fn from(vector: Vector) -> Op {
        Op::Vector(vector)
    }
}

impl From<DeviceOp> for Op {
    fn from(device: DeviceOp) -> Op {
        Op::Device(device)
    }
}

/// When a value is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Stage {
    /// Once, before the run.
    Start,
    /// Once in each step.
    Step,
    /// Also in each of Runge-Kutta's trials.
    Trial,
    /// After the stocks have been integrated.
    Commit,
}

impl Op {
    /// Its stage in a run, given the latest of its arguments'.
    pub(crate) fn stage(self, arguments: Stage) -> Stage {
        match self {
            Op::Device(device) if device.advances() => Stage::Commit,
            Op::Device(_) => Stage::Step,
            Op::Builtin(builtin, _)
                if matches!(builtin.lowering(usize::MAX), Lowering::OverRun(_)) =>
            {
                Stage::Step
            }
            Op::Builtin(builtin, _) if builtin.entry.random => arguments.min(Stage::Step),
            Op::Vector(Vector::Hold) => arguments.min(Stage::Step),
            _ => arguments,
        }
    }

    /// Whether two with equal arguments may be merged, and an unread one dropped.
    pub(crate) fn is_pure(self) -> bool {
        !matches!(self, Op::Device(device) if device.advances() || device.creates())
    }
}
