//! All that changes during a run.

use super::gathered::Buffers;
use super::warnings::Warnings;
use crate::code::{Entry, Span};
use crate::devices::Devices;
use crate::op::Vector;
use crate::program::Watch;
use std::cell::Cell;

const CACHE_LINE: usize = 64;
const PADDING: usize = CACHE_LINE / size_of::<f64>();

pub(crate) struct Memory<const L: usize> {
    pub(super) values: Vec<f64>,
    /// Where the slots start among the values, which is on a cache line.
    pub(super) offset: usize,
    pub devices: Devices,
    pub warnings: Warnings,
    /// A flow has been left out of a stock's rate for being NaN.
    pub met_nan_flow: Cell<bool>,
    /// The operands of the call in hand.
    pub(super) operands: Vec<f64>,
    buffers: Option<Box<Buffers>>,
}

/// A copy lies elsewhere, and so needs an offset of its own.
impl<const L: usize> Clone for Memory<L> {
    fn clone(&self) -> Memory<L> {
        let count = (self.values.len() - PADDING) / L;
        let mut copy = Memory {
            devices: self.devices.clone(),
            warnings: self.warnings.clone(),
            met_nan_flow: self.met_nan_flow.clone(),
            ..Memory::new(count)
        };
        copy.slots_mut()[..count].copy_from_slice(&self.slots()[..count]);
        copy
    }
}

impl<const L: usize> Memory<L> {
    pub(crate) fn new(slot_count: usize) -> Memory<L> {
        let values = vec![0.0; slot_count * L + PADDING];
        let offset = (values.as_ptr() as usize).wrapping_neg() % CACHE_LINE / size_of::<f64>();
        Memory {
            values,
            offset,
            devices: Devices::default(),
            warnings: Warnings::default(),
            met_nan_flow: Cell::new(false),
            operands: Vec::new(),
            buffers: None,
        }
    }

    #[inline(always)]
    pub(crate) fn slots(&self) -> &[[f64; L]] {
        self.values[self.offset..].as_chunks().0
    }

    #[inline(always)]
    pub(crate) fn slots_mut(&mut self) -> &mut [[f64; L]] {
        self.values[self.offset..].as_chunks_mut().0
    }

    /// Only a run by itself gives warnings, so runs side by side are spared the search.
    #[inline(always)]
    pub(crate) fn check_watches(&mut self, watches: &[Watch], time: f64) {
        if L == 1 && !watches.is_empty() {
            self.warnings.check(watches, &self.values[self.offset..], time);
        }
    }

    #[inline(always)]
    pub(super) fn run_gathered(&mut self, op: Vector, spans: &[Span], singles: &[Entry]) {
        let slots = self.values[self.offset..].as_chunks_mut::<L>().0;
        self.buffers.get_or_insert_with(Buffers::new).run(op, spans, singles, slots);
    }
}
