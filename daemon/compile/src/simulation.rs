//! The engine's front door: a model and its overrides, ready to run.

use crate::cells::Cells;
use crate::draft::Phase;
use crate::graph::Graph;
use crate::lower::{Lowered, lower};
use crate::machine::{Grid, Lookup, Run};
use crate::op::Stage;
use crate::options::{Options, Purpose};
use crate::order::{Fault, Ordered, Root};
use crate::program::{Credit, Program, Slot, Variable, Watch};
use crate::schedule::Schedule;
use std::sync::Arc;
use stockflow_model::{
    Code, Db, Diagnostic, File, Flat, Selection, VariableId, diagnostics, specs,
};
use stockflow_syntax::limits;

/// One fault that every element of a model repeats would otherwise bury the rest.
const WARNINGS_PER_RUN: usize = 20;

/// Why a model cannot be run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The errors that the checker found.
    Invalid(Vec<Diagnostic>),
    /// Something that only compiling or starting the run could show.
    Refused { code: Code, message: String },
}

impl Error {
    pub(crate) fn too_large() -> Error {
        let message =
            format!("the run would hold more than {} values at a time", limits::RUN_VALUES);
        Error::Refused { code: Code::LimitExceeded, message }
    }
}

/// What makes one compilation of a model differ from another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Variant {
    /// The elements whose equations give way to constants, in order.
    pinned: Vec<(VariableId, u32)>,
    /// The orders of `DELAYN` and `SMTHN`, once they are known.
    pub orders: Vec<u32>,
    pub options: Options,
}

impl Variant {
    pub(crate) fn pins(&self, id: VariableId) -> bool {
        self.pinned.binary_search_by_key(&id, |&(own, _)| own).is_ok()
    }

    pub(crate) fn pins_element(&self, id: VariableId, element: u32) -> bool {
        self.pinned.binary_search(&(id, element)).is_ok()
    }
}

/// It holds nothing of the database, so a long run never holds up an edit.
#[derive(Clone)]
pub struct Simulation {
    pub(crate) program: Arc<Program>,
    pub(crate) overrides: Vec<(Slot, f64)>,
    pub(crate) seed: u32,
}

/// Some constants of one compiled model, which its runs can set without compiling it again.
#[derive(Clone)]
pub struct Input(Vec<Slot>);

impl Simulation {
    /// An override replaces an equation with a constant; on a stock, it sets the initial value.
    ///
    /// Overriding what is a constant already needs no new compilation.
    pub fn new(
        db: &dyn Db,
        root: File,
        overrides: &[(Selection, f64)],
    ) -> Result<Simulation, Error> {
        Simulation::with_options(db, root, overrides, &Options::default())
    }

    pub fn with_options(
        db: &dyn Db,
        root: File,
        overrides: &[(Selection, f64)],
        options: &Options,
    ) -> Result<Simulation, Error> {
        let errors = diagnostics(db, root).iter().filter(|diagnostic| diagnostic.stops_a_run());
        let errors: Vec<Diagnostic> = errors.cloned().collect();
        if !errors.is_empty() {
            return Err(Error::Invalid(errors));
        }
        let settings = || {
            overrides.iter().flat_map(|(own, value)| {
                own.elements.iter().map(move |&element| (own.variable, element, *value))
            })
        };
        let mut variant = Variant { options: options.clone(), ..Variant::default() };
        let plain = program(db, root, variant.clone());
        let is_constant =
            |id, element| plain.as_ref().is_ok_and(|plain| plain.parameter(id, element).is_some());
        variant.pinned = settings()
            .map(|(id, element, _)| (id, element))
            .filter(|&(id, element)| !is_constant(id, element))
            .collect();
        variant.pinned.sort_unstable();
        variant.pinned.dedup();
        let mut simulation = Simulation::of(db, root, &variant, settings())?;
        if !simulation.program.orders.is_empty() {
            variant.orders = simulation.orders()?;
            if variant.orders != simulation.program.assumed_orders {
                simulation = Simulation::of(db, root, &variant, settings())?;
            }
        }
        Ok(simulation)
    }

