//! A run's memory, and the operations that take lists or call out of the engine.

use super::costly::Workspace;
use super::doubts::Doubts;
use super::integrate::counted;
use super::kernels::{larger, smaller};
use crate::devices::Devices;
use crate::op::{Op, Vector};
use crate::program::{Call, Program, Slot, Span, Watch};
use std::cell::Cell;
use stockflow_model::Table;
use stockflow_model::builtins::random::{self, Source};
use stockflow_model::builtins::{Builtin, Lowering, Primitive};

const CACHE_LINE: usize = 64;
const PADDING: usize = CACHE_LINE / size_of::<f64>();

pub(super) struct Memory<const L: usize> {
    values: Vec<f64>,
    /// Where the slots start, on a cache line.
    offset: usize,
    pub devices: Devices,
    pub doubts: Doubts,
    /// A flow has been left out of a stock's rate for being NaN.
    pub met_nan_flow: Cell<bool>,
    arguments: Vec<f64>,
    workspace: Option<Box<Workspace>>,
}

/// A copy lies elsewhere, and so needs an offset of its own.
impl<const L: usize> Clone for Memory<L> {
    fn clone(&self) -> Memory<L> {
        let slots = (self.values.len() - PADDING) / L;
        let mut copy = Memory {
            devices: self.devices.clone(),
            doubts: self.doubts.clone(),
            met_nan_flow: self.met_nan_flow.clone(),
            ..Memory::new(slots)
        };
        copy.slots_mut()[..slots].copy_from_slice(&self.slots()[..slots]);
        copy
    }
}

impl<const L: usize> Memory<L> {
    pub(super) fn new(slots: usize) -> Memory<L> {
        let values = vec![0.0; slots * L + PADDING];
        let offset = (values.as_ptr() as usize).wrapping_neg() % CACHE_LINE / size_of::<f64>();
        Memory {
            values,
            offset,
            devices: Devices::default(),
            doubts: Doubts::default(),
            met_nan_flow: Cell::new(false),
            arguments: Vec::new(),
            workspace: None,
        }
    }

    #[inline(always)]
    pub(super) fn look(&mut self, watches: &[Watch], time: f64) {
        if !watches.is_empty() {
            self.doubts.look(watches, self.values[self.offset..].as_chunks::<L>().0, time);
        }
    }

    #[inline(always)]
    pub(super) fn slots(&self) -> &[[f64; L]] {
        self.values[self.offset..].as_chunks().0
    }

    #[inline(always)]
    pub(super) fn slots_mut(&mut self) -> &mut [[f64; L]] {
        self.values[self.offset..].as_chunks_mut().0
    }

    #[inline(always)]
    pub(super) fn gather(&mut self, op: Vector, spans: &[Span], singles: &[[Slot; 4]]) {
        let slots = self.values[self.offset..].as_chunks_mut::<L>().0;
        self.workspace.get_or_insert_with(Workspace::new).run(op, spans, singles, slots);
    }

    #[inline(always)]
    pub(super) fn call(&mut self, program: &Program, op: Op, calls: &[Call], slots: &[Slot]) {
        match op {
            Op::Sum => self.fold(calls, slots, |a, b| a + b),
            Op::SumOfFlows => {
                self.fold(calls, slots, |a, b| a + b);
                let is_nan =
                    |call: &Call| self.slots()[call.out as usize].iter().any(|sum| sum.is_nan());
                if calls.iter().any(is_nan) {
                    self.met_nan_flow.set(true);
                    self.fold(calls, slots, |a, b| counted(a) + counted(b));
                }
            }
            Op::Largest => self.fold(calls, slots, larger),
            Op::Smallest => self.fold(calls, slots, smaller),
            Op::Pick | Op::Interpolate => self.index(op == Op::Pick, calls, slots),
            _ => self.call_out(program, op, calls, slots),
        }
    }

