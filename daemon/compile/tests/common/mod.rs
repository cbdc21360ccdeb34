//! What the tests of programs share.

use std::sync::Arc;
use stockflow_runtime::{Error, Program, Selection, Simulation};

/// All that a run gives.
#[derive(Debug, PartialEq)]
pub struct Results {
    pub labels: Vec<String>,
    /// The time and then every value, row after row.
    pub bits: Vec<u64>,
    pub warnings: Vec<String>,
}

pub fn results(program: &Arc<Program>) -> Result<Results, Error> {
    let selections: Vec<Selection> = program.selections().collect();
    let mut labels = Vec::new();
    for Selection { variable, elements } in &selections {
        labels.extend(
            elements.iter().map(|&element| program.names.element_label(*variable, element)),
        );
    }
    let mut bits = Vec::new();
    let simulation = Simulation::new(program.clone()).with_seed(3).with_wall_clock(1e9);
    let (_, warnings) = simulation.run(&selections, |_, time, values| {
        bits.extend([time].iter().chain(values).map(|value| value.to_bits()));
        Ok::<(), Error>(())
    })?;
    Ok(Results { labels, bits, warnings })
}