    fn of(
        db: &dyn Db,
        root: File,
        variant: &Variant,
        settings: impl Iterator<Item = (VariableId, u32, f64)>,
    ) -> Result<Simulation, Error> {
        let program = program(db, root, variant.clone()).clone()?;
        let slot = |(id, element, value)| {
            program.parameter(id, element).map(|slot| (slot, value)).ok_or_else(|| {
                let message = format!(
                    "`{}` has no value that could be overridden",
                    stockflow_model::assembly(db, root).label(id)
                );
                Error::Refused { code: Code::InvalidArgument, message }
            })
        };
        Ok(Simulation {
            overrides: settings.map(slot).collect::<Result<_, _>>()?,
            program,
            seed: 0,
        })
    }

    fn orders(&self) -> Result<Vec<u32>, Error> {
        let run = Run::new([self])?;
        let order = |&slot: &Slot| {
            let [value] = run.slot(slot);
            let message = || {
                format!(
                    "a `DELAYN` or `SMTHN` has the order {value}, but at most {} is allowed",
                    limits::ORDER
                )
            };
            stage_count(value)
                .ok_or_else(|| Error::Refused { code: Code::LimitExceeded, message: message() })
        };
        self.program.orders.iter().map(order).collect()
    }

    /// Chooses the draws of the random builtins that have no seed of their own.
    pub fn with_seed(self, seed: u32) -> Simulation {
        Simulation { seed, ..self }
    }

    /// `None` unless each of the elements is a constant or has been overridden.
    pub fn input(&self, selection: &Selection) -> Option<Input> {
        let slot = |&element| self.program.parameter(selection.variable, element);
        selection.elements.iter().map(slot).collect::<Option<_>>().map(Input)
    }

    /// The input must come from this simulation, or from one that it is a clone of.
    pub fn set(&mut self, input: &Input, value: f64) {
        self.overrides.extend(input.0.iter().map(|&slot| (slot, value)));
    }

    /// The values that one run holds at a time, apart from delayed material.
    pub fn size(&self) -> usize {
        self.program.slot_count
    }

    /// Runs to the end, giving `row` each saved time with the selected values. Returns the times and the warnings.
    pub fn run<E: From<Error>>(
        &self,
        selections: &[Selection],
        mut row: impl FnMut(&Grid, f64, &[f64]) -> Result<(), E>,
    ) -> Result<(Grid, Vec<String>), E> {
        let mut run = Run::new([self])?;
        let (columns, grid, mut values) = (run.record(selections), run.grid(), Vec::new());
        let (mut is_first, mut is_finite) = (true, true);
        while let Some(time) = run.next_row()? {
            values.clear();
            values.extend(run.values(&columns).map(|[value]| value));
            // Looking at every variable in every step would cost as much as the run itself.
            is_finite &= values.iter().fold(true, |all, value| all & value.is_finite());
            is_finite &= !std::mem::take(&mut is_first) || self.non_finite(&run, false).is_none();
            row(&grid, time, &values)?;
        }
        let mut warnings = self.program.caveats.clone();
        let save_interval = self.program.save_interval;
        let off_grid = specs::off_grid(grid.start, grid.stop, grid.dt, save_interval);
        warnings.extend(off_grid.into_iter().map(|(_, message)| message));
        warnings.extend(run.doubts().iter().take(WARNINGS_PER_RUN).map(|&(id, doubt, time)| {
            doubt.warning(&self.program.variable(id).map(Variable::label).unwrap_or_default(), time)
        }));
        if run.rounded_transit() {
            warnings.push("a transit time is not a multiple of DT, and was rounded to whole steps; no saved run confirms that".into());
        }
        if !is_finite || run.met_non_finite_rate() || self.non_finite(&run, false).is_some() {
            warnings.insert(0, self.first_non_finite()?);
        }
        Ok((grid, warnings))
    }