    #[inline(always)]
    fn fold(&mut self, calls: &[Call], slots: &[Slot], combine: impl Fn(f64, f64) -> f64) {
        let memory = self.slots_mut();
        for call in calls {
            let list = part(slots, &call.list);
            let mut result = memory[list[0] as usize];
            for &slot in &list[1..] {
                for (result, &value) in result.iter_mut().zip(&memory[slot as usize]) {
                    *result = combine(*result, value);
                }
            }
            memory[call.out as usize] = result;
        }
    }

    /// These read one or two items, so their lists are not gathered.
    #[inline(never)]
    fn index(&mut self, picks: bool, calls: &[Call], slots: &[Slot]) {
        let memory = self.slots_mut();
        for call in calls {
            let (list, positions) =
                (part(slots, &call.list), memory[part(slots, &call.arguments)[0] as usize]);
            memory[call.out as usize] = std::array::from_fn(|lane| {
                let item =
                    |at: usize| list.get(at).map_or(0.0, |&slot| memory[slot as usize][lane]);
                if picks {
                    return item(((positions[lane] + 1e-9) as usize).wrapping_sub(1));
                }
                let along = positions[lane].clamp(0.0, 1.0) * (list.len() - 1) as f64;
                let (before, after) = (item(along.floor() as usize), item(along.ceil() as usize));
                before + (after - before) * along.fract()
            });
        }
    }

    #[inline(never)]
    fn call_out(&mut self, program: &Program, op: Op, calls: &[Call], slots: &[Slot]) {
        let memory = self.values[self.offset..].as_chunks_mut::<L>().0;
        let table = |id: u32| &*program.tables[id as usize].table;
        for (call, lane) in calls.iter().flat_map(|call| (0..L).map(move |lane| (call, lane))) {
            self.arguments.clear();
            for range in [&call.arguments, &call.list] {
                self.arguments
                    .extend(part(slots, range).iter().map(|&slot| memory[slot as usize][lane]));
            }
            let (arguments, list) = self.arguments.split_at(call.arguments.len());
            memory[call.out as usize][lane] = match op {
                Op::Device(op) => self.devices.run(op, &program.designs, arguments, list),
                Op::Builtin(builtin, id) => {
                    evaluate(builtin, id.map(table), &mut self.devices, arguments, list)
                }
                Op::SharedPart(builtin) => match builtin.entry.lowering {
                    Lowering::Shared(function, _) => function(arguments, list),
                    _ => f64::NAN,
                },
                Op::NextPoint(id) => table(id).at_or_after(arguments[0]),
                Op::IsPoint(id) => f64::from(
                    table(id).xs().binary_search_by(|x| x.total_cmp(&arguments[0])).is_ok(),
                ),
                _ => unreachable!("{op:?} has a kernel"),
            };
        }
    }
}

#[inline(always)]
fn part<'a>(slots: &'a [Slot], range: &std::ops::Range<u32>) -> &'a [Slot] {
    &slots[range.start as usize..range.end as usize]
}

fn evaluate(
    builtin: &Builtin,
    table: Option<&Table>,
    devices: &mut Devices,
    arguments: &[f64],
    list: &[f64],
) -> f64 {
    match (builtin.lowering(usize::MAX), table, arguments) {
        (Lowering::Function(function), ..) => function(arguments),
        (Lowering::OverArrays(function) | Lowering::Shared(_, function), ..) => {
            function(arguments, list)
        }
        (Lowering::OverTable(function), Some(table), _) => function(table, arguments),
        (Lowering::OverRun(function), _, [handle, current, rest @ ..]) => {
            devices.with_past(*handle, *current, |past| function(past, rest))
        }
        (lowering, _, &[run, site, step, dt, ref rest @ ..]) => {
            let source = Source { run, site, step, dt };
            match (lowering, table, rest) {
                (Lowering::Primitive(Primitive::ParkMiller), _, &[low, high, seed]) => {
                    random::park_miller(source, low, high, seed)
                }
                (_, Some(table), options) => random::from_table(source, table, options),
                (Lowering::Random(draw), ..) => {
                    let (own, options) = rest.split_at(rest.len() - 4);
                    random::bounded(source, options, |stream| draw(stream, dt, own))
                }
                _ => f64::NAN,
            }
        }
        _ => f64::NAN,
    }
}
