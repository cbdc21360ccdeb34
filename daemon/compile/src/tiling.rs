//! Runs the operations on very large arrays one tile at a time, so that their data stays in cache.
//!
//! An array that only its own tile's operations read is never stored whole: every tile reuses a
//! few slots. That depends on which series a run records, so it is done for each run.

use crate::op::Vector;
use crate::program::{Batch, Code, Slot, Span};
use std::collections::BTreeMap;
use std::ops::Range;

const TILE: u32 = 512;
/// Shorter arrays fit in the cache as they are.
pub(crate) const LONG: u32 = 4 * TILE;

pub(crate) fn suits(code: &Code) -> bool {
    let is_long = |batch: &Batch| matches!(batch, Batch::Vector { spans, .. } if spans.iter().any(|span| span.len >= LONG));
    code.batches().iter().any(is_long)
}

pub(crate) fn mark(flags: &mut [bool], slots: Range<Slot>) {
    flags[slots.start as usize..slots.end as usize].fill(true);
}

/// Operations on arrays of one length, each element of which needs only the same element of the rest.
#[derive(Default)]
struct Group {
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

    /// Where each result that nothing else reads is put. A place is reused once its readers have run.
    fn scratch(&self, kept: &[bool]) -> BTreeMap<Slot, Slot> {
        let (mut places, mut free) = (BTreeMap::new(), Vec::new());
        let uses = self
            .spans
            .iter()
            .enumerate()
            .flat_map(|(at, (_, span))| span.arguments.map(|first| (first, at)));
        let mut last_uses: BTreeMap<Slot, usize> = uses.collect();
        for (at, (_, span)) in self.spans.iter().enumerate() {
            if !kept[span.out as usize..][..span.len as usize].contains(&true) {
                places.insert(span.out, free.pop().unwrap_or(span.out));
            }
            for first in span.arguments {
                if last_uses.get(&first) == Some(&at) && last_uses.remove(&first).is_some() {
                    free.extend(places.get(&first));
                }
            }
        }
        places
    }

    fn admits(&self, span: &Span) -> bool {
        self.spans.first().is_none_or(|(_, first)| first.len == span.len)
            && span.reads().all(|slots| self.is_result(&slots) || !self.writes(&slots))
    }
}

/// A group comes after the other batches that were met while it was open.
type Stage = (Vec<Batch>, Group);

/// The same code, but only the `kept` slots are sure to have their values afterwards.
pub(crate) fn tile(code: &Code, kept: &[bool]) -> Code {
    let mut kept = kept.to_vec();
    let mut stages: Vec<Stage> = vec![Default::default()];
    let mut open = |fits: &dyn Fn(&Group) -> bool, add: &mut dyn FnMut(&mut Stage)| {
        if !stages.last().is_some_and(|(_, group)| fits(group)) {
            stages.push(Default::default());
        }
        stages.last_mut().map(add);
    };
    for batch in code.batches() {
        let mut rest = batch.clone();
        if let Batch::Vector { op, spans, .. } = &mut rest {
            for span in spans.extract_if(.., |span| span.len >= LONG) {
                open(&|group| group.admits(&span), &mut |(_, group)| {
                    span.reads()
                        .filter(|slots| !group.is_result(slots))
                        .for_each(|slots| mark(&mut kept, slots));
                    group.results.insert(span.out, span.out + span.len);
                    group.spans.push((*op, span));
                });
            }
        }
        rest.reads(|slots| mark(&mut kept, slots));
        let is_independent = |group: &Group| {
            let mut is_free = true;
            rest.reads(|slots| is_free &= !group.writes(&slots));
            is_free
        };
        open(&is_independent, &mut |(before, _)| before.push(rest.clone()));
    }
    let mut batches = Vec::new();
    for (before, group) in stages {
        batches.extend(before);
        let scratch = group.scratch(&kept);
        let len = group.spans.first().map_or(0, |(_, span)| span.len);
        for start in (0..len / TILE).map(|nth| nth * TILE) {
            let shifted = |first: Slot, stride: u32| {
                scratch.get(&first).copied().unwrap_or(first + stride * start)
            };
            let len = if len - start < 2 * TILE { len - start } else { TILE };
            batches.extend(group.spans.iter().map(|&(op, span)| {
                let arguments =
                    std::array::from_fn(|nth| shifted(span.arguments[nth], span.strides[nth]));
                Batch::Vector {
                    op,
                    spans: vec![Span { out: shifted(span.out, 1), len, arguments, ..span }],
                    singles: Vec::new(),
                }
            }));
        }
    }
    Code::new(batches)
}
