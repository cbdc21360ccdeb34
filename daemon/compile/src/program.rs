//! A compiled model: owned, free of the database, and shared by any number of runs.

use crate::devices::Design;
use crate::doubt::Doubt;
use crate::machine::Lookup;
use crate::op::{Op, Vector};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use smol_str::SmolStr;
use std::ops::Range;
use std::sync::Arc;
use stockflow_model::specs::Method;
use stockflow_model::{DimensionId, Environment, VariableId};

/// An index into a run's memory, which holds one `f64` for each lane there.
pub(crate) type Slot = u32;

/// The slots that a SIMD instruction covers in a single run.
pub(crate) const BLOCK: u32 = 8;

/// One vector operation on consecutive slots. It is at least a [`BLOCK`] long.
#[derive(Clone, Copy, Debug, Hash)]
pub(crate) struct Span {
    pub out: Slot,
    pub len: u32,
    pub arguments: [Slot; 3],
    /// For each argument, 1 if it runs along with the result and 0 if it is one value.
    pub strides: [u32; 3],
}

impl Span {
    /// The result's slot and then the arguments', for one of its operations.
    #[inline(always)]
    pub(crate) fn entry(&self, at: u32) -> [Slot; 4] {
        let ([a, b, c], [da, db, dc]) = (self.arguments, self.strides);
        [self.out + at, a + at * da, b + at * db, c + at * dc]
    }

    pub(crate) fn entries(self) -> impl Iterator<Item = [Slot; 4]> {
        (0..self.len).map(move |at| self.entry(at))
    }

    pub(crate) fn reads(&self) -> impl Iterator<Item = Range<Slot>> {
        self.arguments
            .into_iter()
            .zip(self.strides)
            .map(|(first, stride)| first..first + stride * (self.len - 1) + 1)
    }
}

/// Operations of one kind that do not depend on one another.
#[derive(Clone, Hash)]
pub(crate) enum Batch {
    Vector {
        op: Vector,
        spans: Vec<Span>,
        /// The result's slot, then the arguments'.
        singles: Vec<[Slot; 4]>,
    },
    General {
        op: Op,
        calls: Vec<Call>,
        /// The slots that the calls' ranges refer to.
        slots: Vec<Slot>,
    },
}

impl Batch {
    pub(crate) fn reads(&self, mut visit: impl FnMut(Range<Slot>)) {
        match self {
            Batch::Vector { spans, singles, .. } => {
                spans.iter().flat_map(Span::reads).for_each(&mut visit);
                singles
                    .iter()
                    .flat_map(|single| &single[1..])
                    .for_each(|&slot| visit(slot..slot + 1));
            }
            Batch::General { slots, .. } => slots.iter().for_each(|&slot| visit(slot..slot + 1)),
        }
    }

    pub(crate) fn writes(&self, mut visit: impl FnMut(Range<Slot>)) {
        match self {
            Batch::Vector { spans, singles, .. } => {
                spans.iter().for_each(|span| visit(span.out..span.out + span.len));
                singles.iter().for_each(|&[out, ..]| visit(out..out + 1));
            }
            Batch::General { calls, .. } => {
                calls.iter().for_each(|call| visit(call.out..call.out + 1))
            }
        }
    }
}

#[derive(Clone, Hash)]
pub(crate) struct Call {
    pub out: Slot,
    pub arguments: Range<u32>,
    pub list: Range<u32>,
}

/// Batches in an order that they may run in, all of whose slots are known to be below `extent`.
#[derive(Clone)]
pub(crate) struct Code {
    batches: Vec<Batch>,
    extent: usize,
}

impl Code {
    /// The kernels index without checks, on the strength of what is worked out here.
    pub(crate) fn new(batches: Vec<Batch>) -> Code {
        let mut extent = 0;
        for batch in &batches {
            let Batch::Vector { spans, singles, .. } = batch else { continue };
            for span in spans {
                assert!(span.len >= BLOCK && span.strides.iter().all(|&stride| stride <= 1));
                let operands = span.arguments.into_iter().zip(span.strides).chain([(span.out, 1)]);
                let ends = operands
                    .map(|(first, stride)| first as usize + (stride * (span.len - 1)) as usize + 1);
                extent = ends.fold(extent, usize::max);
            }
            extent =
                singles.iter().flatten().map(|&slot| slot as usize + 1).fold(extent, usize::max);
        }
        Code { batches, extent }
    }

    pub(crate) fn batches(&self) -> &[Batch] {
        &self.batches
    }

    pub(crate) fn extent(&self) -> usize {
        self.extent
    }
}

