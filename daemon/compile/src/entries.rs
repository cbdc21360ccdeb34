//! Packs the operations of one batch into spans, wherever their slots line up.

use crate::op::Vector;
use crate::program::{BLOCK, Batch, Slot, Span};
use crate::tiling::LONG;

#[derive(Default)]
pub(crate) struct Entries {
    /// The result's slot and the arguments', for the operations not yet packed.
    pending: Vec<[Slot; 4]>,
    spans: Vec<Span>,
    singles: Vec<[Slot; 4]>,
}

impl Entries {
    /// Adds one node's operations. A long node shares no span with its neighbours, so that it can be tiled.
    pub(crate) fn add(&mut self, entries: impl ExactSizeIterator<Item = [Slot; 4]>) {
        let is_long = entries.len() >= LONG as usize;
        if is_long {
            self.pack();
        }
        self.pending.extend(entries);
        if is_long {
            self.pack();
        }
    }

    pub(crate) fn batch(mut self, op: Vector) -> Batch {
        self.pack();
        Batch::Vector { op, spans: self.spans, singles: self.singles }
    }

    /// Finds the stretches in which each argument either stays put or runs along with the result.
    fn pack(&mut self) {
        let steps = |pair: &[[Slot; 4]]| -> [u32; 4] {
            std::array::from_fn(|at| pair[1][at].wrapping_sub(pair[0][at]))
        };
        let mut entries = &self.pending[..];
        while let Some(&[out, a, b, c]) = entries.first() {
            let pattern = entries
                .get(..2)
                .map(steps)
                .filter(|steps| steps[0] == 1 && steps.iter().all(|&step| step <= 1));
            let len =
                1 + entries.windows(2).take_while(|pair| Some(steps(pair)) == pattern).count();
            match pattern {
                Some([_, strides @ ..]) if len >= BLOCK as usize => {
                    self.spans.push(Span { out, len: len as u32, arguments: [a, b, c], strides });
                    entries = &entries[len..];
                }
                _ => {
                    self.singles.push(entries[0]);
                    entries = &entries[1..];
                }
            }
        }
        self.pending.clear();
    }
}
