//! A first guess at where bodies go: as far apart on paper as they are in the graph.
//!
//! This is stress minimisation by stochastic gradient descent (Zheng, Pawar and Goodman, 2018).

use super::steps_from;
use crate::geometry::{Point, point};
use crate::scene::Scene;
use fastrand::Rng;

const STEP: f64 = 105.0;
const ROUNDS: usize = 24;

impl Scene {
    /// Moves lifted bodies, with no regard for overlaps.
    pub fn spread(&mut self, bodies: &[Vec<usize>], random: &mut Rng) {
        let mut neighbours = vec![Vec::new(); self.shapes.len()];
        let pipes = self
            .shapes
            .iter()
            .enumerate()
            .flat_map(|(at, shape)| shape.ends.into_iter().flatten().map(move |end| [at, end]));
        for [a, b] in self.links.iter().map(|link| [link.from, link.to]).chain(pipes) {
            neighbours[a].push(b);
            neighbours[b].push(a);
        }
        let members: Vec<(usize, usize)> = bodies
            .iter()
            .enumerate()
            .flat_map(|(nth, body)| body.iter().map(move |&at| (nth, at)))
            .collect();
        let mut pairs = Vec::new();
        for &(body, at) in &members {
            let steps = steps_from(at, &neighbours);
            for &(other_body, other) in members.iter().filter(|member| member.0 > body) {
                let steps = steps[other].unwrap_or(4) as f64;
                let groups = [at, other].map(|at| self.shapes[at].group);
                let steps = match groups {
                    [Some(a), Some(b)] if a == b => steps.min(1.0 + steps / 2.0),
                    [None, None] => steps,
                    _ => steps + 1.0,
                };
                pairs.push((
                    [body, other_body],
                    self.shapes[other].centre - self.shapes[at].centre,
                    steps,
                ));
            }
        }
        let mut shifts: Vec<Point> =
            bodies.iter().map(|_| point(random.f64(), random.f64()) * 400.0).collect();
        let mut rate = 30.0;
        random.shuffle(&mut pairs);
        for _ in 0..ROUNDS {
            let (early, late) = pairs.split_at(random.usize(..=pairs.len()));
            for &([a, b], offset, steps) in late.iter().chain(early) {
                let apart = offset + shifts[b] - shifts[a];
                let error = (1.0 - steps * STEP / apart.length().max(1.0))
                    * (rate / (steps * steps)).min(1.0);
                let share = bodies[b].len() as f64 / (bodies[a].len() + bodies[b].len()) as f64;
                shifts[a] = shifts[a] + apart * (error * share);
                shifts[b] = shifts[b] - apart * (error * (1.0 - share));
            }
            rate *= 0.76;
        }
        for (body, shift) in bodies.iter().zip(shifts) {
            self.carry(body, (self.shapes[body[0]].centre + shift).snapped());
        }
    }
}
