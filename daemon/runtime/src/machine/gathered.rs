//! Runs `exp`, `ln` and `pow` over many arguments at once, which is worth gathering them for.

use super::transcendental::{self, Stages};
use crate::code::{Entry, Span};
use crate::op::Vector;

/// The values in hand at a time.
const CHUNK: usize = 128;

#[repr(align(64))]
pub(super) struct Buffers {
    arguments: [[f64; CHUNK]; 2],
    results: [f64; CHUNK],
    stages: Stages<CHUNK>,
}

impl Buffers {
    pub(super) fn new() -> Box<Buffers> {
        let zeros = [0.0; CHUNK];
        Box::new(Buffers { arguments: [zeros; 2], results: zeros, stages: [zeros; 4] })
    }

    #[inline(always)]
    pub(super) fn run<const L: usize>(
        &mut self,
        op: Vector,
        spans: &[Span],
        singles: &[Entry],
        slots: &mut [[f64; L]],
    ) {
        for span in spans {
            for first in (0..span.len).step_by(CHUNK / L) {
                let end = span.len.min(first + (CHUNK / L) as u32);
                self.chunk(op, (first..end).map(|at| span.entry(at)), slots);
            }
        }
        for entries in singles.chunks(CHUNK / L) {
            self.chunk(op, entries.iter().copied(), slots);
        }
    }

    #[inline(always)]
    fn chunk<const L: usize>(
        &mut self,
        op: Vector,
        entries: impl ExactSizeIterator<Item = Entry> + Clone,
        slots: &mut [[f64; L]],
    ) {
        let [xs, ys] = &mut self.arguments;
        let places = xs.as_chunks_mut().0.iter_mut().zip(ys.as_chunks_mut().0);
        for ((x, y), [_, a, b, _]) in places.zip(entries.clone()) {
            *x = slots[a as usize];
            *y = slots[b as usize];
        }
        self.compute(op, entries.len() * L);
        for (result, [out, ..]) in self.results.as_chunks().0.iter().zip(entries) {
            slots[out as usize] = *result;
        }
    }

    #[inline(never)]
    fn compute(&mut self, op: Vector, count: usize) {
        pulp::Arch::new().dispatch(Compute { buffers: self, op, count });
    }
}

struct Compute<'a> {
    buffers: &'a mut Buffers,
    op: Vector,
    count: usize,
}

impl pulp::WithSimd for Compute<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) {
        let Buffers { arguments: [xs, ys], results, stages } = self.buffers;
        // A whole register is as quick as one value.
        let count = self.count.next_multiple_of(S::F64_LANES).min(CHUNK);
        for at in self.count..count {
            xs[at] = xs[0];
            ys[at] = ys[0];
        }
        let xs = &xs[..count];
        let ys = &ys[..count];
        let results = &mut results[..count];
        match self.op {
            Vector::Exp => {
                for (result, &x) in results.iter_mut().zip(xs) {
                    *result = transcendental::exp(x);
                }
            }
            Vector::Ln => {
                for (result, &x) in results.iter_mut().zip(xs) {
                    *result = transcendental::ln(x);
                }
            }
            _ => transcendental::powers(xs, ys, results, stages),
        }
    }
}