/// The slots of a variable's elements.
#[derive(Clone, Debug)]
pub(crate) enum Slots {
    Strided { first: Slot, stride: u32 },
    Each(Box<[Slot]>),
}

impl Slots {
    pub(crate) fn get(&self, element: u32) -> Slot {
        match self {
            Slots::Strided { first, stride } => first + stride * element,
            Slots::Each(slots) => slots[element as usize],
        }
    }
}

pub(crate) struct Variable {
    pub id: VariableId,
    /// Its module's prefix, and its name as the file spells it.
    pub name: [SmolStr; 2],
    pub dimensions: SmallVec<[DimensionId; 4]>,
    pub len: u32,
    /// As results show it, which for a flow under Runge-Kutta is its mean over the last step.
    pub reported: Slots,
    pub is_constant: bool,
    /// Causes come before their effects.
    pub rank: u32,
}

impl Variable {
    pub(crate) fn label(&self) -> String {
        format!("{}{}", self.name[0], stockflow_syntax::display_name(&self.name[1]))
    }
}

/// Where the states lie. Each has its input at the same offset in a twin block.
pub(crate) struct States {
    /// Ordinary stocks, then non-negative ones, then means.
    pub continuous: Range<usize>,
    pub first_non_negative: usize,
    pub first_mean: usize,
    pub rates: usize,
    pub discrete: Range<usize>,
    pub next: usize,
}

/// The elements of a variable that are constants, in order, each with its slot.
pub(crate) type Parameters = Vec<(u32, Slot)>;

/// A non-negative stock whose inflows depend on its own outflows.
pub(crate) struct Credit {
    pub stock: VariableId,
    /// The inflow that it spends,
    pub guess: Slot,
    /// the inflow that then arrives,
    pub actual: Slot,
    /// and the inflow beyond which no flow is cut.
    pub needed: Slot,
}

/// Slots that are 0 or NaN for as long as there is nothing to warn of.
pub(crate) struct Watch {
    pub owner: VariableId,
    pub doubt: Doubt,
    pub slots: Vec<Slot>,
}

pub(crate) struct Program {
    pub slot_count: usize,
    pub constants: Vec<(Slot, f64)>,
    pub tables: Vec<Lookup>,
    pub designs: Vec<Design>,
    /// Computes all that is constant, and the states' initial values.
    pub start: Code,
    /// Computes the states' inputs.
    pub step: Code,
    /// Recomputes the rates, in a Runge-Kutta trial.
    pub trial: Code,
    /// Computes what only results need.
    pub report: Code,
    /// Moves delayed material along, after the stocks are integrated.
    pub commit: Code,
    pub states: States,
    /// Those of the start code, and those of the step and trial code.
    pub initial_credits: Vec<Credit>,
    pub credits: Vec<Credit>,
    /// Those that are constant over a run, and those that are not.
    pub initial_watches: Vec<Watch>,
    pub watches: Vec<Watch>,
    pub method: Method,
    /// The slots of the start time, the stop time and DT.
    pub times: [Slot; 3],
    pub save_interval: Option<f64>,
    /// In place of the save interval.
    pub steps_per_row: Option<usize>,
    /// The slots of the orders of `DELAYN` and `SMTHN`, on which the program's shape depends.
    pub orders: Vec<Slot>,
    pub assumed_orders: Vec<u32>,
    /// In the order of their ids.
    pub variables: Vec<Variable>,
    pub parameters: FxHashMap<VariableId, Parameters>,
    /// Where a steered run keeps the constants' current values.
    pub dials: FxHashMap<VariableId, Parameters>,
    pub probes: Vec<Slot>,
    pub environment: Arc<Environment>,
    /// What the model uses that no saved run of Stella confirms.
    pub caveats: Vec<String>,
}

impl Program {
    pub(crate) fn variable(&self, id: VariableId) -> Option<&Variable> {
        self.variables
            .binary_search_by_key(&id, |variable| variable.id)
            .ok()
            .map(|at| &self.variables[at])
    }

    pub(crate) fn parameter(&self, id: VariableId, element: u32) -> Option<Slot> {
        slot_of(self.parameters.get(&id)?, element)
    }

    pub(crate) fn dial(&self, id: VariableId, element: u32) -> Option<Slot> {
        slot_of(self.dials.get(&id)?, element)
    }
}

fn slot_of(parameters: &Parameters, element: u32) -> Option<Slot> {
    parameters.binary_search_by_key(&element, |&(own, _)| own).ok().map(|at| parameters[at].1)
}
