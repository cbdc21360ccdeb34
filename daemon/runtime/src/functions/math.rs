//! Functions of their arguments alone.

use crate::numeric::normal_cdf;
use serde::{Deserialize, Serialize};
use statrs::function::{erf, factorial};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum MathFunction {
    Round,
    Root,
    Log10,
    Sin,
    Cos,
    Tan,
    ArcSin,
    ArcCos,
    ArcTan,
    SoftMax,
    SoftMin,
    ExpBound,
    LogisticBound,
    Factorial,
    Combinations,
    Permutations,
    LnGamma,
    NormalQuantile,
    NormalBetween,
}

impl MathFunction {
    pub fn apply(self, arguments: &[f64]) -> f64 {
        match (self, arguments) {
            (Self::Round, &[x]) => x.round(),
            (Self::Root, &[x, n]) => root(x, n.round()),
            (Self::Log10, &[x]) => libm::log10(x),
            (Self::Sin, &[angle]) => libm::sin(angle),
            (Self::Cos, &[angle]) => libm::cos(angle),
            (Self::Tan, &[angle]) => libm::tan(angle),
            (Self::ArcSin, &[x]) => libm::asin(x),
            (Self::ArcCos, &[x]) => libm::acos(x),
            (Self::ArcTan, &[x]) => libm::atan(x),
            (Self::SoftMax, &[x, floor, width]) => soft_max(x, floor, width),
            (Self::SoftMin, &[x, ceiling, width]) => -soft_max(-x, -ceiling, width),
            (Self::ExpBound, _) => exp_bound(arguments),
            (Self::LogisticBound, _) => logistic_bound(arguments),
            (Self::Factorial, &[n]) if n.round() >= 0.0 => factorial::factorial(n.round() as u64),
            (Self::Combinations, &[n, r]) => choices(n.round(), r.round(), false),
            (Self::Permutations, &[n, r]) => choices(n.round(), r.round(), true),
            (Self::LnGamma, &[x]) if x > 0.0 => libm::lgamma(x),
            (Self::NormalQuantile, &[p, mean, sd]) if (0.0..=1.0).contains(&p) => {
                mean - sd * std::f64::consts::SQRT_2 * erf::erfc_inv(2.0 * p)
            }
            (Self::NormalBetween, &[left, right, mean, sd]) => {
                normal_cdf((right - mean) / sd) - normal_cdf((left - mean) / sd)
            }
            _ => f64::NAN,
        }
    }
}

fn root(x: f64, n: f64) -> f64 {
    if x < 0.0 && n % 2.0 == 0.0 {
        return f64::NAN;
    }
    let root = libm::pow(x.abs(), 1.0 / n);
    // 1/n is inexact, which must not spoil a whole root.
    let is_whole = libm::pow(root.round(), n) == x.abs();
    (if is_whole { root.round() } else { root }).copysign(x)
}

fn soft_max(value: f64, floor: f64, width: f64) -> f64 {
    if value >= floor + width {
        value
    } else if width == 0.0 {
        floor
    } else {
        floor + 2.0 * width / (1.0 + libm::exp(2.0 - 2.0 * (value - floor) / width))
    }
}

fn exp_bound(arguments: &[f64]) -> f64 {
    let &[from, to, x, bend, start, finish] = arguments else { return f64::NAN };
    let along = ((x - start) / (finish - start)).clamp(0.0, 1.0);
    let share = if bend == 0.0 { along } else { libm::expm1(bend * along) / libm::expm1(bend) };
    from + (to - from) * share
}

fn logistic_bound(arguments: &[f64]) -> f64 {
    let &[from, to, x, middle, speed, start, finish] = arguments else { return f64::NAN };
    let curve = |x: f64| from + (to - from) / (1.0 + libm::exp(-speed * (x - middle)));
    if x <= start {
        from
    } else if x >= finish {
        to
    } else if x <= middle && start.is_finite() {
        curve(x) - (curve(start) - from) * (middle - x) / (middle - start)
    } else if x > middle && finish.is_finite() {
        curve(x) + (to - curve(finish)) * (x - middle) / (finish - middle)
    } else {
        curve(x)
    }
}

fn choices(n: f64, r: f64, is_ordered: bool) -> f64 {
    if n.is_nan() || r.is_nan() {
        return f64::NAN;
    } else if r > n {
        return 0.0;
    }
    let factors = if is_ordered { r } else { r.min(n - r) };
    let mut product = 1.0_f64;
    let mut k = 1.0;
    while k <= factors && product.is_finite() {
        product = product * (n - k + 1.0) / if is_ordered { 1.0 } else { k };
        k += 1.0;
    }
    product.round()
}
