//! Rewrites the code of runs side by side, so that it moves less data.
//!
//! There a slot fills whole cache lines, and the simple operations wait for memory. So a value
//! that nothing else reads is computed along with its reader, or put in a slot that has just been used.

use crate::code::{Batch, Code, Entry, Slot};
use crate::op::{Arithmetic, Fused, Vector};

/// The same code, but only the live slots are sure to have their values afterwards.
pub(super) fn compact(code: &Code, is_live: &[bool]) -> Code {
    let mut batches = fuse(code.batches().iter().map(without_spans).collect(), is_live);
    reuse_slots(&mut batches, is_live);
    batches.retain(|batch| !matches!(batch, Batch::Vector { singles, .. } if singles.is_empty()));
    batches.into()
}

fn without_spans(batch: &Batch) -> Batch {
    let Batch::Vector { op, spans, singles } = batch else { return batch.clone() };
    let entries = spans.iter().flat_map(|span| span.entries()).chain(singles.iter().copied());
    Batch::Vector { op: *op, spans: Vec::new(), singles: entries.collect() }
}

fn count_reads(batches: &[Batch], slot_count: usize) -> Vec<u32> {
    let mut reads = vec![0; slot_count];
    for batch in batches {
        batch.reads(|slot| reads[slot.start as usize] += 1);
    }
    reads
}

/// Moves each arithmetic operation whose only reader is another into that reader's batch.
fn fuse(batches: Vec<Batch>, is_live: &[bool]) -> Vec<Batch> {
    let reads = count_reads(&batches, is_live.len());
    let mut fusable: Vec<Option<(Arithmetic, Entry)>> = vec![None; is_live.len()];
    let mut is_fused = vec![false; is_live.len()];
    let mut result = Vec::new();
    for batch in batches {
        let (Batch::Vector { op, singles, .. }, Some(outer)) = (&batch, arithmetic(&batch)) else {
            result.push(batch);
            continue;
        };
        let mut by_op: Vec<(Vector, Vec<Entry>)> = Vec::new();
        let mut add = |op, entry| match by_op.iter_mut().find(|(known, _)| *known == op) {
            Some((_, entries)) => entries.push(entry),
            None => by_op.push((op, vec![entry])),
        };
        for &entry @ [out, left, right, _] in singles {
            if let Some((inner, [_, a, b, _])) = fusable[left as usize] {
                is_fused[left as usize] = true;
                add(Vector::Fused(Fused::new(inner, outer, false)), [out, a, b, right]);
            } else if let Some((inner, [_, a, b, _])) = fusable[right as usize] {
                is_fused[right as usize] = true;
                add(Vector::Fused(Fused::new(inner, outer, true)), [out, a, b, left]);
            } else {
                if reads[out as usize] == 1 && !is_live[out as usize] {
                    fusable[out as usize] = Some((outer, entry));
                }
                add(*op, entry);
            }
        }
        for (op, singles) in by_op {
            result.push(Batch::Vector { op, spans: Vec::new(), singles });
        }
    }
    for batch in &mut result {
        if let Batch::Vector { singles, .. } = batch {
            singles.retain(|&[out, ..]| !is_fused[out as usize]);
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

/// Gives temporary values the slots that earlier ones have finished with.
struct Allocator<'a> {
    is_live: &'a [bool],
    /// The new slot of each old one.
    places: Vec<Slot>,
    reads_left: Vec<u32>,
    is_temporary: Vec<bool>,
    free: Vec<Slot>,
}

impl Allocator<'_> {
    fn read(&mut self, slot: &mut Slot) {
        let old = *slot as usize;
        *slot = self.places[old];
        self.reads_left[old] -= 1;
        if self.reads_left[old] == 0 && self.is_temporary[old] {
            self.free.push(*slot);
        }
    }

    fn write(&mut self, slot: &mut Slot) {
        let old = *slot as usize;
        if !self.is_live[old] && self.places[old] == *slot {
            self.places[old] = self.free.pop().unwrap_or(*slot);
            self.is_temporary[old] = true;
        }
        *slot = self.places[old];
    }
}

fn reuse_slots(batches: &mut [Batch], is_live: &[bool]) {
    let slot_count = is_live.len();
    let mut places: Vec<Slot> = (0..slot_count as Slot).collect();
    let mut can_move = vec![false; slot_count];
    for batch in &*batches {
        batch.writes(|slot| can_move[slot.start as usize] = true);
    }
    // A rate is computed straight into the slot that it would be copied to.
    if let Some(Batch::Vector { op: Vector::Copy, singles, .. }) = batches.last_mut() {
        singles.retain(|&[out, source, ..]| {
            let is_free = std::mem::take(&mut can_move[source as usize]);
            let is_moved = is_free && !is_live[source as usize] && is_live[out as usize];
            if is_moved {
                places[source as usize] = out;
            }
            !is_moved
        });
    }
    let mut allocator = Allocator {
        is_live,
        places,
        reads_left: count_reads(batches, slot_count),
        is_temporary: vec![false; slot_count],
        free: Vec::new(),
    };
    for batch in batches {
        match batch {
            Batch::Vector { singles, .. } => {
                for [out, arguments @ ..] in singles {
                    arguments.iter_mut().for_each(|slot| allocator.read(slot));
                    allocator.write(out);
                }
            }
            // Calls may read their arguments again after writing a result.
            Batch::General { calls, slots, .. } => {
                calls.iter_mut().for_each(|call| allocator.write(&mut call.out));
                slots.iter_mut().for_each(|slot| allocator.read(slot));
            }
        }
    }
}
