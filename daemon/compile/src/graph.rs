//! The final graph: no aliases, no phases, no loops, and nothing computed twice.
//!
//! Initial values are simply the nodes of the first stage, so they share work with hoisted constants.

use crate::cells::{Cell, Cells, NodeId};
use crate::draft::{self, Clock, Kind, List, Phase, State};
use crate::op::{Op, Stage, Vector};
use crate::order::{Ordered, Vertex, node_and_phase, vertex};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::rc::Rc;
use stockflow_model::VariableId;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Computation {
    pub op: Op,
    pub stage: Stage,
    pub len: u32,
    pub arguments: SmallVec<[Cells; 2]>,
    pub list: Option<Box<List>>,
}

impl Computation {
    pub(crate) fn inputs(&self) -> impl Iterator<Item = NodeId> {
        self.arguments
            .iter()
            .chain(self.list.as_ref().map(|list| &list.cells))
            .flat_map(Cells::nodes)
    }
}

pub(crate) enum Node {
    Values(Rc<[f64]>),
    Clock(Clock),
    /// A value that the machine revises between passes over the code of that stage.
    Guess(Stage),
    State(State, u32),
    Compute(Computation),
}

impl Node {
    pub(crate) fn len(&self) -> u32 {
        match self {
            Node::Values(values) => values.len() as u32,
            Node::Clock(_) | Node::Guess(_) => 1,
            Node::State(_, len) | Node::Compute(Computation { len, .. }) => *len,
        }
    }

    pub(crate) fn stage(&self) -> Stage {
        match self {
            Node::Values(_) | Node::Clock(Clock::Seed) => Stage::Start,
            Node::Clock(Clock::StepTime | Clock::StepNumber) | Node::State(State::Previous, _) => {
                Stage::Step
            }
            Node::Clock(Clock::Time) | Node::State(State::Stock | State::NonNegative, _) => {
                Stage::Trial
            }
            Node::State(State::Mean, _) => Stage::Commit,
            Node::Guess(stage) | Node::Compute(Computation { stage, .. }) => *stage,
        }
    }
}

pub(crate) struct StateLinks {
    pub node: NodeId,
    pub class: State,
    /// Its place among the stages of a builtin such as `DELAY3`, or 0.
    pub nth: u32,
    pub initial: Cells,
    pub input: Cells,
}

/// The guess at a stock's inflows, what they came to, and how much of them it needs.
pub(crate) struct CreditLinks {
    pub phase: Phase,
    pub owner: VariableId,
    pub cells: [Cells; 3],
}

pub(crate) struct Graph<'a> {
    /// Each comes after its arguments.
    pub nodes: Vec<Node>,
    pub states: Vec<StateLinks>,
    pub credits: Vec<CreditLinks>,
    /// The cells of each of the draft's watches.
    pub watched: Vec<Cells>,
    ordered: &'a Ordered,
    /// What each vertex of the draft has become.
    values: Vec<Option<Cells>>,
    known: FxHashMap<Computation, NodeId>,
}

