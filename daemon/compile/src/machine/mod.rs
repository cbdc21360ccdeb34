//! Runs a program, for one set of parameters or for `L` sets side by side.

mod costly;
mod doubts;
mod integrate;
mod kernels;
mod lookup;
mod math;
mod memory;
mod scorer;
mod settle;

pub(crate) use lookup::Lookup;
pub use scorer::Scorer;

use crate::devices::Devices;
use crate::doubt::Doubt;
use crate::draft::Clock;
use crate::program::{Code, Program, Slot};
use crate::simulation::{Error, Simulation, stage_count};
use integrate::Integrator;
use memory::Memory;
use std::sync::Arc;
use stockflow_model::specs::{self, Method};
use stockflow_model::{Code as Fault, Selection, VariableId};
use stockflow_syntax::limits;

/// The times of a run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    pub start: f64,
    pub stop: f64,
    pub dt: f64,
    pub method: Method,
    pub steps: usize,
    /// Every so many steps has a row of results, and so has the last.
    pub steps_per_row: usize,
}

impl Grid {
    fn new(program: &Program, [start, stop, dt]: [f64; 3]) -> Result<Grid, Error> {
        if let Some((code, _, message)) = specs::fault(start, stop, dt) {
            return Err(Error::Refused { code, message });
        }
        let saved = program.save_interval.map(|interval| (interval / dt).round() as usize);
        let steps_per_row = program.steps_per_row.or(saved).unwrap_or(1).max(1);
        Ok(Grid {
            start,
            stop,
            dt,
            method: program.method,
            steps: ((stop - start) / dt + 1e-6) as usize,
            steps_per_row,
        })
    }

    pub fn rows(&self) -> usize {
        self.steps.div_ceil(self.steps_per_row) + 1
    }

    /// The time of a row of results.
    pub fn row_time(&self, row: usize) -> f64 {
        self.time(row.saturating_mul(self.steps_per_row).min(self.steps) as f64)
    }

    /// Where DT is 1/n it divides by n, so that the third step of 0.1 is 0.3.
    #[inline(always)]
    fn time(&self, steps: f64) -> f64 {
        let per_unit = (1.0 / self.dt).round();
        self.start + if 1.0 / per_unit == self.dt { steps / per_unit } else { steps * self.dt }
    }
}

/// A run in progress. Its numbers do not depend on `L`, nor on what the other lanes hold.
#[derive(Clone)]
pub struct Run<const L: usize> {
    program: Arc<Program>,
    memory: Memory<L>,
    integrator: Integrator,
    instructions: pulp::Arch,
    grid: Grid,
    /// The step and trial code for the recorded series alone, where that is quicker.
    lean: Option<[Code; 2]>,
    /// The step of the current row, if there is one yet.
    step: Option<usize>,
}

/// The slots of the series that a caller wants.
pub struct Columns(Vec<Slot>);

impl<const L: usize> Run<L> {
    /// Computes the initial values. The simulations must differ only in their constants and seeds.
    pub fn new(lanes: [&Simulation; L]) -> Result<Run<L>, Error> {
        let program = lanes[0].program.clone();
        let mut memory = Memory::<L>::new(program.slot_count);
        let slots = memory.slots_mut();
        program.constants.iter().for_each(|&(slot, value)| slots[slot as usize] = [value; L]);
        for (lane, simulation) in lanes.iter().enumerate() {
            slots[Clock::Seed as usize][lane] = simulation.seed.into();
            if Arc::ptr_eq(&simulation.program, &program) {
                simulation
                    .overrides
                    .iter()
                    .for_each(|&(slot, value)| slots[slot as usize][lane] = value);
            }
        }
        let instructions = pulp::Arch::new();
        settle::settle(&program.initial_credits, &mut memory, 0.0, &mut |memory| {
            memory.devices = Devices::default();
            instructions.dispatch(Execute { program: &program, code: &program.start, memory });
        });
        let times = program.times.map(|slot| memory.slots()[slot as usize]);
        let grid = Grid::new(&program, times.map(|lanes| lanes[0]))?;
        if lanes.iter().any(|lane| !Arc::ptr_eq(&lane.program, &program))
            || times.iter().any(|lanes| *lanes != [lanes[0]; L])
        {
            let message = "runs side by side need the same times and the same structure".into();
            return Err(Error::Refused { code: Fault::UnsupportedFeature, message });
        }
        // The start time is known only now.
        memory.doubts.raised.iter_mut().for_each(|(.., time)| *time = grid.start);
        memory.look(&program.initial_watches, grid.start);
        Ok(Run {
            program,
            memory,
            integrator: Integrator::default(),
            instructions,
            grid,
            lean: None,
            step: None,
        })
    }

    pub fn grid(&self) -> Grid {
        self.grid
    }

    /// Chooses the series to read. Other variables' values are kept only in the first and last steps.
    ///
    /// The selections must come from the revision of the model that the simulation was made from.
    pub fn record(&mut self, selections: &[Selection]) -> Columns {
        let columns = self.columns(selections);
        self.lean = crate::lean::lean(&self.program, &columns.0, L, self.grid.steps);
        columns
    }

    /// The same, but every variable stays readable.
    pub fn columns(&self, selections: &[Selection]) -> Columns {
        let variables = selections
            .iter()
            .filter_map(|selection| Some((self.program.variable(selection.variable)?, selection)));
        let slots = variables.flat_map(|(variable, selection)| {
            selection.elements.iter().map(|&element| variable.reported.get(element))
        });
        Columns(slots.collect())
    }

