//! Writes a checked model as a draft graph.

mod builtins;
mod discrete;
mod expression;
mod formula;
mod marks;
mod pipes;
mod reads;
mod stocks;
mod variables;
mod watches;

use crate::cells::{Axes, Cell, Cells, NodeId, Tensor, size};
use crate::devices::Design;
use crate::draft::{Clock, Draft, Kind, State};
use crate::op::{TableId, Vector};
use crate::options::Purpose;
use crate::simulation::{Error, Variant};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;
use stockflow_items::{self as items, Store};
use stockflow_model::hir::{Axis, Expr};
use stockflow_model::specs::Method;
use stockflow_model::{Code, Flat, InstanceId, Table, VariableId};

/// Each variable has aliases that others can refer to before it is lowered. They are consecutive.
#[derive(Clone, Copy)]
enum Port {
    Value,
    /// A limited flow as its equation gives it,
    Wanted,
    /// as the stock that it fills admits it,
    Admitted,
    /// and as the stock that it drains supplies it.
    Drawn,
}

impl Port {
    /// A conveyor, a queue or an oven has these instead.
    const HANDLE: Port = Port::Wanted;
    const CAPACITY: Port = Port::Admitted;
    /// The handle that equations look inside by.
    const CONTENTS: Port = Port::Drawn;
}

/// The variables in reach: the whole model's, or those of one call of a macro.
#[derive(Default)]
struct Scope {
    first: VariableId,
    ports: Vec<NodeId>,
    /// The axes along which the call is made. Each variable has these before its own.
    outer: Axes,
    /// Added to the ids of equations' axes, to keep them apart from the outer ones.
    shift: u32,
    in_macro: bool,
}

/// What the program needs to know of the draft.
#[derive(Default)]
pub(crate) struct Lowered {
    pub draft: Draft,
    /// Each variable that has results, with its value as reported.
    pub variables: Vec<(VariableId, Cells)>,
    /// The elements of each variable that are constants, and their cells.
    pub parameters: Vec<(VariableId, Vec<u32>, Cells)>,
    /// The same for a steered run, whose constants are states that hold their values.
    pub dials: Vec<(VariableId, Vec<u32>, Cells)>,
    pub probes: Vec<Cells>,
    /// The start time, the stop time and DT.
    pub times: Vec<Cells>,
    /// The orders of `DELAYN` and `SMTHN`, and the values that the draft takes them to have.
    pub orders: Vec<Cells>,
    pub assumed_orders: Vec<u32>,
    pub tables: Vec<Arc<Table>>,
    pub designs: Vec<Design>,
    pub caveats: Vec<String>,
}

/// The cells that equations call `TIME`, `DT` and so on.
struct Times {
    start: Cells,
    stop: Cells,
    dt: Cells,
    now: Cells,
    step_time: Cells,
    step_number: Cells,
    seed: Cells,
}

struct Lowerer<'a> {
    flat: &'a Flat<'a>,
    variant: &'a Variant,
    draft: Draft,
    out: Lowered,
    times: Times,
    scope: Scope,
    /// The instance whose names the current equation uses, and the axes that it is lowered along.
    instance: InstanceId,
    context: Axes,
    table_ids: FxHashMap<Arc<Table>, TableId>,
    /// The ports that stocks set part by part, to be bound at the end.
    parts: FxHashMap<NodeId, Vec<Cell>>,
    noted: FxHashSet<String>,
    random_sites: u64,
    macro_calls: usize,
    fault: Option<Error>,
}

pub(crate) fn lower(flat: &Flat<'_>, variant: &Variant, probes: &[Expr]) -> Result<Lowered, Error> {
    let mut draft = Draft::default();
    let specs = [(); 3].map(|()| draft.add_node(Kind::Alias, 1, []));
    let [start, stop, dt] = specs.map(|node| draft.add(Kind::Initial, 1, [Cells::of(node, 1)]));
    let (zero, seed) = (draft.number(0.0), draft.add(Kind::Clock(Clock::Seed), 1, []));
    let [now, step_time, step_number] =
        [(Clock::Time, &start), (Clock::StepTime, &start), (Clock::StepNumber, &zero)].map(
            |(clock, initial)| {
                let running = draft.add(Kind::Clock(clock), 1, []);
                draft.add(Kind::Phased, 1, [initial.clone(), running])
            },
        );
    let mut lowerer = Lowerer {
        flat,
        variant,
        draft,
        out: Lowered { times: vec![start.clone(), stop.clone(), dt.clone()], ..Lowered::default() },
        times: Times { start, stop, dt, now, step_time, step_number, seed },
        scope: Scope::default(),
        instance: 0,
        context: Axes::new(),
        table_ids: FxHashMap::default(),
        parts: FxHashMap::default(),
        noted: FxHashSet::default(),
        random_sites: 0,
        macro_calls: 0,
        fault: None,
    };
    let models = flat.assembly.instances.iter().filter(|instance| !instance.is_macro);
    let ids = 0..models.map(|instance| instance.variables.end).max().unwrap_or(0);
    lowerer.declare(ids.clone());
    lowerer.run_specs(specs);
    ids.clone().for_each(|id| lowerer.define(id));
    let ids = ids.filter(|&id| flat.definition(id).kind != items::Kind::Table);
    ids.clone().filter(|&id| variant.options.reports(id)).for_each(|id| lowerer.report(id));
    for (alias, cells) in std::mem::take(&mut lowerer.parts) {
        lowerer.draft.bind(alias, cells.into_iter().collect());
    }
    if variant.options.purpose == Purpose::Tracing {
        ids.for_each(|id| lowerer.mark(id));
    }
    (lowerer.instance, lowerer.context) = (0, Axes::new());
    lowerer.out.probes = probes.iter().map(|probe| lowerer.expr(probe).cells).collect();
    match lowerer.fault {
        _ if lowerer.draft.is_too_large() => Err(Error::too_large()),
        Some(fault) => Err(fault),
        None => Ok(Lowered { draft: lowerer.draft, ..lowerer.out }),
    }
}

