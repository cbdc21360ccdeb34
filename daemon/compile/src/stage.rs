//! When in a run each operation is computed.

use stockflow_runtime::op::{Op, Vector};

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

impl Stage {
    /// The stage of an operation, given the latest of its arguments'.
    pub(crate) fn of(op: Op, arguments: Stage) -> Stage {
        match op {
            Op::Device(device) if device.advances() => Stage::Commit,
            Op::Device(_) | Op::History(_) => Stage::Step,
            Op::Draw(_) | Op::DrawFromTable(_) | Op::ParkMiller | Op::Vector(Vector::Hold) => {
                arguments.min(Stage::Step)
            }
            _ => arguments,
        }
    }
}

/// Whether two such operations with equal arguments may be merged, and an unread one dropped.
pub(crate) fn is_pure(op: Op) -> bool {
    !matches!(op, Op::Device(device) if device.advances() || device.creates())
}
