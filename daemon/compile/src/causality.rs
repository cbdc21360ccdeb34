//! The causal graph of a program that was compiled for tracing.
//!
//! Its nodes are the variables' elements and the states, among them those inside delays and smooths.
//! Each link has the operations that recompute its effect as if only its cause had changed.

use crate::devices::DeviceOp;
use crate::op::{Op, Stage, Vector};
use crate::program::{Batch, Call, Code, Program, Slot};
use crate::{Error, Simulation};
use rustc_hash::{FxHashMap, FxHashSet};
use stockflow_model::VariableId;
use stockflow_model::graph::Graph;

/// The operations that tracing may visit and make. Past it, the model is refused.
const WORK: usize = 20_000_000;

pub struct Causality {
    /// Each node's variable and element. A state has none.
    pub nodes: Vec<Option<(VariableId, u32)>>,
    /// Only those that lie on a loop.
    pub links: Vec<Link>,
    /// It works on the current slots, then the slots of the step before, then its own.
    pub(crate) code: Code,
    pub(crate) slot_count: usize,
}

pub struct Link {
    pub from: u32,
    pub to: u32,
    pub(crate) cause: Slot,
    pub(crate) effect: Slot,
    /// Where the code leaves the effect of the cause alone.
    pub(crate) partial: Slot,
}

/// An operation on single values.
struct Operation {
    op: Op,
    /// Its place in the order of execution.
    rank: usize,
    /// The arguments, then the list.
    reads: Vec<Slot>,
    arguments: usize,
}

type Operations = FxHashMap<Slot, Operation>;

fn operations(program: &Program) -> Result<Operations, Error> {
    let (mut all, mut work) = (Operations::default(), 0);
    let mut add = |op, out, arguments: &[Slot], list: &[Slot]| {
        work += 1 + list.len();
        if work <= WORK / 4 {
            let (rank, reads) = (all.len(), [arguments, list].concat());
            all.insert(out, Operation { op, rank, reads, arguments: arguments.len() });
        }
    };
    let codes = [&program.step, &program.report, &program.commit];
    for batch in codes.into_iter().flat_map(Code::batches) {
        match batch {
            Batch::Vector { op, spans, singles } => {
                let spread = spans.iter().flat_map(|span| span.entries());
                for [out, arguments @ ..] in spread.chain(singles.iter().copied()) {
                    add(Op::Vector(*op), out, &arguments, &[]);
                }
            }
            Batch::General { op, calls, slots } => {
                for call in calls {
                    let [arguments, list] = [&call.arguments, &call.list]
                        .map(|range| &slots[range.start as usize..range.end as usize]);
                    add(*op, call.out, arguments, list);
                }
            }
        }
    }
    if work > WORK / 4 { Err(too_large()) } else { Ok(all) }
}

fn too_large() -> Error {
    let message = format!("tracing the model's loops would take more than {WORK} operations");
    Error::Refused { code: stockflow_model::Code::LimitExceeded, message }
}

struct Node {
    slot: Slot,
    /// The value that its inputs decide: a variable's equation, or a state's rate or next value.
    effect: Slot,
    variable: Option<(VariableId, u32)>,
}

fn nodes(program: &Program, operations: &Operations) -> Vec<Node> {
    let (mut slots, states): (Vec<Slot>, _) =
        (operations.keys().copied().collect(), &program.states);
    slots.sort_unstable();
    let twins = states.rates..states.next + states.discrete.len();
    let mut firsts = FxHashMap::default();
    let node = |slot: Slot| {
        let operation = &operations[&slot];
        let mut effect = *operation.reads.first()?;
        while let Some(Operation {
            op: Op::Vector(Vector::Follows) | Op::Device(DeviceOp::AdvancePipe),
            reads,
            ..
        }) = operations.get(&effect)
        {
            effect = reads[1];
        }
        if let Op::Vector(Vector::Mark(id)) = operation.op {
            let element = slot - *firsts.entry(id).or_insert(slot);
            return Some(Node { slot, effect, variable: Some((id, element)) });
        }
        let state = || slot - (states.rates - states.continuous.start) as Slot;
        twins.contains(&(slot as usize)).then(|| Node { slot: state(), effect, variable: None })
    };
    let mut nodes: Vec<Node> = slots.into_iter().filter_map(node).collect();
    nodes.sort_by_key(|node| (node.variable.is_none(), node.variable));
    nodes
}

