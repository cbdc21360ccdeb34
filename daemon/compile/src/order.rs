//! Orders the draft's nodes, splitting arrays into elements only where they depend on each other.

use crate::cells::{Cell, Cells, NodeId};
use crate::doubt::Doubt;
use crate::draft::{Concession, Draft, Kind, List, Node, Phase};
use crate::op::{Op, Vector};
use rustc_hash::{FxHashMap, FxHashSet};
use stockflow_model::VariableId;
use stockflow_model::graph::Graph;

/// A node in one phase.
pub(crate) type Vertex = u32;

pub(crate) fn vertex(node: NodeId, phase: Phase) -> Vertex {
    node * 2 + phase as u32
}

pub(crate) fn node_and_phase(vertex: Vertex) -> (NodeId, Phase) {
    (vertex / 2, if vertex.is_multiple_of(2) { Phase::Start } else { Phase::Run })
}

pub(crate) struct Ordered {
    pub draft: Draft,
    /// Each comes after all that it needs.
    pub vertices: Vec<Vertex>,
    /// For each node that has been split, the first of the nodes that stand for its values.
    split: FxHashMap<NodeId, NodeId>,
    conceded: FxHashSet<Vertex>,
    /// The conceded credits, whose values the run guesses.
    pub credits: Vec<Vertex>,
}

/// Cells that the program must compute, how many, and in which phase.
pub(crate) type Root = (Cells, u32, Phase);

pub(crate) enum Fault {
    /// The variables round a loop that the checker could not see.
    Loop(Vec<VariableId>),
    TooLarge,
}

impl Ordered {
    pub(crate) fn new(draft: Draft, roots: &[Root]) -> Result<Ordered, Fault> {
        let mut ordered = Ordered {
            draft,
            vertices: Vec::new(),
            split: Default::default(),
            conceded: Default::default(),
            credits: Vec::new(),
        };
        while !ordered.draft.is_too_large() {
            let (graph, mut cycles) = (ordered.dependencies(), Vec::new());
            let (starts, mut vertices) = (ordered.starts(roots), Vec::new());
            graph.components(starts.into_iter(), |members, is_cyclic| match is_cyclic {
                true => cycles.push(members.to_vec()),
                false => vertices.push(members[0]),
            });
            if cycles.is_empty() {
                return Ok(Ordered { vertices, ..ordered });
            }
            for members in cycles {
                if !ordered.loosen(&members) {
                    let owner = |&vertex: &Vertex| ordered.node(vertex).owner;
                    let mut owners: Vec<VariableId> =
                        graph.cycle(&members).iter().rev().map(owner).collect();
                    owners.dedup();
                    return Err(Fault::Loop(owners));
                }
            }
        }
        Err(Fault::TooLarge)
    }

    pub(crate) fn node(&self, vertex: Vertex) -> &Node {
        &self.draft.nodes[node_and_phase(vertex).0 as usize]
    }

    /// The argument that a vertex merely stands for, if it does, and the phase in which to read it.
    pub(crate) fn alias(&self, vertex: Vertex) -> Option<(&Cells, Phase)> {
        let (node, phase) = (self.node(vertex), node_and_phase(vertex).1);
        let (argument, phase) = match (&node.kind, phase) {
            (Kind::Alias, _) => (0, phase),
            (Kind::Initial | Kind::Phased | Kind::State(_), Phase::Start) | (Kind::Initial, _) => {
                (0, Phase::Start)
            }
            (Kind::Phased, Phase::Run) => (1, phase),
            (Kind::Soft(Concession::Credit), _) if self.conceded.contains(&vertex) => return None,
            (Kind::Soft(_), _) => (usize::from(self.conceded.contains(&vertex)), phase),
            (Kind::Compute(Op::Vector(Vector::Select)), _) => {
                (if self.draft.decision(&node.arguments[0])? { 1 } else { 2 }, phase)
            }
            _ => return None,
        };
        Some((&node.arguments[argument], phase))
    }

    /// The same cells, in the nodes that now hold them.
    pub(crate) fn current(&self, cells: &Cells, len: u32) -> Cells {
        if self.split.is_empty() || !cells.nodes().any(|node| self.split.contains_key(&node)) {
            return cells.clone();
        }
        let moved = |cell: Cell| {
            self.split.get(&cell.node).map_or(cell, |first| Cell { node: first + cell.at, at: 0 })
        };
        (0..len).map(|index| moved(cells.get(index))).collect()
    }

