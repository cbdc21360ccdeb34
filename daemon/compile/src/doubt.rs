//! What a run warns of only if its values make it matter.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Doubt {
    SharedShortage,
    UnsettledShortage,
    UncutFlow,
    Estimate,
    /// It holds the builtin's name.
    ShortDelay(&'static str),
    ShortTransit,
    Overfilled,
    NegativeContents,
    LeakOutOfRange,
    ChangingLeak,
}

impl Doubt {
    pub(crate) fn warning(self, name: &str, time: f64) -> String {
        let call;
        let (event, outcome) = match self {
            Doubt::SharedShortage => (
                "runs short in a loop of flows",
                "the loop's cuts were solved together, which no saved run confirms",
            ),
            Doubt::UnsettledShortage => (
                "runs short in a loop of flows whose cuts do not settle",
                "its outflows may be cut more than they must be",
            ),
            Doubt::UncutFlow => (
                "reads a flow whose cut depends on it",
                "it got the value before the cut, which no saved run confirms",
            ),
            Doubt::Estimate => (
                "limits a flow that its own limit depends on",
                "its flows may be cut more than they must be",
            ),
            Doubt::ShortDelay(builtin) => {
                call = format!("has a `{builtin}` with stages shorter than DT");
                (&*call, "it overshoots or is stretched to whole steps")
            }
            Doubt::ShortTransit => {
                ("has a transit or cook time that is not at least DT", "it takes one step")
            }
            Doubt::Overfilled => (
                "has no room for what a conveyor or an oven delivers",
                "that cannot be held back, so it entered despite the capacity, inflow limit or arrest",
            ),
            Doubt::NegativeContents => {
                ("starts with negative contents", "what leaves it is negative too")
            }
            Doubt::LeakOutOfRange => (
                "has leak fractions that are negative or add up to more than 1",
                "a leak takes no less than nothing and no more than is there",
            ),
            Doubt::ChangingLeak => (
                "has a leak fraction that changes",
                "the new one applies to all that is on the belt, which no saved run confirms",
            ),
        };
        format!("`{name}` {event} at time {time}: {outcome}")
    }
}
