//! Functions of their arguments alone. They use libm, so that every platform gives the same bits.

use super::Lowering::{Formula, Function, Primitive};
use super::Primitive as P;
use super::{Entry, entry, normal_cdf, undefined};
use statrs::function::{erf, factorial};

#[rustfmt::skip]
pub(super) const ENTRIES: &[Entry] = &[
    entry("ABS(x)", "x -> x", Primitive(P::Abs), "The magnitude of `x`."),
    entry("INT(x)", "x -> x", Primitive(P::Floor), "The largest whole number that is not above `x`."),
    entry("ROUND(x)", "x -> x", Function(|a| a[0].round()),
        "The nearest whole number. Halves go away from zero."),
    entry("MOD(a, b)", "x, x -> x", Formula("a MOD b"),
        "The remainder of `a/b`, with the sign of `a`. Usually written `a MOD b`."),
    entry("MODULO(a, b)", "x, x -> x", Formula("a MOD b"), "`a MOD b`, as Vensim writes it.").unreserved(),
    entry("SAFEDIV(a, b, otherwise = 0)", "x, y, = -> x/y",
        Formula("IF b = 0 THEN otherwise ELSE a/b"), "`a/b`, or `otherwise` when `b` is 0."),
    entry("IF_THEN_ELSE(condition, yes, no)", "_, x, x -> x",
        Formula("IF condition THEN yes ELSE no"), "`IF`, written as a function."),
    entry("SQRT(x)", "x -> x^0.5", Primitive(P::Sqrt), "The square root."),
    entry("ROOTN(x, n)", "_, 1 -> _", Function(root),
        "The real `n`th root, with `n` rounded. NaN for an even root of a negative number."),
    entry("EXP(x)", "1 -> 1", Primitive(P::Exp), "e to the power `x`."),
    entry("LN(x)", "1/n -> 1", Primitive(P::Ln), "The natural logarithm."),
    entry("LOGN(x)", "1/n -> 1", Primitive(P::Ln), "`LN`, as older versions of Stella write it.").unreserved(),
    entry("LOG10(x)", "1/n -> 1", Function(|a| libm::log10(a[0])), "The logarithm to base 10."),
    entry("SIN(angle)", "1 -> 1", Function(|a| libm::sin(a[0])), "The sine of an angle in radians."),
    entry("COS(angle)", "1 -> 1", Function(|a| libm::cos(a[0])), "The cosine of an angle in radians."),
    entry("TAN(angle)", "1 -> 1", Function(|a| libm::tan(a[0])), "The tangent of an angle in radians."),
    entry("ARCSIN(x)", "1 -> _", Function(|a| libm::asin(a[0])), "The angle whose sine is `x`."),
    entry("ARCCOS(x)", "1 -> _", Function(|a| libm::acos(a[0])), "The angle whose cosine is `x`."),
    entry("ARCTAN(x)", "1 -> _", Function(|a| libm::atan(a[0])), "The angle whose tangent is `x`."),
    entry("PI", "-> 1", Formula("3.141592653589793"), "The ratio of a circle's circumference to its diameter."),
    entry("INF", "-> _", Formula("1/0"), "Infinity."),
    entry("NAN(~cause?...)", "-> _", Formula("0/0"),
        "Not a number. Causal loop diagrams list a variable's causes as arguments."),
    entry("ISNAN(x)", "_ -> 1", Formula("x <> x"), "1 if `x` is not a number, else 0."),
    entry("PERCENT(fraction)", "-> _", Formula("100*fraction"), "A fraction as a percentage."),
    entry("REWORK(percent)", "-> _", Formula("percent/(100 + percent)"),
        "The leak fraction that sends `percent` of finished work round again."),
    entry("CGROWTH(percent)", "_ -> 1/T", Formula("((1 + percent/100)^DT - 1)/DT"),
        "The growth fraction that compounds to `percent` in each unit of time, whatever DT is."),
    entry("MAXSOFT(a, floor, width)", "x, x, x -> x", Function(|a| soft_max(a[0], a[1], a[2])),
        "`a`, bending towards `floor` once it is within `width` of it."),
    entry("MINSOFT(a, ceiling, width)", "x, x, x -> x", Function(|a| -soft_max(-a[0], -a[1], a[2])),
        "`a`, bending towards `ceiling` once it is within `width` of it."),
    entry("EXPBOUND(from, to, x, bend, xstart, xfinish)", "y, y, x, _, x, x -> y", Function(exp_bound),
        "An exponential curve from `from` at `xstart` to `to` at `xfinish`. A `bend` of 0 is a line."),
    entry("LOGISTICBOUND(from, to, x, xmiddle, speed, xstart = NAN, xfinish = NAN)",
        "y, y, x, x, _, x, x -> y", Function(logistic_bound),
        "An S-shaped curve from `from` to `to`, which reaches them at `xstart` and `xfinish` if given.")
        .unconfirmed_with(6, "with `xstart` but no `xfinish`, only the lower half is adjusted"),
    entry("FACTORIAL(n)", "1 -> 1", Function(|a| whole(a[0]).map_or(f64::NAN, factorial::factorial)),
        "The product of 1 to `n`, with `n` rounded."),
    entry("COMBINATIONS(n, r)", "1, 1 -> 1", Function(|a| choices(a, false)),
        "The number of ways to choose `r` of `n` things."),
    entry("PERMUTATIONS(n, r)", "1, 1 -> 1", Function(|a| choices(a, true)),
        "The number of ways to choose `r` of `n` things in order."),
    entry("GAMMALN(x)", "1 -> 1", Function(|a| if a[0] > 0.0 { libm::lgamma(a[0]) } else { f64::NAN }),
        "The natural logarithm of the gamma function."),
    entry("INVNORM(p, mean = 0, sd = 1)", "1, x, x -> x", Function(normal_quantile),
        "The value below which a normal variable falls with probability `p`."),
    entry("NORMALCDF(left, right, mean = 0, sd = 1)", "x, x, x, x -> 1",
        Function(|a| normal_cdf((a[1] - a[2]) / a[3]) - normal_cdf((a[0] - a[2]) / a[3])),
        "The probability that a normal variable falls between `left` and `right`."),
    undefined("MLPANN(x...)", "A neural network."),
    undefined("LOOPSCORE(x...)", "The score of a feedback loop."),
    undefined("PATHSCORE(x...)", "The score of a causal path."),
];

