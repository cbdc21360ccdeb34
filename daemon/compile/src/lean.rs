//! Quicker step and trial code, for a run that reads only some series.

use crate::program::{Code, Program, Slot};
use crate::{compaction, tiling};
use stockflow_model::specs::Method;

/// Compacting takes about as long as it saves over this many steps.
const WORTH_COMPACTING: usize = 40;

/// It leaves only `recorded` and the states as they should be. `None` if nothing would be gained.
pub(crate) fn lean(
    program: &Program,
    recorded: &[Slot],
    lanes: usize,
    steps: usize,
) -> Option<[Code; 2]> {
    let rewrite = match tiling::suits(&program.step) {
        true => tiling::tile,
        false if lanes > 1 && steps >= WORTH_COMPACTING => compaction::compact,
        false => return None,
    };
    let mut kept = vec![false; program.slot_count];
    kept[program.states.rates..program.states.next].fill(true);
    let credits = program.credits.iter().flat_map(|credit| [credit.actual, credit.needed]);
    credits.for_each(|slot| kept[slot as usize] = true);
    let no_trials = Code::new(Vec::new());
    let trials = if program.method == Method::Euler { &no_trials } else { &program.trial };
    let trial = rewrite(trials, &kept);
    let watched = program.watches.iter().flat_map(|watch| &watch.slots);
    recorded.iter().chain(watched).for_each(|&slot| kept[slot as usize] = true);
    for later in [trials, &program.report, &program.commit] {
        let mut own = vec![false; program.slot_count];
        for batch in later.batches() {
            batch.reads(|slots| slots.for_each(|slot| kept[slot as usize] |= !own[slot as usize]));
            batch.writes(|slots| tiling::mark(&mut own, slots));
        }
    }
    Some([rewrite(&program.step, &kept), trial])
}
