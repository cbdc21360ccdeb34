//! The line that a connector takes.

use super::{Course, Link, Shape};
use crate::geometry::{Point, half_turns, segments};

/// Between a connector's tips and its shapes.
const GAP: f64 = 2.0;

impl Link {
    /// How far to the left of the straight line it sets off.
    pub fn bend(&self, shapes: &[Shape]) -> f64 {
        let chord = shapes[self.to].centre - shapes[self.from].centre;
        match self.course {
            Course::Bend(bend) => bend,
            // Any more, and the circle would dwarf the diagram.
            Course::Angle(angle) => half_turns(angle - chord.angle()).clamp(-165.0, 165.0),
            Course::Open | Course::Through(_) => 0.0,
        }
    }

    /// The direction in which it sets off, from 0 to 360.
    pub fn angle(&self, shapes: &[Shape]) -> f64 {
        let chord = shapes[self.to].centre - shapes[self.from].centre;
        match self.course {
            Course::Angle(angle) => angle,
            _ => ((chord.angle() + self.bend(shapes)).rem_euclid(360.0) * 1e3).round() / 1e3,
        }
    }

    /// Fills `line` with its points from edge to edge, turning at most `step` degrees at each.
    pub fn trace(&self, shapes: &[Shape], step: f64, line: &mut Vec<Point>) {
        let from = &shapes[self.from];
        let to = &shapes[self.to];
        line.clear();
        line.push(from.centre);
        match &self.course {
            Course::Through(points) => {
                let is_free =
                    |corner: &&Point| [from, to].iter().all(|end| !is_within(end, **corner, 6.0));
                line.extend(points.iter().filter(is_free).chain([&to.centre]));
                *line = smoothed(line);
            }
            _ => arc(line, to.centre - from.centre, self.bend(shapes), step),
        }
        for end in [from, to] {
            clip(line, end);
            line.reverse();
        }
    }
}

fn arc(line: &mut Vec<Point>, chord: Point, bend: f64, step: f64) {
    if bend.abs() < 0.5 {
        return line.push(line[0] + chord);
    }
    let count = (2.0 * bend.abs() / step).ceil();
    let whole = Point::towards(bend);
    let part = Point::towards(-bend / count);
    let mut stride = chord.turned(whole).turned(part) * (part.y / whole.y).abs();
    for nth in 0..count as usize {
        line.push(line[nth] + stride);
        stride = stride.turned(part).turned(part);
    }
}

/// A Catmull-Rom spline.
fn smoothed(points: &[Point]) -> Vec<Point> {
    let mut line = points[..1].to_vec();
    for (nth, [start, end]) in segments(points).enumerate() {
        let leaving = (end - points[nth.saturating_sub(1)]) * 0.5;
        let arriving = (*points.get(nth + 2).unwrap_or(&end) - start) * 0.5;
        line.extend((1..=10).map(|tenth| f64::from(tenth) / 10.0).map(|t| {
            let slopes = (leaving * (1.0 - t) - arriving * t) * (t * (1.0 - t));
            start + (end - start) * (t * t * (3.0 - 2.0 * t)) + slopes
        }));
    }
    line
}

fn is_round(shape: &Shape) -> bool {
    shape.kind.is_round() && !shape.style.is_bare
}

fn is_within(shape: &Shape, place: Point, margin: f64) -> bool {
    match is_round(shape) {
        true => (place - shape.centre).length() < shape.size.x / 2.0 + margin,
        false => shape.body().grown(margin).holds(place),
    }
}

/// Cuts off the start of a line, up to where it leaves the shape.
fn clip(line: &mut Vec<Point>, shape: &Shape) {
    let Some(out @ 1..) = line.iter().position(|&corner| !is_within(shape, corner, GAP)) else {
        return;
    };
    let start = line[out - 1] - shape.centre;
    let along = line[out] - line[out - 1];
    let reach = |size: f64| size / 2.0 + GAP;
    let share = if is_round(shape) {
        let square = along.dot(along);
        let half = start.dot(along);
        let rest = start.dot(start) - reach(shape.size.x) * reach(shape.size.x);
        ((half * half - square * rest).sqrt() - half) / square
    } else {
        let exit = |size, start: f64, along: f64| (reach(size).copysign(along) - start) / along;
        exit(shape.size.x, start.x, along.x).min(exit(shape.size.y, start.y, along.y))
    };
    line[out - 1] = line[out - 1] + along * share;
    line.drain(..out - 1);
}