    /// The probes that the simulation was compiled with.
    pub fn probes(&self) -> Columns {
        Columns(self.program.probes.clone())
    }

    /// False if [`Simulation::set`] has changed the order of a delay, which takes a new compilation.
    pub fn keeps_shape(&self) -> bool {
        let mut orders = self.program.orders.iter().zip(&self.program.assumed_orders);
        orders.all(|(&slot, &assumed)| self.slot(slot).map(stage_count) == [Some(assumed); L])
    }

    /// The step of the current row, if there is one yet.
    pub fn step(&self) -> Option<usize> {
        self.step
    }

    /// Changes constants from the current step on, in a run compiled for steering.
    ///
    /// Changes nothing, and returns false, unless all the elements are constants.
    pub fn steer(&mut self, selection: &Selection, value: f64) -> bool {
        let dial = |&element| self.program.dial(selection.variable, element);
        let Some(slots) = selection.elements.iter().map(dial).collect::<Option<Vec<Slot>>>() else {
            return false;
        };
        slots.iter().for_each(|&slot| self.memory.slots_mut()[slot as usize] = [value; L]);
        let (program, time) = (&*self.program, self.grid.time(self.step.unwrap_or(0) as f64));
        let execute = |code: &Code, memory: &mut Memory<L>| {
            self.instructions.dispatch(Execute { program, code, memory });
        };
        settle::settle(&program.credits, &mut self.memory, time, &mut |memory| {
            execute(&program.step, memory)
        });
        execute(&program.report, &mut self.memory);
        true
    }

    /// Moves on to the next row of results and gives its time, or `None` after the last.
    pub fn next_row(&mut self) -> Result<Option<f64>, Error> {
        self.next(self.grid.steps_per_row)
    }

    /// The current row.
    pub fn values<'a>(&'a self, columns: &'a Columns) -> impl Iterator<Item = [f64; L]> + 'a {
        let slots = self.memory.slots();
        columns.0.iter().map(move |&slot| slots[slot as usize])
    }

    /// Moves on by some steps, but not past the last. The first call gives the initial values.
    pub fn next(&mut self, steps: usize) -> Result<Option<f64>, Error> {
        let target = match self.step {
            Some(step) if step == self.grid.steps => return Ok(None),
            Some(step) => step.saturating_add(steps).min(self.grid.steps),
            None => 0,
        };
        self.instructions.dispatch(Advance { run: self, target });
        match self.memory.devices.size > limits::RUN_VALUES {
            true => Err(Error::too_large()),
            false => Ok(Some(self.grid.time(target as f64))),
        }
    }

    pub(crate) fn slot(&self, slot: Slot) -> [f64; L] {
        self.memory.slots()[slot as usize]
    }

    /// In any of the lanes.
    pub fn met_non_finite_rate(&self) -> bool {
        self.integrator.met_non_finite || self.memory.met_nan_flow.get()
    }

    pub(crate) fn doubts(&self) -> &[(VariableId, Doubt, f64)] {
        &self.memory.doubts.raised
    }

    pub(crate) fn rounded_transit(&self) -> bool {
        self.memory.devices.rounded_transit
    }
}

struct Execute<'a, const L: usize> {
    program: &'a Program,
    code: &'a Code,
    memory: &'a mut Memory<L>,
}

/// The kernels are compiled into this once for each instruction set.
impl<const L: usize> pulp::WithSimd for Execute<'_, L> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) {
        kernels::execute(self.program, self.code, self.memory);
    }
}

struct Advance<'a, const L: usize> {
    run: &'a mut Run<L>,
    target: usize,
}

impl<const L: usize> pulp::WithSimd for Advance<'_, L> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) {
        let Run { program, memory, integrator, instructions, grid, lean, step } = self.run;
        let (program, states) = (&**program, &program.states);
        let [lean_step, trial] =
            lean.as_ref().map_or([&program.step, &program.trial], <[Code; 2]>::each_ref);
        let execute = |code: &Code, memory: &mut Memory<L>| {
            if !code.batches().is_empty() {
                instructions.dispatch(Execute { program, code, memory });
            }
        };
        let compute_rates = |code: &Code, memory: &mut Memory<L>, time: f64| {
            if program.credits.is_empty() {
                execute(code, memory);
            } else {
                settle::settle(&program.credits, memory, time, &mut |memory| execute(code, memory));
            }
        };
        while *step != Some(self.target) && memory.devices.size <= limits::RUN_VALUES {
            if let Some(current) = *step {
                for (nth, &(ahead, _)) in integrate::trials(grid.method).iter().enumerate() {
                    if nth > 0 {
                        memory.slots_mut()[Clock::Time as usize] =
                            [grid.time(current as f64 + ahead); L];
                        compute_rates(trial, memory, grid.time(current as f64));
                    }
                    integrator.absorb(memory, states, grid.method, nth, grid.dt);
                }
                execute(&program.commit, memory);
                memory.slots_mut().copy_within(
                    states.next..states.next + states.discrete.len(),
                    states.discrete.start,
                );
            }
            let next = step.map_or(0, |current| current + 1);
            let (slots, time) = (memory.slots_mut(), [grid.time(next as f64); L]);
            (slots[Clock::Time as usize], slots[Clock::StepTime as usize]) = (time, time);
            slots[Clock::StepNumber as usize] = [next as f64; L];
            let code = if next == 0 || next == grid.steps { &program.step } else { lean_step };
            compute_rates(code, memory, time[0]);
            memory.look(&program.watches, time[0]);
            *step = Some(next);
        }
        execute(&program.report, memory);
    }
}
