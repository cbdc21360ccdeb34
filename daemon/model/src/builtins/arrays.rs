//! Builtins over arrays and slices.

use super::Lowering::{OverArrays, Primitive, Shared};
use super::Primitive as P;
use super::{Entry, entry, normal_cdf, solve};

#[rustfmt::skip]
pub(super) const ENTRIES: &[Entry] = &[
    entry("MAX(*values...)", "x -> x", Primitive(P::Max),
        "The largest of several values, or of the elements of one array."),
    entry("MIN(*values...)", "x -> x", Primitive(P::Min),
        "The smallest of several values, or of the elements of one array."),
    entry("SUM(*values...)", "x -> x", Primitive(P::Sum), "The total of an array, or of several values."),
    entry("MEAN(*values...)", "x -> x", Primitive(P::Mean), "The mean of an array, or of several values."),
    entry("PROD(*values...)", "-> _", OverArrays(|_, values| values.iter().product()),
        "The product of an array, or of several values."),
    entry("STDDEV(*values...)", "x -> x", OverArrays(|_, values| deviation(values)),
        "The standard deviation of a whole population: the divisor is its size."),
    entry("SIZE(%array)", "-> _", Primitive(P::Size), "The number of elements in an array, a slice or a dimension."),
    entry("RANK(*array, rank, *tiebreak = array)", "_, 1, _ -> 1", OverArrays(rank),
        "The position, from 1, of the element that is `rank`th from the smallest."),
    entry("PERCENTILE(*array, percent, minus = 0, *weights = NAN)", "x, _, _, _ -> x", OverArrays(percentile),
        "A percentile of the elements, less the percentile `minus` if that is above 0."),
    entry("INTERPOLATE(*array, position...)", "x, 1 -> x", Primitive(P::Interpolate),
        "Interpolates between elements. Give one position, from 0 to 1, for each dimension."),
    entry("ALLOCATE(supply, #dimension, *demand, *priority, spread, shape = 3)", "x, _, x, y, y, _ -> x",
        Shared(cutoff, allocate),
        "This element's share of `supply`. Higher priorities are served first, less strictly as `spread` \
         grows. Shapes 1, 2 and 3 spread each priority uniformly, triangularly and normally.")
        .unconfirmed("only shape 3 with a spread of 1, and equal priorities with none, match saved runs"),
];

fn deviation(values: &[f64]) -> f64 {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    (values.iter().map(|value| (value - mean) * (value - mean)).sum::<f64>() / count).sqrt()
}

fn rank(arguments: &[f64], arrays: &[f64]) -> f64 {
    let (values, tiebreak) = arrays.split_at(arrays.len() / 2);
    if !(1.0..values.len() as f64 + 1.0).contains(&arguments[0]) {
        return f64::NAN;
    }
    let mut order: Vec<usize> = (0..values.len()).collect();
    // Adding zero makes -0 and 0 a tie.
    let compare = |array: &[f64], a: usize, b: usize| (array[a] + 0.0).total_cmp(&(array[b] + 0.0));
    let (_, found, _) = order.select_nth_unstable_by(arguments[0] as usize - 1, |&a, &b| {
        compare(values, a, b).then(compare(tiebreak, a, b)).then(a.cmp(&b))
    });
    (*found + 1) as f64
}

fn percentile(arguments: &[f64], arrays: &[f64]) -> f64 {
    let (values, weights) = arrays.split_at(arrays.len() / 2);
    let mut sorted: Vec<(f64, f64)> = values.iter().copied().zip(weights.iter().copied()).collect();
    sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
    let at = |percent: f64| match weights[0].is_nan() {
        _ if percent.is_nan() => f64::NAN,
        true => {
            let position = percent.clamp(0.0, 100.0) * (sorted.len() - 1) as f64 / 100.0;
            0.5 * (sorted[position.floor() as usize].0 + sorted[position.ceil() as usize].0)
        }
        false => weighted_percentile(&sorted, percent),
    };
    at(arguments[0]) - if arguments[1] > 0.0 { at(arguments[1]) } else { 0.0 }
}

/// Each value stands at the middle of its weight, and the mean of two neighbours at their border.
fn weighted_percentile(sorted: &[(f64, f64)], percent: f64) -> f64 {
    let mut remaining = sorted.iter().map(|(_, weight)| weight).sum::<f64>() * percent / 100.0;
    for (index, &(value, weight)) in sorted.iter().enumerate() {
        if weight > 0.0 && remaining <= weight {
            let offset = remaining / weight - 0.5;
            let neighbour = if offset < 0.0 { index.saturating_sub(1) } else { index + 1 };
            return value + (sorted[neighbour.min(sorted.len() - 1)].0 - value) * offset.abs();
        }
        remaining -= weight;
    }
    sorted[sorted.len() - 1].0
}

/// The demand of all, each weighted by a function of its priority.
fn demanded(arrays: &[f64], weight: impl Fn(f64) -> f64) -> f64 {
    let (demands, priorities) = arrays.split_at(arrays.len() / 2);
    demands
        .iter()
        .zip(priorities)
        .map(|(demand, &priority)| demand.max(0.0) * weight(priority))
        .sum()
}

/// The share of its demand that an element gets, when its priority is `z` spreads above the cutoff.
fn served(shape: f64, z: f64) -> f64 {
    match shape {
        1.0 => (z + 0.5).clamp(0.0, 1.0),
        2.0 => 0.5 + (0.5 - 2.0 * (0.5 - z.abs()).max(0.0).powi(2)).copysign(z),
        3.0 => normal_cdf(z),
        _ => f64::NAN,
    }
}

/// The priority at which half of a demand is met.
fn cutoff(arguments: &[f64], arrays: &[f64]) -> f64 {
    let (&[supply, spread, shape], priorities) = (arguments, &arrays[arrays.len() / 2..]) else {
        return f64::NAN;
    };
    if supply <= 0.0 || spread <= 0.0 {
        return f64::INFINITY;
    } else if supply >= demanded(arrays, |_| 1.0) {
        return f64::NEG_INFINITY;
    }
    let low = priorities.iter().copied().fold(f64::INFINITY, f64::min) - 40.0 * spread;
    let high = priorities.iter().copied().fold(f64::NEG_INFINITY, f64::max) + 40.0 * spread;
    let excess =
        |cutoff| demanded(arrays, |priority| served(shape, (priority - cutoff) / spread)) - supply;
    if supply.is_nan() { f64::NAN } else { solve(low, high, excess) }
}

fn allocate(arguments: &[f64], arrays: &[f64]) -> f64 {
    let &[supply, position, spread, shape, cutoff] = arguments else { return f64::NAN };
    let (demands, priorities) = arrays.split_at(arrays.len() / 2);
    let claimant = (position as usize).wrapping_sub(1);
    let Some(&demand) = demands.get(claimant).filter(|&&demand| demand > 0.0) else { return 0.0 };
    if spread > 0.0 {
        return demand * served(shape, (priorities[claimant] - cutoff) / spread);
    }
    let left = supply - demanded(arrays, |priority| f64::from(priority > priorities[claimant]));
    demand
        * (left / demanded(arrays, |priority| f64::from(priority == priorities[claimant])))
            .clamp(0.0, 1.0)
}