    /// Runs again, looking at every variable in every step.
    fn first_non_finite(&self) -> Result<String, Error> {
        let (mut run, mut constant) = (Run::new([self])?, None);
        while let Some(time) = run.next(1)? {
            let at_time = |what: String| format!("{what} at time {time}; the run went on");
            if let Some(what) = self.non_finite(&run, false) {
                return Ok(at_time(what));
            }
            constant = constant.or_else(|| self.non_finite(&run, true).map(at_time));
            if run.met_non_finite_rate() {
                return Ok(constant.unwrap_or_else(|| {
                    format!(
                        "a rate is NaN or infinite in the step before time {time}; the run went on"
                    )
                }));
            }
        }
        Ok(constant.unwrap_or_default())
    }

    /// The earliest cause among the values that are not finite. A constant `INF` is usually meant.
    fn non_finite(&self, run: &Run<1>, blame_constants: bool) -> Option<String> {
        self.first_at_fault(run, |variable, value| {
            value.is_nan() || (value.is_infinite() && (blame_constants || !variable.is_constant))
        })
    }

    /// Names the earliest cause among the values that are NaN in a run's current step.
    pub fn first_nan(&self, run: &Run<1>) -> Option<String> {
        self.first_at_fault(run, |_, value| value.is_nan())
    }

    fn first_at_fault(
        &self,
        run: &Run<1>,
        is_at_fault: impl Fn(&Variable, f64) -> bool,
    ) -> Option<String> {
        let faulty = |variable: &'_ Variable| {
            let mut values = (0..variable.len)
                .map(|element| (element, run.slot(variable.reported.get(element))[0]));
            values.find(|&(_, value)| is_at_fault(variable, value))
        };
        let faults = self
            .program
            .variables
            .iter()
            .filter_map(|variable| Some((variable, faulty(variable)?)));
        let (variable, (element, value)) = faults.min_by_key(|(variable, _)| variable.rank)?;
        let subscript = self.program.environment.subscript(&variable.dimensions, element);
        Some(format!(
            "`{}{subscript}` is {}",
            variable.label(),
            if value.is_nan() { "NaN" } else { "infinite" }
        ))
    }
}

/// The stages of a delay of some order: at least one, and `None` past the limit.
pub(crate) fn stage_count(order: f64) -> Option<u32> {
    (order.round() <= limits::ORDER as f64).then_some((order.round() as u32).max(1))
}

/// Moving a shape changes nothing that this reads, so the program stays.
#[salsa::tracked(no_eq, lru = 8)]
fn program(db: &dyn Db, root: File, variant: Variant) -> Result<Arc<Program>, Error> {
    let flat = Flat::new(db, root);
    if flat.assembly.instances.first().is_none_or(|main| main.is_macro) {
        return Err(Error::Refused {
            code: Code::NotXmile,
            message: "the file has only macros, and no model to run".into(),
        });
    }
    let probe = |text: &String| {
        stockflow_model::probe(db, root, text)
            .map_err(|message| Error::Refused { code: Code::InvalidArgument, message })
    };
    let probes = variant.options.probes.iter().map(probe).collect::<Result<Vec<_>, _>>()?;
    let mut lowered = lower(&flat, &variant, &probes)?;
    if matches!(variant.options.purpose, Purpose::Outputs(_)) {
        lowered.draft.watches.clear();
    }
    db.unwind_if_revision_cancelled();
    let len = |id: VariableId| flat.checked(id).len;
    let values =
        lowered.variables.iter().map(|(id, reported)| (reported.clone(), len(*id), Phase::Run));
    let fixed =
        lowered.times.iter().chain(&lowered.orders).map(|cells| (cells.clone(), 1, Phase::Start));
    let probes = lowered.probes.iter().map(|cells| (cells.clone(), 1, Phase::Run));
    let roots: Vec<Root> = values.chain(probes).chain(fixed).collect();
    let ordered =
        Ordered::new(std::mem::take(&mut lowered.draft), &roots).map_err(|fault| match fault {
            Fault::TooLarge => Error::too_large(),
            Fault::Loop(ids) => {
                let names: Vec<String> =
                    ids.iter().chain(&ids[..1]).map(|&id| flat.assembly.label(id)).collect();
                Error::Refused {
                    code: Code::CircularDependency,
                    message: format!("these depend on one another: {}", names.join(" -> ")),
                }
            }
        })?;
    db.unwind_if_revision_cancelled();
    Ok(Arc::new(assemble(&flat, lowered, &ordered, &roots, &variant.options)))
}

