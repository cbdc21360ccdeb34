//! Finds the causal graph of a program that was compiled for tracing.
//!
//! Its nodes are the variables' elements and the states, among them those inside delays and smooths.
//! Each link has the operations that recompute its effect as if only its cause had changed.

use crate::error::Error;
use crate::stage::Stage;
use rustc_hash::{FxHashMap, FxHashSet};
use stockflow_model::graph::Graph;
use stockflow_runtime::code::{Batch, Call, Code, Slot};
use stockflow_runtime::devices::DeviceOp;
use stockflow_runtime::op::{Op, Vector};
use stockflow_runtime::{CausalLink, Causality, Program, VariableId};

/// The operations that tracing may visit and make. Past it, the model is refused.
const MOST_WORK: usize = 20_000_000;

/// An operation on single values.
struct Operation {
    op: Op,
    /// Its place in the order of execution.
    rank: usize,
    /// The arguments, then the list.
    reads: Vec<Slot>,
    argument_count: usize,
}

/// The operations by the slots of their results.
type Operations = FxHashMap<Slot, Operation>;

struct Node {
    slot: Slot,
    /// The value that its inputs decide: a variable's equation, or a state's rate or next value.
    effect: Slot,
    variable: Option<(VariableId, u32)>,
}

/// The operations between a node and its causes, in order, each with the slot of its result.
type Cone<'a> = Vec<(Slot, &'a Operation)>;

#[derive(Default)]
struct Work(usize);

impl Work {
    fn spend(&mut self, amount: usize) -> Result<(), Error> {
        self.0 += amount;
        if self.0 <= MOST_WORK {
            return Ok(());
        }
        let message =
            format!("tracing the model's loops would take more than {MOST_WORK} operations");
        Err(Error::Refused { code: stockflow_model::Code::LimitExceeded, message })
    }
}

pub fn causality(program: &Program) -> Result<Causality, Error> {
    let operations = operations(program)?;
    let nodes = nodes(program, &operations);
    let mut work = Work::default();
    let (causes, cones) = causes(&nodes, &operations, &mut work)?;
    let mut components = vec![None; nodes.len()];
    causes.components(0..causes.len(), |members, is_cyclic| {
        for &member in members {
            components[member as usize] = is_cyclic.then_some(members[0]);
        }
    });
    let step_before = program.slot_count as Slot;
    let mut next_slot = 2 * step_before;
    let mut links = Vec::new();
    let mut batches = Vec::new();
    for ((node, cone), to) in nodes.iter().zip(&cones).zip(0..) {
        let Some(component) = components[to as usize] else { continue };
        let is_on_loop = |&from: &u32| components[from as usize] == Some(component);
        for from in causes.edges(to).iter().copied().filter(is_on_loop) {
            let cause = nodes[from as usize].slot;
            let mut changed = FxHashMap::from_iter([(cause, cause)]);
            for &(slot, operation) in cone {
                work.spend(operation.reads.len())?;
                if operation.reads.iter().any(|read| changed.contains_key(read)) {
                    let place =
                        |read: &Slot| changed.get(read).copied().unwrap_or(read + step_before);
                    batches.push(
                        operation.batch(next_slot, operation.reads.iter().map(place).collect()),
                    );
                    changed.insert(slot, next_slot);
                    next_slot += 1;
                }
            }
            let partial = changed[&node.effect];
            links.push(CausalLink { from, to, cause, effect: node.effect, partial });
        }
    }
    let nodes = nodes.into_iter().map(|node| node.variable).collect();
    Ok(Causality { nodes, links, code: batches.into(), slot_count: next_slot as usize })
}