impl<'a> Graph<'a> {
    pub(crate) fn new(ordered: &'a Ordered) -> Graph<'a> {
        let values = vec![None; ordered.draft.nodes.len() * 2];
        let mut graph = Graph {
            nodes: Vec::with_capacity(ordered.draft.nodes.len()),
            states: Vec::new(),
            credits: Vec::new(),
            watched: Vec::new(),
            ordered,
            values,
            known: FxHashMap::with_capacity_and_hasher(
                ordered.draft.nodes.len(),
                Default::default(),
            ),
        };
        // Leaves come first and in the order of their making, which keeps neighbours together.
        for (id, node) in ordered.nodes() {
            let leaf = match &node.kind {
                Kind::Values(values) => Node::Values(values.clone()),
                Kind::Clock(clock) => Node::Clock(*clock),
                Kind::State(class) => Node::State(*class, node.len),
                _ => continue,
            };
            let cells = Some(graph.add(leaf));
            graph.values[vertex(id, Phase::Start) as usize] =
                cells.clone().filter(|_| !matches!(node.kind, Kind::State(_)));
            graph.values[vertex(id, Phase::Run) as usize] = cells;
        }
        for &credit in &ordered.credits {
            let is_initial = node_and_phase(credit).1 == Phase::Start;
            let guess = Node::Guess(if is_initial { Stage::Start } else { Stage::Trial });
            graph.values[credit as usize] = Some(graph.add(guess));
        }
        for &vertex in &ordered.vertices {
            if graph.values[vertex as usize].is_none() {
                graph.values[vertex as usize] = graph.convert(vertex);
            }
        }

        for (id, node) in ordered.nodes() {
            if let Kind::State(class) = node.kind {
                let nth = ordered.draft.stages.get(&id).copied().unwrap_or(0);
                let initial = graph.translate(&node.arguments[0], node.len, Phase::Start);
                let input = graph.translate(&node.arguments[1], node.len, Phase::Run);
                let input =
                    if class == State::Previous { graph.held(input, node.len) } else { input };
                let node = graph.translate(&Cells::of(id, 1), 1, Phase::Run).get(0).node;
                graph.states.push(StateLinks { node, class, nth, initial, input });
            }
        }
        for &credit in &ordered.credits {
            let (node, (id, phase)) = (ordered.node(credit), node_and_phase(credit));
            let cells = [&Cells::of(id, 1), &node.arguments[0], &node.arguments[1]]
                .map(|cells| graph.translate(cells, 1, phase));
            graph.credits.push(CreditLinks { phase, owner: node.owner, cells });
        }
        for watch in &ordered.draft.watches {
            graph.watched.push(graph.translate(&watch.cells, watch.len, Phase::Run));
        }
        graph
    }

    /// What cells of the draft have become. They must be among those that were ordered.
    pub(crate) fn translate(&self, cells: &Cells, len: u32, phase: Phase) -> Cells {
        let value = |cell: Cell| {
            self.values[vertex(cell.node, phase) as usize]
                .as_ref()
                .expect("arguments are ordered first")
        };
        match self.ordered.current(cells, len) {
            Cells::Same(cell) => value(cell).one(cell.at),
            Cells::Run(first) => value(first).slice(first.at, len),
            Cells::Each(cells) => cells.iter().map(|&cell| value(cell).get(cell.at)).collect(),
        }
    }

    pub(crate) fn stage(&self, cells: &Cells) -> Stage {
        cells.nodes().map(|node| self.nodes[node as usize].stage()).max().unwrap_or(Stage::Start)
    }

    fn convert(&mut self, vertex: Vertex) -> Option<Cells> {
        let (draft::Node { kind, len, arguments, list, .. }, phase) =
            (self.ordered.node(vertex), node_and_phase(vertex).1);
        if let Some((cells, phase)) = self.ordered.alias(vertex) {
            return Some(self.translate(cells, *len, phase));
        }
        let &Kind::Compute(op) = kind else { return None };
        // What runs after the trials must still see the values of the start of the step.
        let is_late = phase == Phase::Run && op.stage(Stage::Start) == Stage::Commit;
        let mut convert = |cells: &Cells, len: u32| {
            let cells = self.translate(cells, len, phase);
            if is_late { self.held(cells, len) } else { cells }
        };
        let arguments = arguments.iter().map(|cells| convert(cells, *len)).collect();
        let list = list
            .as_ref()
            .map(|list| Box::new(List { cells: convert(&list.cells, list.total(*len)), ..**list }));
        Some(
            self.compute(
                Computation { op, stage: Stage::Start, len: *len, arguments, list },
                phase,
            ),
        )
    }

    fn held(&mut self, cells: Cells, len: u32) -> Cells {
        let is_late = |node: NodeId| self.nodes[node as usize].stage() == Stage::Commit;
        if cells.nodes().any(is_late) && matches!(cells, Cells::Each(_)) {
            return (0..len).map(|at| self.held(cells.one(at), 1).get(0)).collect();
        }
        let arguments = smallvec::smallvec![cells];
        self.compute(
            Computation {
                op: Vector::Hold.into(),
                stage: Stage::Start,
                len,
                arguments,
                list: None,
            },
            Phase::Run,
        )
    }

    fn compute(&mut self, mut computation: Computation, phase: Phase) -> Cells {
        let latest = computation
            .inputs()
            .map(|node| self.nodes[node as usize].stage())
            .max()
            .unwrap_or(Stage::Start);
        let Computation { op, stage, len, arguments, list } = &mut computation;
        if *op == Op::Vector(Vector::Hold) && latest != Stage::Trial {
            return arguments.swap_remove(0);
        } else if phase == Phase::Run {
            *stage = op.stage(latest);
        }
        if !op.is_pure() || matches!(op, Op::Vector(Vector::Mark(_))) {
            return self.add(Node::Compute(computation));
        } else if arguments.iter().all(|cells| matches!(cells, Cells::Same(_)))
            && list.as_ref().is_none_or(|list| list.shared)
        {
            *len = 1;
        }
        let (len, next) = (*len, self.nodes.len() as u32);
        let node = *self.known.entry(computation).or_insert_with_key(|computation| {
            self.nodes.push(Node::Compute(computation.clone()));
            next
        });
        Cells::of(node, len)
    }

    fn add(&mut self, node: Node) -> Cells {
        let cells = Cells::of(self.nodes.len() as u32, node.len());
        self.nodes.push(node);
        cells
    }
}
