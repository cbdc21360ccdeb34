//! Orders nodes so that repeated structure lies side by side, and runs as SIMD as an array would.
//!
//! A model that repeats a sector or a module computes the same shape many times. Nodes with the same
//! shape below them and the same use above them get one colour, and each takes its rank from the
//! state that it feeds. Sorting by colour and rank then lines up each operand with its readers.
//! The order affects only speed.

use crate::cells::NodeId;
use crate::dag::{Dag, Origin};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub colour: u64,
    rank: NodeId,
}

/// A place that a reader asks for one of its arguments. The reader whose shape is commonest wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Request {
    weight: u32,
    place: Place,
}

/// A hash of all that is below each node.
fn shapes(dag: &Dag<'_>) -> Vec<u64> {
    // The stages of one delay would otherwise look alike, and lie between each other.
    let mut shapes = vec![0; dag.nodes.len()];
    for state in &dag.states {
        shapes[state.node as usize] = state.place_in_call.into();
    }
    for (id, node) in dag.nodes.iter().enumerate() {
        shapes[id] = match node.computation() {
            Some(computation) => {
                let mut shape = FxBuildHasher.hash_one((computation.op, node.len));
                for cells in &computation.arguments {
                    shape = FxBuildHasher.hash_one((shape, shapes[cells.first_node() as usize]));
                }
                shape
            }
            None => FxBuildHasher.hash_one((node.stage, node.len, shapes[id])),
        };
    }
    shapes
}

pub(crate) fn places(dag: &Dag<'_>) -> Vec<Place> {
    let shapes = shapes(dag);
    let mut shape_counts: FxHashMap<u64, u32> = FxHashMap::default();
    for &shape in &shapes {
        *shape_counts.entry(shape).or_default() += 1;
    }
    let unread = |rank| Request { weight: 0, place: Place { colour: 0, rank } };
    let mut requests: Vec<Request> = (0..dag.nodes.len() as NodeId).map(unread).collect();
    for state in &dag.states {
        let input = state.input.first_node() as usize;
        if dag.nodes[input].computation().is_some() {
            let place = Place { colour: 1, rank: state.node };
            requests[input] = Request { weight: u32::MAX, place };
        }
    }
    let mut places = vec![Place::default(); dag.nodes.len()];
    for (id, node) in dag.nodes.iter().enumerate().rev() {
        let requested = requests[id].place;
        let colour = FxBuildHasher.hash_one((requested.colour, shapes[id]));
        let rank = if matches!(node.origin, Origin::State) { id as NodeId } else { requested.rank };
        places[id] = Place { colour, rank };
        let Some(computation) = node.computation() else { continue };
        let weight = shape_counts[&shapes[id]];
        for (position, cells) in computation.arguments.iter().enumerate() {
            let place = Place { colour: FxBuildHasher.hash_one((colour, position)), rank };
            let request = &mut requests[cells.first_node() as usize];
            *request = Request { weight, place }.max(*request);
        }
    }
    places
}
