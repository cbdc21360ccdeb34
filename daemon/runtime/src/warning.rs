//! What a run warns of only if its values make it matter.

use serde::{Deserialize, Serialize};
use std::borrow::Cow;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Warning {
    SharedShortage,
    UnsettledShortage,
    UncutFlow,
    WorstCase,
    /// It holds the builtin's name.
    ShortDelay(Cow<'static, str>),
    ShortTransit,
    Overfilled,
    NegativeContents,
    LeakOutOfRange,
    ChangingLeak,
}

impl Warning {
    pub(crate) fn message(&self, name: &str, time: f64) -> String {
        let call;
        let (event, outcome) = match self {
            Warning::SharedShortage => (
                "runs short in a loop of flows",
                "the loop's cuts were solved together, which no saved run confirms",
            ),
            Warning::UnsettledShortage => (
                "runs short in a loop of flows whose cuts do not settle",
                "its outflows may be cut more than they must be",
            ),
            Warning::UncutFlow => (
                "reads a flow whose cut depends on it",
                "it got the value before the cut, which no saved run confirms",
            ),
            Warning::WorstCase => (
                "limits a flow that its own limit depends on",
                "its flows may be cut more than they must be",
            ),
            Warning::ShortDelay(builtin) => {
                call = format!("has a `{builtin}` with stages shorter than DT");
                (&*call, "it overshoots or is stretched to whole steps")
            }
            Warning::ShortTransit => {
                ("has a transit or cook time that is not at least DT", "it takes one step")
            }
            Warning::Overfilled => (
                "has no room for what a conveyor or an oven delivers",
                "that cannot be held back, so it entered despite the capacity, inflow limit or arrest",
            ),
            Warning::NegativeContents => {
                ("starts with negative contents", "what leaves it is negative too")
            }
            Warning::LeakOutOfRange => (
                "has leak fractions that are negative or add up to more than 1",
                "a leak takes no less than nothing and no more than is there",
            ),
            Warning::ChangingLeak => (
                "has a leak fraction that changes",
                "the new one applies to all that is on the belt, which no saved run confirms",
            ),
        };
        format!("`{name}` {event} at time {time}: {outcome}")
    }
}
