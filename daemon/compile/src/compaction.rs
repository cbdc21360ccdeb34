//! Rewrites the code of runs side by side, so that it moves less data.
//!
//! There a slot fills whole cache lines, and the simple operations wait for memory. So a value
//! that nothing else reads is computed along with its reader, or put in a slot that has just been used.

use crate::op::{Arithmetic, Fused, Vector};
use crate::program::{Batch, Code, Slot};

/// The result's slot, then the arguments'.
type Entry = [Slot; 4];

/// The same code, but only the `kept` slots are sure to have their values afterwards.
pub(crate) fn compact(code: &Code, kept: &[bool]) -> Code {
    let mut batches = fuse(code.batches().iter().map(without_spans).collect(), kept);
    reuse_slots(&mut batches, kept);
    batches.retain(|batch| !matches!(batch, Batch::Vector { singles, .. } if singles.is_empty()));
    Code::new(batches)
}

fn without_spans(batch: &Batch) -> Batch {
    let Batch::Vector { op, spans, singles } = batch else { return batch.clone() };
    let entries = spans.iter().flat_map(|span| span.entries()).chain(singles.iter().copied());
    Batch::Vector { op: *op, spans: Vec::new(), singles: entries.collect() }
}

fn count_reads(batches: &[Batch], slots: usize) -> Vec<u32> {
    let mut reads = vec![0; slots];
    batches.iter().for_each(|batch| batch.reads(|slot| reads[slot.start as usize] += 1));
    reads
}

/// Moves each arithmetic operation whose only reader is another into that reader's batch.
fn fuse(batches: Vec<Batch>, kept: &[bool]) -> Vec<Batch> {
    let reads = count_reads(&batches, kept.len());
    let mut offered: Vec<Option<(Arithmetic, Entry)>> = vec![None; kept.len()];
    let (mut is_taken, mut result) = (vec![false; kept.len()], Vec::new());
    for batch in batches {
        let (Batch::Vector { op, singles, .. }, Some(outer)) = (&batch, arithmetic(&batch)) else {
            result.push(batch);
            continue;
        };
        let mut kinds: Vec<(Vector, Vec<Entry>)> = Vec::new();
        for &entry @ [out, left, right, _] in singles {
            let taken = [(left, right, false), (right, left, true)].into_iter().find_map(
                |(own, other, is_right)| {
                    let (inner, [_, a, b, _]) = offered[own as usize]?;
                    is_taken[own as usize] = true;
                    Some((Vector::Fused(Fused::new(inner, outer, is_right)), [out, a, b, other]))
                },
            );
            if taken.is_none() && reads[out as usize] == 1 && !kept[out as usize] {
                offered[out as usize] = Some((outer, entry));
            }
            let (op, entry) = taken.unwrap_or((*op, entry));
            match kinds.iter_mut().find(|(own, _)| *own == op) {
                Some((_, entries)) => entries.push(entry),
                None => kinds.push((op, vec![entry])),
            }
        }
        let batch = |(op, singles)| Batch::Vector { op, spans: Vec::new(), singles };
        result.extend(kinds.into_iter().map(batch));
    }
    for batch in &mut result {
        if let Batch::Vector { singles, .. } = batch {
            singles.retain(|&[out, ..]| !is_taken[out as usize]);
        }
    }
    result
}

fn arithmetic(batch: &Batch) -> Option<Arithmetic> {
    match batch {
        Batch::Vector { op: Vector::Add, .. } => Some(Arithmetic::Add),
        Batch::Vector { op: Vector::Subtract, .. } => Some(Arithmetic::Subtract),
        Batch::Vector { op: Vector::Multiply, .. } => Some(Arithmetic::Multiply),
        Batch::Vector { op: Vector::Divide, .. } => Some(Arithmetic::Divide),
        _ => None,
    }
}

/// Where each value is put.
struct Places<'a> {
    kept: &'a [bool],
    places: Vec<Slot>,
    /// The reads of each value that are still to come.
    reads: Vec<u32>,
    is_borrowed: Vec<bool>,
    free: Vec<Slot>,
}

impl Places<'_> {
    fn read(&mut self, slot: &mut Slot) {
        let own = *slot as usize;
        *slot = self.places[own];
        self.reads[own] -= 1;
        if self.reads[own] == 0 && self.is_borrowed[own] {
            self.free.push(*slot);
        }
    }

    fn write(&mut self, slot: &mut Slot) {
        let own = *slot as usize;
        if !self.kept[own] && self.places[own] == *slot {
            (self.places[own], self.is_borrowed[own]) = (self.free.pop().unwrap_or(*slot), true);
        }
        *slot = self.places[own];
    }
}

fn reuse_slots(batches: &mut [Batch], kept: &[bool]) {
    let (mut places, mut is_computed): (Vec<Slot>, _) =
        ((0..kept.len() as Slot).collect(), vec![false; kept.len()]);
    batches.iter().for_each(|batch| batch.writes(|slot| is_computed[slot.start as usize] = true));
    // A rate is computed straight into the slot that it would be copied to.
    if let Some(Batch::Vector { op: Vector::Copy, singles, .. }) = batches.last_mut() {
        singles.retain(|&[out, source, ..]| {
            let is_free = std::mem::take(&mut is_computed[source as usize]);
            let is_moved = is_free && !kept[source as usize] && kept[out as usize];
            if is_moved {
                places[source as usize] = out;
            }
            !is_moved
        });
    }
    let (reads, is_borrowed) = (count_reads(batches, kept.len()), vec![false; kept.len()]);
    let mut places = Places { kept, places, reads, is_borrowed, free: Vec::new() };
    for batch in batches {
        match batch {
            Batch::Vector { singles, .. } => {
                for [out, arguments @ ..] in singles {
                    arguments.iter_mut().for_each(|slot| places.read(slot));
                    places.write(out);
                }
            }
            // These may read their arguments again after writing a result.
            Batch::General { calls, slots, .. } => {
                calls.iter_mut().for_each(|call| places.write(&mut call.out));
                slots.iter_mut().for_each(|slot| places.read(slot));
            }
        }
    }
}
