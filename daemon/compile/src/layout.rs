//! Orders nodes so that repeated structure lies side by side, and runs as SIMD as an array would.
//!
//! A model that repeats a sector or a module computes the same shape many times. Nodes with the same
//! shape below them and the same use above them get one colour, and each takes its rank from the
//! state that it feeds. Sorting by colour and rank then lines up each operand with its readers.
//! The order affects only speed.

use crate::cells::NodeId;
use crate::graph::{Graph, Node};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    colour: u64,
    rank: NodeId,
}

pub(crate) fn places(graph: &Graph<'_>) -> Vec<Place> {
    // The stages of one delay would otherwise look alike, and lie between each other.
    let mut shapes = vec![0; graph.nodes.len()];
    graph.states.iter().for_each(|state| shapes[state.node as usize] = state.nth.into());
    let mut counts: FxHashMap<u64, u32> = FxHashMap::default();
    for (id, node) in graph.nodes.iter().enumerate() {
        let shape = match node {
            Node::Compute(computation) => {
                let first = FxBuildHasher.hash_one((computation.op, computation.len));
                let below =
                    computation.arguments.iter().map(|cells| shapes[cells.get(0).node as usize]);
                below.fold(first, |shape, argument| FxBuildHasher.hash_one((shape, argument)))
            }
            leaf => FxBuildHasher.hash_one((leaf.stage(), leaf.len(), shapes[id])),
        };
        shapes[id] = shape;
        *counts.entry(shape).or_default() += 1;
    }
    // Of a node's readers, the one whose shape is commonest decides its place.
    let mut demands: Vec<(u32, Place)> =
        (0..graph.nodes.len() as u32).map(|rank| (0, Place { colour: 0, rank })).collect();
    for state in &graph.states {
        let input = state.input.get(0).node as usize;
        if matches!(graph.nodes[input], Node::Compute(_)) {
            demands[input] = (u32::MAX, Place { colour: 1, rank: state.node });
        }
    }
    for (id, node) in graph.nodes.iter().enumerate().rev() {
        let place = &mut demands[id].1;
        place.colour = FxBuildHasher.hash_one((place.colour, shapes[id]));
        let (place, Node::Compute(computation)) = (*place, node) else { continue };
        for (position, cells) in computation.arguments.iter().enumerate() {
            let demand = (
                counts[&shapes[id]],
                Place { colour: FxBuildHasher.hash_one((place.colour, position)), ..place },
            );
            let argument = &mut demands[cells.get(0).node as usize];
            *argument = demand.max(*argument);
        }
    }
    let place = |(node, (rank, (_, place))): (&Node, (u32, (u32, Place)))| match node {
        Node::State(..) => Place { rank, ..place },
        _ => place,
    };
    graph.nodes.iter().zip((0..).zip(demands)).map(place).collect()
}

impl Place {
    pub(crate) fn is_like(self, other: Place) -> bool {
        self.colour == other.colour
    }
}