fn root(arguments: &[f64]) -> f64 {
    let x = arguments[0];
    let n = arguments[1].round();
    if x < 0.0 && n % 2.0 == 0.0 {
        return f64::NAN;
    }
    let root = libm::pow(x.abs(), 1.0 / n);
    // 1/n is inexact, which must not spoil a whole root.
    let exact = libm::pow(root.round(), n) == x.abs();
    (if exact { root.round() } else { root }).copysign(x)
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

fn whole(x: f64) -> Option<u64> {
    (x.round() >= 0.0).then_some(x.round() as u64)
}

fn choices(arguments: &[f64], ordered: bool) -> f64 {
    let n = arguments[0].round();
    let r = arguments[1].round();
    if n.is_nan() || r.is_nan() || r > n {
        return if r > n { 0.0 } else { f64::NAN };
    }
    let mut product = 1.0_f64;
    let mut k = 1.0;
    while k <= if ordered { r } else { r.min(n - r) } && product.is_finite() {
        product = product * (n - k + 1.0) / if ordered { 1.0 } else { k };
        k += 1.0;
    }
    product.round()
}

fn normal_quantile(arguments: &[f64]) -> f64 {
    let &[p, mean, sd] = arguments else { return f64::NAN };
    if !(0.0..=1.0).contains(&p) {
        return f64::NAN;
    }
    mean - sd * std::f64::consts::SQRT_2 * erf::erfc_inv(2.0 * p)
}
