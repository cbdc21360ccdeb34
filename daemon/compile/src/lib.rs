//! Turns a checked model into a program, and runs it.
//!
//! `lower` writes the equations as a draft graph, in any order. `order` breaks the draft's false
//! loops, and `graph` shares its common parts. `schedule` gives slots and batches, which
//! `machine` executes for one run or for several side by side.

mod causality;
mod cells;
mod compaction;
mod devices;
mod doubt;
mod draft;
mod entries;
mod fingerprint;
mod graph;
mod layout;
mod lean;
mod lower;
mod machine;
mod op;
mod options;
mod order;
mod program;
mod schedule;
mod simulation;
mod tiling;

pub use causality::{Causality, Link};
pub use machine::{Columns, Grid, Run, Scorer};
pub use options::{Options, Purpose};
pub use simulation::{Error, Input, Simulation};