fn operations(program: &Program) -> Result<Operations, Error> {
    let mut operations = Operations::default();
    let mut work = Work::default();
    let mut add = |op, out, arguments: &[Slot], list: &[Slot]| {
        let reads = [arguments, list].concat();
        let rank = operations.len();
        operations.insert(out, Operation { op, rank, reads, argument_count: arguments.len() });
        // Holding an operation costs several times as much as visiting one.
        work.spend(4 * (1 + list.len()))
    };
    for batch in
        [&program.step, &program.report, &program.commit].into_iter().flat_map(Code::batches)
    {
        match batch {
            Batch::Vector { op, spans, singles } => {
                let in_spans = spans.iter().flat_map(|span| span.entries());
                for [out, arguments @ ..] in in_spans.chain(singles.iter().copied()) {
                    add(Op::Vector(*op), out, &arguments, &[])?;
                }
            }
            Batch::General { op, calls, slots } => {
                for call in calls {
                    let [arguments, list] = call.operands(slots);
                    add(*op, call.out, arguments, list)?;
                }
            }
        }
    }
    Ok(operations)
}

fn nodes(program: &Program, operations: &Operations) -> Vec<Node> {
    let states = &program.states;
    let state_inputs = states.inputs_of(states.stocks..states.end);
    let mut slots: Vec<Slot> = operations.keys().copied().collect();
    slots.sort_unstable();
    let mut first_slots = FxHashMap::default();
    let mut nodes = Vec::new();
    for slot in slots {
        let operation = &operations[&slot];
        let Some(mut effect) = operation.reads.first().copied() else { continue };
        while let Some(before) = operations.get(&effect)
            && matches!(before.op, Op::Vector(Vector::Follows) | Op::Device(DeviceOp::AdvanceDelay))
        {
            effect = before.reads[1];
        }
        if let Op::Vector(Vector::Mark { variable, first_element }) = operation.op {
            let element = first_element + slot - *first_slots.entry(operation.op).or_insert(slot);
            nodes.push(Node { slot, effect, variable: Some((variable, element)) });
        } else if state_inputs.contains(&(slot as usize)) {
            nodes.push(Node { slot: slot - states.input_offset() as Slot, effect, variable: None });
        }
    }
    nodes.sort_by_key(|node| (node.variable.is_none(), node.variable));
    nodes
}

/// An edge from each node to each of its causes, and each node's cone.
fn causes<'a>(
    nodes: &[Node],
    operations: &'a Operations,
    work: &mut Work,
) -> Result<(Graph, Vec<Cone<'a>>), Error> {
    let node_numbers: FxHashMap<Slot, u32> = nodes.iter().map(|node| node.slot).zip(0..).collect();
    let mut causes = Graph::default();
    let mut cones = Vec::new();
    for node in nodes {
        let mut open = vec![node.effect];
        let mut seen = FxHashSet::default();
        let mut cone = Cone::new();
        while let Some(slot) = open.pop() {
            work.spend(1)?;
            if !seen.insert(slot) {
                continue;
            }
            if let Some(&cause) = node_numbers.get(&slot) {
                causes.push_edge(cause);
            } else if let Some(operation) = operations.get(&slot)
                && !operation.has_memory()
            {
                cone.push((slot, operation));
                open.extend(&operation.reads);
            }
        }
        cone.sort_unstable_by_key(|(_, operation)| operation.rank);
        cones.push(cone);
        causes.finish_node();
    }
    Ok((causes, cones))
}

impl Operation {
    /// Such an operation cannot be repeated for the step before.
    fn has_memory(&self) -> bool {
        Stage::of(self.op, Stage::Start) != Stage::Start
    }

    fn batch(&self, out: Slot, slots: Vec<Slot>) -> Batch {
        if let Op::Vector(op) = self.op {
            let singles = vec![[out, slots[0], slots[1], slots[2]]];
            return Batch::Vector { op, spans: Vec::new(), singles };
        }
        let list_start = self.argument_count as u32;
        let call = Call { out, arguments: 0..list_start, list: list_start..slots.len() as u32 };
        Batch::General { op: self.op, calls: vec![call], slots }
    }
}
