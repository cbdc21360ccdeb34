//! Tells whether two processes are running the same model.

use crate::Simulation;
use std::hash::{DefaultHasher, Hash, Hasher};

impl Simulation {
    /// It follows the equations, the imported data and the overrides, and not the diagram.
    ///
    /// Only builds of one version can be expected to agree on it.
    pub fn fingerprint(&self) -> u64 {
        let (program, mut hasher) = (&self.program, DefaultHasher::new());
        for code in [&program.start, &program.step, &program.report, &program.commit] {
            code.batches().hash(&mut hasher);
        }
        for (slot, value) in program.constants.iter().chain(&self.overrides) {
            (slot, value.to_bits()).hash(&mut hasher);
        }
        for variable in &program.variables {
            (0..variable.len).for_each(|at| variable.reported.get(at).hash(&mut hasher));
        }
        let specs =
            (program.method.as_str(), program.times, program.save_interval.map(f64::to_bits));
        let designs = format!("{:?}", program.designs);
        let tables: Vec<_> = program.tables.iter().map(|lookup| &lookup.table).collect();
        (tables, designs, specs, program.states.first_non_negative).hash(&mut hasher);
        hasher.finish()
    }
}