impl Simulation {
    /// It must have been compiled for tracing.
    pub fn causality(&self) -> Result<Causality, Error> {
        let (operations, mut work) = (operations(&self.program)?, 0);
        let nodes = nodes(&self.program, &operations);
        let numbers: FxHashMap<Slot, u32> = nodes.iter().map(|node| node.slot).zip(0..).collect();
        // For each node, the operations between it and its causes, in order.
        let (mut causes, mut cones) = (Graph::default(), Vec::new());
        for node in &nodes {
            let (mut open, mut seen, mut cone) = (vec![node.effect], FxHashSet::default(), vec![]);
            while let Some(slot) = open.pop() {
                work += 1;
                if !seen.insert(slot) {
                } else if let Some(&cause) = numbers.get(&slot) {
                    causes.push_edge(cause);
                } else if let Some(own) = operations.get(&slot).filter(|own| !has_memory(own.op)) {
                    cone.push((slot, own));
                    open.extend(&own.reads);
                }
            }
            cone.sort_unstable_by_key(|(_, own)| own.rank);
            cones.push(cone);
            causes.finish_node();
            if work > WORK {
                return Err(too_large());
            }
        }
        let mut components = vec![None; nodes.len()];
        causes.components(0..causes.len(), |members, is_cyclic| {
            let first = is_cyclic.then_some(members[0]);
            members.iter().for_each(|&member| components[member as usize] = first);
        });
        let before = self.program.slot_count as Slot;
        let (mut links, mut batches, mut next) = (Vec::new(), Vec::new(), 2 * before);
        for ((node, cone), to) in nodes.iter().zip(&cones).zip(0..) {
            let component = components[to as usize];
            let is_on_loop =
                |&&from: &&u32| component.is_some() && components[from as usize] == component;
            for &from in causes.edges(to).iter().filter(is_on_loop) {
                let cause = nodes[from as usize].slot;
                let mut changed = FxHashMap::from_iter([(cause, cause)]);
                for &(slot, own) in cone {
                    work += own.reads.len();
                    if own.reads.iter().any(|read| changed.contains_key(read)) {
                        let place =
                            |read: &Slot| changed.get(read).map_or(read + before, |&own| own);
                        batches.push(own.batch(next, own.reads.iter().map(place).collect()));
                        changed.insert(slot, next);
                        next += 1;
                    }
                }
                links.push(Link {
                    from,
                    to,
                    cause,
                    effect: node.effect,
                    partial: changed[&node.effect],
                });
                if work > WORK {
                    return Err(too_large());
                }
            }
        }
        let nodes = nodes.into_iter().map(|node| node.variable).collect();
        Ok(Causality { nodes, links, code: Code::new(batches), slot_count: next as usize })
    }
}

/// Such an operation cannot be repeated for the step before.
fn has_memory(op: Op) -> bool {
    op.stage(Stage::Start) != Stage::Start
}

impl Operation {
    fn batch(&self, out: Slot, slots: Vec<Slot>) -> Batch {
        match self.op {
            Op::Vector(op) => Batch::Vector {
                op,
                spans: Vec::new(),
                singles: vec![[out, slots[0], slots[1], slots[2]]],
            },
            op => {
                let (split, end) = (self.arguments as u32, slots.len() as u32);
                Batch::General {
                    op,
                    calls: vec![Call { out, arguments: 0..split, list: split..end }],
                    slots,
                }
            }
        }
    }
}
