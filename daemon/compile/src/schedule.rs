//! Gives each value a slot, and sorts the operations into batches by depth and kind.

use crate::cells::{Cell, Cells, NodeId};
use crate::draft::{Clock, State};
use crate::entries::Entries;
use crate::graph::{Computation, Graph, Node};
use crate::layout::{self, Place};
use crate::op::{Op, Stage, Vector};
use crate::program::{BLOCK, Batch, Call, Code, Slot, Slots, States};
use rustc_hash::FxHashMap;
use stockflow_model::specs::Method;

/// Which of a program's lists of batches an operation goes in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Start,
    Step,
    Report,
    Commit,
}

/// How much a value matters.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    None,
    ForResults,
    EachStep,
    EachTrial,
}

pub(crate) struct Schedule<'a> {
    graph: &'a Graph<'a>,
    places: Vec<Place>,
    /// The slot of each node's first value.
    firsts: Vec<Slot>,
    pub slot_count: u32,
}

/// The start, step, trial, report and commit code.
pub(crate) type Codes = [Code; 5];

impl<'a> Schedule<'a> {
    /// `results` are the cells that must be there when a row is saved.
    pub(crate) fn new(
        graph: &'a Graph<'a>,
        results: &[Cells],
        method: Method,
    ) -> (Schedule<'a>, States, Codes) {
        let (places, firsts) = (layout::places(graph), vec![0; graph.nodes.len()]);
        let mut schedule = Schedule { graph, places, firsts, slot_count: Clock::Seed as u32 + 1 };
        let states = schedule.place_leaves();
        let codes = schedule.batch(&needs(graph, results, method), &states);
        (schedule, states, codes)
    }

    pub(crate) fn slot(&self, cell: Cell) -> Slot {
        self.firsts[cell.node as usize] + cell.at
    }

    pub(crate) fn slots(&self, cells: &Cells) -> Slots {
        match cells {
            Cells::Same(cell) => Slots::Strided { first: self.slot(*cell), stride: 0 },
            Cells::Run(first) => Slots::Strided { first: self.slot(*first), stride: 1 },
            Cells::Each(cells) => Slots::Each(cells.iter().map(|&cell| self.slot(cell)).collect()),
        }
    }

    pub(crate) fn constants(&self) -> Vec<(Slot, f64)> {
        let values =
            self.graph.nodes.iter().zip(&self.firsts).filter_map(|(node, &first)| match node {
                Node::Values(values) => Some((first..).zip(values.iter().copied())),
                _ => None,
            });
        values.flatten().collect()
    }

    /// Gives consecutive slots to some nodes, starting each long stretch of alike ones on a block.
    fn allocate(&mut self, nodes: &mut [NodeId]) -> usize {
        nodes.sort_unstable_by_key(|&node| (self.places[node as usize], node));
        let first = self.slot_count as usize;
        for alike in
            nodes.chunk_by(|&a, &b| self.places[a as usize].is_like(self.places[b as usize]))
        {
            let lens = alike.iter().map(|&node| self.graph.nodes[node as usize].len());
            if lens.clone().sum::<u32>() >= 2 * BLOCK {
                self.slot_count = self.slot_count.next_multiple_of(BLOCK);
            }
            for (&node, len) in alike.iter().zip(lens) {
                self.firsts[node as usize] = self.slot_count;
                self.slot_count += len;
            }
        }
        first
    }

    fn place_leaves(&mut self) -> States {
        let graph = self.graph;
        let mut values = Vec::new();
        for (id, node) in (0..).zip(&graph.nodes) {
            match node {
                Node::Clock(clock) => self.firsts[id as usize] = *clock as u32,
                Node::Values(_) | Node::Guess(_) => values.push(id),
                _ => {}
            }
        }
        self.allocate(&mut values);
        self.slot_count = self.slot_count.next_multiple_of(BLOCK);
        let [first, first_non_negative, first_mean, first_discrete] =
            [State::Stock, State::NonNegative, State::Mean, State::Previous].map(|class| {
                let members = graph.states.iter().filter(|state| state.class == class);
                self.allocate(&mut members.map(|state| state.node).collect::<Vec<_>>())
            });
        let end = self.slot_count as usize;
        let rates = end.next_multiple_of(BLOCK as usize);
        self.slot_count = (rates + end - first) as u32;
        let (continuous, discrete, next) =
            (first..first_discrete, first_discrete..end, rates + first_discrete - first);
        States { continuous, first_non_negative, first_mean, rates, discrete, next }
    }

