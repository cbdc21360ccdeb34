//! Finds loops: all of them if they are few, and otherwise the strongest.

use super::scores::{Scores, Signs};
use crate::ensemble::report;
use crate::error::Result;
use crate::{Host, sampled_rows};
use rustc_hash::FxHashSet;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use stockflow_model::graph::Graph;
use stockflow_runtime::Causality;

/// The loops that a search keeps, and the links that it may follow.
const MOST_LOOPS: usize = 5000;
const WORK: usize = 20_000_000;
/// The times in a run at which the strongest loops are looked for.
const SEARCHES: usize = 12;

/// Its links in order, from that which leaves its lowest node.
pub(super) type Cycle = Vec<u32>;

/// The links that have any effect in the run, and that still lie on a loop without the rest.
pub(super) struct Network<'a> {
    causality: &'a Causality,
    leaving: Vec<Vec<u32>>,
    /// For each node, a number that it shares with those that it both affects and is affected by.
    pub partitions: Vec<u32>,
}

impl<'a> Network<'a> {
    pub(super) fn new(causality: &'a Causality, scores: &Scores) -> Network<'a> {
        let count = causality.nodes.len();
        let links = &causality.links;
        let mut leaving = vec![Vec::new(); count];
        let mut graph = Graph::default();
        let mut partitions = vec![0; count];
        for (link, index) in links.iter().zip(0u32..) {
            if scores.signs[index as usize] != Signs::default() {
                leaving[link.from as usize].push(index);
            }
        }
        for node_links in &leaving {
            node_links.iter().for_each(|&link| graph.push_edge(links[link as usize].to));
            graph.finish_node();
        }
        graph.components(0..graph.len(), |members, _| {
            members.iter().for_each(|&member| partitions[member as usize] = members[0])
        });
        for (node_links, partition) in leaving.iter_mut().zip(&partitions) {
            node_links.retain(|&link| partitions[links[link as usize].to as usize] == *partition);
        }
        Network { causality, leaving, partitions }
    }

    fn ends(&self, link: u32) -> (usize, usize) {
        let link = &self.causality.links[link as usize];
        (link.from as usize, link.to as usize)
    }

    /// Johnson's algorithm. `None` if there are too many loops, or finding them takes too long.
    pub(super) fn all(&self) -> Option<Vec<Cycle>> {
        let count = self.leaving.len();
        let mut cycles = Vec::new();
        let mut work = 0;
        // A node is blocked while it has the number of the current start.
        let mut blocked = vec![usize::MAX; count];
        let mut waiting = vec![Vec::new(); count];
        for start in 0..count {
            // Each node on the path, its next link, and whether a loop has gone through it.
            let mut path = vec![(start, 0, false)];
            let mut links = Vec::new();
            while let Some((node, next, is_on_loop)) = path.last_mut() {
                work += 1;
                if work > WORK || cycles.len() > MOST_LOOPS {
                    return None;
                } else if let Some(&link) = self.leaving[*node].get(*next) {
                    let (_, to) = self.ends(link);
                    *next += 1;
                    if to == start {
                        *is_on_loop = true;
                        work += links.len();
                        cycles.push([&links[..], &[link]].concat());
                    } else if to > start && blocked[to] != start {
                        blocked[to] = start;
                        waiting[to].clear();
                        links.push(link);
                        path.push((to, 0, false));
                    }
                    continue;
                }
                let node = *node;
                let is_on_loop = *is_on_loop;
                let mut freed = Vec::from_iter(is_on_loop.then_some(node));
                while let Some(unblocked) = freed.pop() {
                    if std::mem::replace(&mut blocked[unblocked], usize::MAX) == start {
                        freed.append(&mut waiting[unblocked]);
                    }
                }
                if !is_on_loop {
                    for &link in &self.leaving[node] {
                        let waiting = &mut waiting[self.ends(link).1];
                        work += waiting.len();
                        if !waiting.contains(&node) {
                            waiting.push(node);
                        }
                    }
                }
                path.pop();
                links.pop();
                if let Some((.., parent_is_on_loop)) = path.last_mut() {
                    *parent_is_on_loop |= is_on_loop;
                }
            }
        }
        Some(cycles)
    }

    /// At several times, for each link into a state, the loop through it that follows the strongest links.
    pub(super) fn strongest(&self, scores: &Scores, host: &dyn Host) -> Result<Vec<Cycle>> {
        let is_state =
            |&node: &usize| self.causality.nodes[node].is_none() && !self.leaving[node].is_empty();
        let states: Vec<usize> = (0..self.leaving.len()).filter(is_state).collect();
        let mut cycles = Vec::new();
        let mut seen = FxHashSet::default();
        let mut work = 0;
        let mut times: Vec<usize> = sampled_rows(scores.times.len(), SEARCHES).collect();
        // If the work runs out, the middle of the run has been searched, and not only its start.
        let half = times.len() / 2;
        times.rotate_left(half);
        for (index, time) in times.into_iter().enumerate() {
            let costs = self.costs(scores, time);
            for &state in &states {
                report(host, SEARCHES + index, 2 * SEARCHES)?;
                for mut cycle in self.cheapest(state, &costs, &mut work) {
                    let lowest = (0..cycle.len()).min_by_key(|&at| self.ends(cycle[at]).0);
                    cycle.rotate_left(lowest.unwrap_or(0));
                    if seen.insert(cycle.clone()) {
                        cycles.push(cycle);
                    }
                }
                if work > WORK || cycles.len() >= 4 * MOST_LOOPS {
                    return Ok(cycles);
                }
            }
        }
        Ok(cycles)
    }

    /// How far each link falls short of the strongest into the same node, as a logarithm.
    fn costs(&self, scores: &Scores, time: usize) -> Vec<f64> {
        let strength = |link: u32| scores.links[link as usize][time].abs().max(1e-12).ln();
        let links = 0..scores.links.len() as u32;
        let mut strongest = vec![f64::MIN; self.leaving.len()];
        for link in links.clone() {
            let into_node = &mut strongest[self.ends(link).1];
            *into_node = into_node.max(strength(link));
        }
        links.map(|link| strongest[self.ends(link).1] - strength(link)).collect()
    }

    /// Dijkstra's algorithm. Costs are not negative, so their bits are in their order.
    fn cheapest(&self, start: usize, costs: &[f64], work: &mut usize) -> Vec<Cycle> {
        let mut came_by = rustc_hash::FxHashMap::default();
        let mut open = BinaryHeap::new();
        let mut cycles = Vec::new();
        open.extend(
            self.leaving[start].iter().map(|&link| Reverse((costs[link as usize].to_bits(), link))),
        );
        while let Some(Reverse((cost, link))) = open.pop() {
            let (_, node) = self.ends(link);
            *work += 1;
            if node == start {
                let back = |&link: &u32| came_by.get(&self.ends(link).0).copied();
                let mut cycle: Cycle = std::iter::successors(Some(link), back).collect();
                cycle.reverse();
                *work += cycle.len();
                cycles.push(cycle);
            } else if let std::collections::hash_map::Entry::Vacant(entry) = came_by.entry(node) {
                entry.insert(link);
                let further = |&next: &u32| {
                    Reverse(((f64::from_bits(cost) + costs[next as usize]).to_bits(), next))
                };
                open.extend(self.leaving[node].iter().map(further));
            }
        }
        cycles
    }
}