fn assemble(
    flat: &Flat<'_>,
    lowered: Lowered,
    ordered: &Ordered,
    roots: &[Root],
    options: &Options,
) -> Program {
    let graph = Graph::new(ordered);
    let results: Vec<Cells> =
        roots.iter().map(|(cells, len, phase)| graph.translate(cells, *len, *phase)).collect();
    let (schedule, states, [start, step, trial, report, commit]) =
        Schedule::new(&graph, &results, flat.specs.method);
    let (values, fixed) = results.split_at(lowered.variables.len());
    let fixed: Vec<Slot> = fixed.iter().map(|cells| schedule.slot(cells.get(0))).collect();
    let (probes, fixed) = fixed.split_at(lowered.probes.len());
    let mut ranks = vec![0; flat.variables.len()];
    for (rank, &vertex) in (0..)
        .zip(&ordered.vertices)
        .filter(|(_, vertex)| crate::order::node_and_phase(**vertex).1 == Phase::Run)
    {
        let node = ordered.node(vertex);
        if let (crate::draft::Kind::Alias, Some(own)) =
            (&node.kind, ranks.get_mut(node.owner as usize))
        {
            *own = rank;
        }
    }
    let variable = |(&(id, ..), cells): (&(VariableId, Cells), &Cells)| Variable {
        id,
        name: [&flat.assembly.instance_of(id).prefix, &flat.assembly.signature(id).name]
            .map(Clone::clone),
        dimensions: flat.checked(id).dimensions.clone(),
        len: flat.checked(id).len,
        reported: schedule.slots(cells),
        is_constant: graph.stage(cells) == Stage::Start,
        rank: ranks[id as usize],
    };
    let placed = |constants: Vec<(VariableId, Vec<u32>, Cells)>, phase| {
        let place = |(id, elements, cells): (VariableId, Vec<u32>, Cells)| {
            let slots = schedule.slots(&graph.translate(&cells, elements.len() as u32, phase));
            (id, elements.into_iter().zip((0..).map(|at| slots.get(at))).collect())
        };
        constants.into_iter().map(place).collect()
    };
    let credits = |phase| {
        let credits = graph.credits.iter().filter(|credit| credit.phase == phase).map(|credit| {
            let [guess, actual, needed] =
                credit.cells.each_ref().map(|cells| schedule.slot(cells.get(0)));
            Credit { stock: credit.owner, guess, actual, needed }
        });
        credits.collect()
    };
    let watches = |constant: bool| {
        let all = ordered.draft.watches.iter().zip(&graph.watched);
        let wanted = all.filter(|(_, cells)| (graph.stage(cells) == Stage::Start) == constant);
        let watches = wanted.map(|(watch, cells)| {
            let len = if matches!(cells, Cells::Same(_)) { 1 } else { watch.len };
            let slots = (0..len).map(|at| schedule.slot(cells.get(at))).collect();
            Watch { owner: watch.owner, doubt: watch.doubt, slots }
        });
        watches.collect()
    };
    Program {
        initial_credits: credits(Phase::Start),
        credits: credits(Phase::Run),
        initial_watches: watches(true),
        watches: watches(false),
        slot_count: schedule.slot_count as usize,
        constants: schedule.constants(),
        tables: lowered.tables.into_iter().map(Lookup::new).collect(),
        designs: lowered.designs,
        start,
        step,
        trial,
        report,
        commit,
        states,
        method: flat.specs.method,
        times: [fixed[0], fixed[1], fixed[2]],
        save_interval: flat.specs.save_interval.map(|interval| interval.0),
        steps_per_row: options.steps_per_row,
        orders: fixed[3..].to_vec(),
        assumed_orders: lowered.assumed_orders,
        variables: lowered.variables.iter().zip(values).map(variable).collect(),
        parameters: placed(lowered.parameters, Phase::Start),
        dials: placed(lowered.dials, Phase::Run),
        probes: probes.to_vec(),
        environment: flat.environment.clone(),
        caveats: lowered.caveats,
    }
}
