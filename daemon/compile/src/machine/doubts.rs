//! The doubts that a run has met.

use crate::doubt::Doubt;
use crate::program::Watch;
use rustc_hash::FxHashSet;
use stockflow_model::VariableId;

#[derive(Clone, Default)]
pub(super) struct Doubts {
    /// Each with the time at which it first arose, in that order.
    pub raised: Vec<(VariableId, Doubt, f64)>,
    known: FxHashSet<(VariableId, Doubt)>,
}

impl Doubts {
    pub(super) fn raise(&mut self, owner: VariableId, doubt: Doubt, time: f64) {
        if self.known.insert((owner, doubt)) {
            self.raised.push((owner, doubt, time));
        }
    }

    pub(super) fn has_any(&self, doubt: Doubt) -> bool {
        self.raised.iter().any(|&(_, own, _)| own == doubt)
    }

    /// Only a run by itself gives warnings, so runs side by side are spared the search.
    #[inline(never)]
    pub(super) fn look<const L: usize>(
        &mut self,
        watches: &[Watch],
        slots: &[[f64; L]],
        time: f64,
    ) {
        for watch in watches.iter().take_while(|_| L == 1) {
            if watch.slots.iter().any(|&slot| slots[slot as usize][0].abs() > 0.0) {
                self.raise(watch.owner, watch.doubt, time);
            }
        }
    }
}
