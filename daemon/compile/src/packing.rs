//! Packs the operations of one batch into spans, wherever their slots line up.

use stockflow_runtime::code::{BLOCK, Batch, Entry, LONG_SPAN, Span};
use stockflow_runtime::op::Vector;

#[derive(Default)]
pub(crate) struct Packer {
    pending: Vec<Entry>,
    spans: Vec<Span>,
    singles: Vec<Entry>,
}

impl Packer {
    /// Adds one node's operations. A long node shares no span with its neighbours, so that it can be tiled.
    pub(crate) fn add(&mut self, entries: impl ExactSizeIterator<Item = Entry>) {
        let is_long = entries.len() >= LONG_SPAN as usize;
        if is_long {
            self.pack();
        }
        self.pending.extend(entries);
        if is_long {
            self.pack();
        }
    }

    pub(crate) fn finish(mut self, op: Vector) -> Batch {
        if self.singles.is_empty() && self.pending.len() < BLOCK as usize {
            return Batch::Vector { op, spans: self.spans, singles: self.pending };
        }
        self.pack();
        Batch::Vector { op, spans: self.spans, singles: self.singles }
    }

    /// Finds the stretches in which each argument either stays put or runs along with the result.
    fn pack(&mut self) {
        let strides = |pair: &[Entry]| -> [u32; 4] {
            std::array::from_fn(|index| pair[1][index].wrapping_sub(pair[0][index]))
        };
        let can_span =
            |strides: &[u32; 4]| strides[0] == 1 && strides.iter().all(|&stride| stride <= 1);
        let mut entries = &self.pending[..];
        while let Some(&[out, arguments @ ..]) = entries.first() {
            let pattern = entries.get(..2).map(strides).filter(can_span);
            let len =
                1 + entries.windows(2).take_while(|pair| Some(strides(pair)) == pattern).count();
            match pattern {
                Some([_, strides @ ..]) if len >= BLOCK as usize => {
                    self.spans.push(Span { out, len: len as u32, arguments, strides });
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
