//! The draft graph. A node may refer to any other, so equations are lowered in any order.
//!
//! It stands for two computations: that of the initial values, and that of each step.

use crate::cells::{Cells, NodeId};
use crate::doubt::Doubt;
use crate::op::Op;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::rc::Rc;
use stockflow_model::VariableId;
use stockflow_syntax::{Number, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Start,
    Run,
}

/// The values that the machine itself supplies, in slot order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Clock {
    Time,
    StepTime,
    StepNumber,
    Seed,
}

/// In slot order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum State {
    /// Integrates its input.
    Stock,
    /// The same, but ends at exactly zero when it is drained.
    NonNegative,
    /// After a step, the mean of its input over Runge-Kutta's trials.
    Mean,
    /// Its input of one step ago.
    Previous,
}

/// What to give up first when stocks close a loop that the equations do not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Concession {
    /// A stock spends a guess at its inflows, which the run revises until it holds.
    ///
    /// The second argument is not a substitute: it is the inflow beyond which no flow is cut.
    Credit,
    /// An equation reads a flow before it is cut.
    UncutFlow,
    /// A stock does without a flow's final value, and assumes the least favourable one.
    Estimate,
    /// A value that cannot be had yet is left out.
    Omission,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    /// Its argument, which may be given later.
    Alias,
    /// Its argument's initial value.
    Initial,
    /// Its first argument at the start, and its second in the run.
    Phased,
    /// Its first argument, unless that closes a loop, and then its second.
    Soft(Concession),
    /// Its arguments are its initial value and its input.
    State(State),
    /// Constants with slots of their own, which a run may override.
    Values(Rc<[f64]>),
    Clock(Clock),
    Compute(Op),
}

/// The further arguments of an operation over an array.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct List {
    pub cells: Cells,
    pub width: u32,
    /// All of the node's values read the same row, instead of one row each.
    pub shared: bool,
}

impl List {
    pub(crate) fn total(&self, node_len: u32) -> u32 {
        if self.shared { self.width } else { self.width * node_len }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub kind: Kind,
    pub len: u32,
    pub arguments: SmallVec<[Cells; 2]>,
    pub list: Option<Box<List>>,
    pub owner: VariableId,
}

/// Values that are 0 or NaN for as long as there is nothing to warn of.
pub(crate) struct Watch {
    pub cells: Cells,
    pub len: u32,
    pub owner: VariableId,
    pub doubt: Doubt,
}

#[derive(Default)]
pub(crate) struct Draft {
    pub nodes: Vec<Node>,
    pub watches: Vec<Watch>,
    /// The variable that new nodes belong to.
    pub owner: VariableId,
    /// The place of each state among those of one builtin's call, unless it is the first.
    pub stages: FxHashMap<NodeId, u32>,
    numbers: FxHashMap<Number, NodeId>,
    /// The conditions that depend on positions alone.
    decided: FxHashSet<NodeId>,
    size: usize,
}

impl Draft {
    /// Counts values towards the limit. Once this is false, the draft is good only for dropping.
    pub(crate) fn reserve(&mut self, values: usize) -> bool {
        self.size = self.size.saturating_add(values);
        !self.is_too_large()
    }

    pub(crate) fn is_too_large(&self) -> bool {
        self.size > limits::RUN_VALUES
    }

    pub(crate) fn add(
        &mut self,
        kind: Kind,
        len: u32,
        arguments: impl IntoIterator<Item = Cells>,
    ) -> Cells {
        Cells::of(self.add_node(kind, len, arguments), len)
    }

    pub(crate) fn add_node(
        &mut self,
        kind: Kind,
        len: u32,
        arguments: impl IntoIterator<Item = Cells>,
    ) -> NodeId {
        let values = if matches!(kind, Kind::Alias) { 0 } else { len as usize };
        self.reserve(values + size_of::<Node>() / size_of::<f64>());
        self.nodes.push(Node {
            kind,
            len,
            arguments: arguments.into_iter().collect(),
            list: None,
            owner: self.owner,
        });
        self.nodes.len() as u32 - 1
    }

    pub(crate) fn compute(&mut self, op: impl Into<Op>, len: u32, arguments: &[&Cells]) -> Cells {
        self.add(Kind::Compute(op.into()), len, arguments.iter().map(|&cells| cells.clone()))
    }

    /// An operation with a list, unless `list` is empty.
    pub(crate) fn compute_over(
        &mut self,
        op: impl Into<Op>,
        len: u32,
        arguments: &[&Cells],
        list: Option<List>,
    ) -> Cells {
        let cells = self.compute(op, len, arguments);
        self.nodes[cells.get(0).node as usize].list = list.map(Box::new);
        cells
    }

    /// A list with one item from each column in each row.
    pub(crate) fn rows(&mut self, len: u32, columns: &[Cells]) -> Option<List> {
        (!columns.is_empty() && self.reserve(len as usize * columns.len())).then(|| {
            let cells = (0..len).flat_map(|row| columns.iter().map(move |column| column.get(row)));
            List { cells: cells.collect(), width: columns.len() as u32, shared: false }
        })
    }

    /// Numbers the states from the node `first` on.
    pub(crate) fn number_stages(&mut self, first: usize) {
        let ids =
            (first..self.nodes.len()).filter(|&id| matches!(self.nodes[id].kind, Kind::State(_)));
        self.stages.extend(ids.skip(1).map(|id| id as NodeId).zip(1..));
    }

    pub(crate) fn bind(&mut self, alias: NodeId, cells: Cells) {
        self.nodes[alias as usize].arguments = smallvec::smallvec![cells];
    }

    pub(crate) fn number(&mut self, value: f64) -> Cells {
        let known = self.numbers.get(&Number(value)).copied();
        let node = known.unwrap_or_else(|| self.add_node(Kind::Values(Rc::new([value])), 1, []));
        self.numbers.insert(Number(value), node);
        Cells::of(node, 1)
    }

    pub(crate) fn values(&mut self, values: Rc<[f64]>) -> Cells {
        let len = values.len() as u32;
        self.add(Kind::Values(values), len, [])
    }

    pub(crate) fn watch(&mut self, cells: Cells, len: u32, doubt: Doubt) {
        self.watches.push(Watch { cells, len, owner: self.owner, doubt });
    }

    /// A condition whose values no run can change.
    pub(crate) fn decided(&mut self, values: Rc<[f64]>) -> Cells {
        let cells = self.values(values);
        self.decided.insert(cells.get(0).node);
        cells
    }

    /// Whether a condition is true, if it is the same in every element and every run.
    pub(crate) fn decision(&self, condition: &Cells) -> Option<bool> {
        let Cells::Same(cell) = condition else { return None };
        let Kind::Values(values) = &self.nodes[cell.node as usize].kind else { return None };
        self.decided.contains(&cell.node).then(|| values[cell.at as usize] != 0.0)
    }

    /// The value of a plain number in an equation.
    pub(crate) fn literal(&self, cells: &Cells) -> Option<f64> {
        let Cells::Same(cell) = cells else { return None };
        let Kind::Values(values) = &self.nodes[cell.node as usize].kind else { return None };
        (self.numbers.get(&Number(values[0])) == Some(&cell.node)).then(|| values[0])
    }
}