    fn batch(&mut self, needs: &[Need], states: &States) -> Codes {
        let graph = self.graph;
        let mut depths: Vec<(Part, u32)> = Vec::with_capacity(graph.nodes.len());
        #[allow(
            clippy::mutable_key_type,
            reason = "a builtin's cached formula is no part of its hash"
        )]
        let mut kinds: FxHashMap<Op, usize> = FxHashMap::default();
        let mut work = Vec::new();
        for ((id, node), &need) in (0..).zip(&graph.nodes).zip(needs) {
            let (Node::Compute(computation), true) = (node, need != Need::None) else {
                depths.push((Part::Start, 0));
                continue;
            };
            let part = match computation.stage {
                Stage::Start => Part::Start,
                Stage::Commit => Part::Commit,
                _ if need == Need::ForResults => Part::Report,
                _ => Part::Step,
            };
            let below = computation
                .inputs()
                .map(|input| depths[input as usize])
                .filter(|&(own, _)| own == part);
            let depth = below.map(|(_, depth)| depth).max().unwrap_or(0) + 1;
            depths.push((part, depth));
            let next = kinds.len();
            let in_trials = need == Need::EachTrial && computation.stage == Stage::Trial;
            work.push(((part, depth, *kinds.entry(computation.op).or_insert(next), in_trials), id));
        }
        work.sort_unstable();
        let [mut start, mut step, mut trial, mut report, mut commit] = [const { Vec::new() }; 5];
        for group in work.chunk_by(|a, b| a.0 == b.0) {
            let (part, _, _, in_trials) = group[0].0;
            let mut nodes: Vec<NodeId> = group.iter().map(|&(_, node)| node).collect();
            self.allocate(&mut nodes);
            trial.extend(in_trials.then(|| self.encode(&nodes)));
            let code = match part {
                Part::Start => &mut start,
                Part::Step => &mut step,
                Part::Report => &mut report,
                Part::Commit => &mut commit,
            };
            code.push(self.encode(&nodes));
        }
        start.extend(
            self.copies(|state| (state.class != State::Mean).then_some((&state.initial, 0))),
        );
        let twin = (states.rates - states.continuous.start) as u32;
        for code in [&mut step, &mut trial] {
            code.extend(
                self.copies(|state| {
                    (state.class != State::Previous).then_some((&state.input, twin))
                }),
            );
        }
        commit.extend(
            self.copies(|state| (state.class == State::Previous).then_some((&state.input, twin))),
        );
        [start, step, trial, report, commit].map(Code::new)
    }

    /// Copies cells to the slots of states, shifted by some number.
    fn copies(
        &self,
        pick: impl Fn(&crate::graph::StateLinks) -> Option<(&Cells, u32)>,
    ) -> Option<Batch> {
        let mut entries = Entries::default();
        let mut states: Vec<_> =
            self.graph.states.iter().filter_map(|state| Some((state, pick(state)?))).collect();
        states.sort_unstable_by_key(|(state, _)| self.firsts[state.node as usize]);
        for &(state, (cells, shift)) in &states {
            let (first, len) = (
                self.firsts[state.node as usize] + shift,
                self.graph.nodes[state.node as usize].len(),
            );
            entries.add((0..len).map(|at| [first + at, self.slot(cells.get(at)), 0, 0]));
        }
        (!states.is_empty()).then(|| entries.batch(Vector::Copy))
    }

    fn encode(&self, nodes: &[NodeId]) -> Batch {
        let computations =
            nodes.iter().filter_map(|&node| match &self.graph.nodes[node as usize] {
                Node::Compute(computation) => Some((self.firsts[node as usize], computation)),
                _ => None,
            });
        let (mut entries, mut calls, mut slots, mut kind) =
            (Entries::default(), Vec::new(), Vec::new(), Op::Sum);
        for (first, Computation { op, len, arguments, list, .. }) in computations {
            kind = *op;
            if let Op::Vector(_) = op {
                let argument =
                    |nth: usize, at| arguments.get(nth).map_or(0, |cells| self.slot(cells.get(at)));
                entries.add(
                    (0..*len)
                        .map(|at| [first + at, argument(0, at), argument(1, at), argument(2, at)]),
                );
                continue;
            }
            let (list_start, width) =
                (slots.len() as u32, list.as_ref().map_or(0, |list| list.width));
            slots
                .extend(list.iter().flat_map(|list| {
                    (0..list.total(*len)).map(|at| self.slot(list.cells.get(at)))
                }));
            for at in 0..*len {
                let row = list_start
                    + if list.as_ref().is_some_and(|list| list.shared) { 0 } else { at * width };
                let start = slots.len() as u32;
                slots.extend(arguments.iter().map(|cells| self.slot(cells.get(at))));
                calls.push(Call {
                    out: first + at,
                    arguments: start..slots.len() as u32,
                    list: row..row + width,
                });
            }
        }
        match kind {
            Op::Vector(op) => entries.batch(op),
            op => Batch::General { op, calls, slots },
        }
    }
}

fn needs(graph: &Graph<'_>, results: &[Cells], method: Method) -> Vec<Need> {
    let mut needs = vec![Need::None; graph.nodes.len()];
    let mut raise = |cells: &Cells, need: Need| {
        cells.nodes().for_each(|node| needs[node as usize] = need.max(needs[node as usize]))
    };
    results.iter().for_each(|cells| raise(cells, Need::ForResults));
    graph.watched.iter().for_each(|cells| raise(cells, Need::EachStep));
    let for_rates = if method == Method::Euler { Need::EachStep } else { Need::EachTrial };
    graph.credits.iter().flat_map(|credit| &credit.cells).for_each(|cells| raise(cells, for_rates));
    for state in &graph.states {
        raise(&state.initial, Need::ForResults);
        raise(
            &state.input,
            if state.class == State::Previous { Need::EachStep } else { for_rates },
        );
    }
    for (id, node) in graph.nodes.iter().enumerate().rev() {
        let Node::Compute(computation) = node else { continue };
        if !computation.op.is_pure() {
            needs[id] = Need::EachStep;
        }
        // What a held value reads is not needed again in the trials.
        let passed = if computation.stage == Stage::Trial {
            needs[id]
        } else {
            needs[id].min(Need::EachStep)
        };
        computation
            .inputs()
            .for_each(|input| needs[input as usize] = passed.max(needs[input as usize]));
    }
    needs
}