    /// The nodes that have not been split, in the order of their making.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = (NodeId, &Node)> {
        (0..).zip(&self.draft.nodes).filter(|(id, _)| !self.split.contains_key(id))
    }

    fn starts(&self, roots: &[Root]) -> Vec<Vertex> {
        let mut starts = Vec::new();
        let mut add = |cells: &Cells, len, phase| {
            starts.extend(self.current(cells, len).nodes().map(|node| vertex(node, phase)))
        };
        roots.iter().for_each(|(cells, len, phase)| add(cells, *len, *phase));
        self.draft.watches.iter().for_each(|watch| add(&watch.cells, watch.len, Phase::Run));
        for &credit in &self.credits {
            let phase = node_and_phase(credit).1;
            self.node(credit).arguments.iter().for_each(|cells| add(cells, 1, phase));
        }
        for (id, node) in self.nodes() {
            match node.kind {
                Kind::State(_) => {
                    add(&node.arguments[0], node.len, Phase::Start);
                    add(&node.arguments[1], node.len, Phase::Run);
                }
                Kind::Compute(Op::Device(device)) if device.advances() => {
                    add(&Cells::of(id, 1), 1, Phase::Run)
                }
                _ => {}
            }
        }
        starts
    }

    fn dependencies(&self) -> Graph {
        let mut graph = Graph::default();
        for own in 0..self.draft.nodes.len() as u32 * 2 {
            let (node, (id, phase)) = (self.node(own), node_and_phase(own));
            let mut add = |cells: &Cells, len, phase| {
                self.current(cells, len)
                    .nodes()
                    .for_each(|node| graph.push_edge(vertex(node, phase)));
            };
            if self.split.contains_key(&id) {
                // Its elements have taken over its edges.
            } else if let Some((cells, phase)) = self.alias(own) {
                add(cells, node.len, phase);
            } else if let Kind::Compute(_) = node.kind {
                node.arguments.iter().for_each(|cells| add(cells, node.len, phase));
                node.list.iter().for_each(|list| add(&list.cells, list.total(node.len), phase));
            }
            graph.finish_node();
        }
        graph
    }

    /// Splits a cycle's arrays, or failing that makes its mildest concessions. False if it has neither.
    fn loosen(&mut self, members: &[Vertex]) -> bool {
        let arrays: Vec<Vertex> =
            members.iter().copied().filter(|&member| self.node(member).len > 1).collect();
        arrays.iter().for_each(|&member| self.split_node(node_and_phase(member).0));
        let concession = |&member: &Vertex| match self.node(member).kind {
            Kind::Soft(concession) if !self.conceded.contains(&member) => {
                Some((concession, member))
            }
            _ => None,
        };
        let open: Vec<(Concession, Vertex)> =
            members.iter().filter(|_| arrays.is_empty()).filter_map(concession).collect();
        let mildest = open.iter().map(|&(concession, _)| concession).min();
        for &(concession, member) in open.iter().filter(|&&(own, _)| Some(own) == mildest) {
            self.concede(concession, member);
        }
        !(arrays.is_empty() && open.is_empty())
    }

    /// A concession that changes a value is warned of, except that initial values read flows uncut in Stella too.
    fn concede(&mut self, concession: Concession, member: Vertex) {
        self.conceded.insert(member);
        let doubt = match (concession, node_and_phase(member).1) {
            (Concession::Credit, _) => return self.credits.push(member),
            (Concession::Omission, _) | (_, Phase::Start) => return,
            (Concession::UncutFlow, _) => Doubt::UncutFlow,
            (Concession::Estimate, _) => Doubt::Estimate,
        };
        let Node { arguments, owner, .. } = self.node(member).clone();
        self.draft.owner = owner;
        let error = self.draft.add(Kind::Compute(Vector::Subtract.into()), 1, arguments);
        self.draft.watch(error, 1, doubt);
    }

    fn split_node(&mut self, id: NodeId) {
        if self.split.contains_key(&id) {
            return;
        }
        self.split.insert(id, self.draft.nodes.len() as u32);
        let whole = self.draft.nodes[id as usize].clone();
        self.draft.owner = whole.owner;
        for at in 0..whole.len {
            if !self.draft.reserve(whole.list.as_ref().map_or(0, |list| list.width as usize)) {
                return;
            }
            let part = self.draft.add_node(
                whole.kind.clone(),
                1,
                whole.arguments.iter().map(|cells| cells.one(at)),
            );
            self.draft.nodes[part as usize].list = whole.list.as_ref().map(|list| {
                let start = if list.shared { 0 } else { at * list.width };
                Box::new(List { cells: list.cells.slice(start, list.width), ..**list })
            });
        }
    }
}
