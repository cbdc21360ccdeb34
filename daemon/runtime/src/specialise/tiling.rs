//! Runs the operations on very large arrays one tile at a time, so that their data stays in cache.
//!
//! An array that only its own tile's operations read is never stored whole: every tile reuses a
//! few slots. That depends on which series a run records, so it is done for each run.

use crate::code::{Batch, Code, LONG_SPAN, Slot, Span};
use crate::op::Vector;
use std::collections::BTreeMap;
use std::ops::Range;

const TILE: u32 = LONG_SPAN / 4;

pub(super) fn suits(code: &Code) -> bool {
    code.batches().iter().any(|batch| match batch {
        Batch::Vector { spans, .. } => spans.iter().any(|span| span.len >= LONG_SPAN),
        Batch::General { .. } => false,
    })
}

pub(super) fn mark(flags: &mut [bool], slots: Range<Slot>) {
    flags[slots.start as usize..slots.end as usize].fill(true);
}

/// Operations on arrays of one length, each element of which needs only the same element of the rest.
#[derive(Default)]
struct Group {
    /// The other batches that were met while the group was open. They run before it.
    untiled: Vec<Batch>,
    spans: Vec<(Vector, Span)>,
    /// The end of each result, by its start.
    results: BTreeMap<Slot, Slot>,
}

impl Group {
    fn writes(&self, slots: &Range<Slot>) -> bool {
        self.results.range(..slots.end).next_back().is_some_and(|(_, &end)| end > slots.start)
    }

    fn is_result(&self, slots: &Range<Slot>) -> bool {
        self.results.get(&slots.start) == Some(&slots.end)
    }

    fn admits(&self, span: &Span) -> bool {
        self.spans.first().is_none_or(|(_, first)| first.len == span.len)
            && span.reads().all(|slots| self.is_result(&slots) || !self.writes(&slots))
    }

    /// Where each result that nothing else reads is put. A place is reused once its readers have run.
    fn scratch_places(&self, is_live: &[bool]) -> BTreeMap<Slot, Slot> {
        let mut last_uses = BTreeMap::new();
        for (index, (_, span)) in self.spans.iter().enumerate() {
            last_uses.extend(span.arguments.map(|first| (first, index)));
        }
        let mut places = BTreeMap::new();
        let mut free = Vec::new();
        for (index, (_, span)) in self.spans.iter().enumerate() {
            if !is_live[span.out as usize..][..span.len as usize].contains(&true) {
                places.insert(span.out, free.pop().unwrap_or(span.out));
            }
            for first in span.arguments {
                if last_uses.get(&first) == Some(&index) {
                    last_uses.remove(&first);
                    free.extend(places.get(&first));
                }
            }
        }
        places
    }

    fn emit(self, is_live: &[bool], batches: &mut Vec<Batch>) {
        let scratch = self.scratch_places(is_live);
        let whole = self.spans.first().map_or(0, |(_, span)| span.len);
        batches.extend(self.untiled);
        for tile in 0..whole / TILE {
            let start = tile * TILE;
            let len = if whole - start < 2 * TILE { whole - start } else { TILE };
            let place = |first: Slot, stride: u32| {
                scratch.get(&first).copied().unwrap_or(first + stride * start)
            };
            for &(op, span) in &self.spans {
                let arguments =
                    std::array::from_fn(|index| place(span.arguments[index], span.strides[index]));
                let spans = vec![Span { out: place(span.out, 1), len, arguments, ..span }];
                batches.push(Batch::Vector { op, spans, singles: Vec::new() });
            }
        }
    }
}

/// The same code, but only the live slots are sure to have their values afterwards.
pub(super) fn tile(code: &Code, is_live: &[bool]) -> Code {
    let mut is_live = is_live.to_vec();
    let mut closed = Vec::new();
    let mut open = Group::default();
    for batch in code.batches() {
        let mut rest = batch.clone();
        if let Batch::Vector { op, spans, .. } = &mut rest {
            for span in spans.extract_if(.., |span| span.len >= LONG_SPAN) {
                if !open.admits(&span) {
                    closed.push(std::mem::take(&mut open));
                }
                for slots in span.reads().filter(|slots| !open.is_result(slots)) {
                    mark(&mut is_live, slots);
                }
                open.results.insert(span.out, span.out + span.len);
                open.spans.push((*op, span));
            }
        }
        let mut needs_open_group = false;
        rest.reads(|slots| {
            needs_open_group |= open.writes(&slots);
            mark(&mut is_live, slots);
        });
        if needs_open_group {
            closed.push(std::mem::take(&mut open));
        }
        open.untiled.push(rest);
    }
    let mut batches = Vec::new();
    for group in closed.into_iter().chain([open]) {
        group.emit(&is_live, &mut batches);
    }
    batches.into()
}