impl Lowerer<'_> {
    /// Makes the ports of the variables of the current scope.
    fn declare(&mut self, ids: std::ops::Range<VariableId>) {
        let zero = self.draft.number(0.0);
        for id in ids {
            let (len, first) = (self.len(id), self.draft.nodes.len() as u32);
            self.draft.owner = if self.scope.in_macro { self.draft.owner } else { id };
            self.scope.ports.push(first);
            let port = |port: Port| Cells::of(first + port as u32, len);
            // Until a stock says otherwise, each stage of a flow is the one before it.
            let targets = match self.is_limited(id) {
                true => {
                    vec![port(Port::Drawn), zero.clone(), port(Port::Wanted), port(Port::Admitted)]
                }
                false if self.flat.definition(id).store != Store::Reservoir => {
                    vec![zero.clone(); 4]
                }
                false => vec![zero.clone()],
            };
            for target in targets {
                self.draft.add(Kind::Alias, len, [target]);
            }
        }
    }

    fn run_specs(&mut self, [start, stop, dt]: [NodeId; 3]) {
        let specs = self.flat.specs;
        let one = self.draft.number(1.0);
        let mut time =
            |expr: &Option<Expr>| expr.as_ref().map_or(one.clone(), |expr| self.expr(expr).cells);
        let (first, last, mut step) = (time(&specs.start), time(&specs.stop), time(&specs.dt));
        if specs.dt_is_reciprocal {
            step = self.draft.compute(Vector::Divide, 1, &[&one, &step]);
        }
        if self.variant.options.halves_dt {
            let half = self.draft.number(0.5);
            step = self.draft.compute(Vector::Multiply, 1, &[&step, &half]);
        }
        [(start, first), (stop, last), (dt, step)]
            .into_iter()
            .for_each(|(alias, cells)| self.draft.bind(alias, cells));
    }

    fn report(&mut self, id: VariableId) {
        let (specs, definition) = (self.flat.specs, self.flat.definition(id));
        let (value, len) = (self.port(id, Port::Value), self.len(id));
        let is_flow = definition.kind == items::Kind::Flow || definition.flow_concept;
        let reported = if is_flow && specs.method != Method::Euler && !specs.instantaneous_flows {
            let (mean, zero) = (self.mean(&value, len), self.draft.number(0.0));
            let last_mean = self.draft.add(Kind::State(State::Previous), len, [zero, mean]);
            self.draft.compute(Vector::Select, len, &[&self.times.step_number, &last_mean, &value])
        } else {
            value
        };
        self.out.variables.push((id, reported));
    }

    /// What a rate came to over the step, for use once the step is over.
    fn mean(&mut self, rate: &Cells, len: u32) -> Cells {
        if self.flat.specs.method == Method::Euler {
            return rate.clone();
        }
        let zero = self.draft.number(0.0);
        self.draft.add(Kind::State(State::Mean), len, [zero, rate.clone()])
    }

    /// The axes of a variable's values in the current scope.
    fn axes(&self, id: VariableId) -> Axes {
        let own = self.flat.checked(id).dimensions.iter().zip(self.scope.shift..);
        let own =
            own.map(|(&dimension, id)| Axis { id, len: self.flat.environment[dimension].len });
        self.scope.outer.iter().copied().chain(own).collect()
    }

    fn len(&self, id: VariableId) -> u32 {
        size(&self.scope.outer).saturating_mul(self.flat.checked(id).len)
    }

    fn port(&self, id: VariableId, port: Port) -> Cells {
        Cells::of(self.scope.ports[(id - self.scope.first) as usize] + port as u32, self.len(id))
    }

    fn bind(&mut self, id: VariableId, port: Port, cells: Cells) {
        self.draft.bind(self.port(id, port).get(0).node, cells);
    }

    /// A tensor's cells over more axes. Past the limit on size, any cells will do.
    fn spread(&mut self, tensor: &Tensor, axes: &[Axis]) -> Cells {
        let is_free = tensor.axes[..] == *axes || matches!(tensor.cells, Cells::Same(_));
        if is_free || self.draft.reserve(size(axes) as usize) {
            tensor.spread(axes)
        } else {
            tensor.cells.one(0)
        }
    }

    fn table_id(&mut self, table: Arc<Table>) -> TableId {
        let tables = &mut self.out.tables;
        *self.table_ids.entry(table).or_insert_with_key(|table| {
            tables.push(table.clone());
            tables.len() as u32 - 1
        })
    }

    /// Tells the user, once, of something that no saved run of Stella confirms.
    fn caveat(&mut self, feature: &str, doubt: &str) {
        if !self.noted.contains(feature) {
            self.noted.insert(feature.to_owned());
            let name = self.flat.assembly.label(self.draft.owner);
            self.out.caveats.push(format!("`{name}` uses {feature}: {doubt}"));
        }
    }

    fn refuse(&mut self, code: Code, message: String) {
        self.fault.get_or_insert(Error::Refused { code, message });
    }
}
