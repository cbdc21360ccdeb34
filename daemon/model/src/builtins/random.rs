//! Random builtins. A draw is a function of its stream and its step, so it needs no state.

use super::Lowering::{Formula, Primitive, Random};
use super::Primitive as P;
use super::{Entry, Lowering, entry, lookups};
use crate::Table;
use rand_distr::{Beta, Binomial, Distribution, Gamma, Poisson, StandardNormal, Triangular};
use std::convert::Infallible;

pub(super) const OTHER_STREAM: &str =
    "its draws repeat from run to run, but are not Stella's draws";

macro_rules! distribution {
    ($head:literal, $units:literal, $draw:expr, $doc:literal) => {
        drawn(
            concat!($head, ", seed = NAN, min = NAN, max = NAN, sample = 0)"),
            $units,
            Random($draw),
            $doc,
        )
    };
}

const fn drawn(
    signature: &'static str,
    units: &'static str,
    draw: Lowering,
    doc: &'static str,
) -> Entry {
    entry(signature, units, draw, doc).random().unconfirmed(OTHER_STREAM)
}

#[rustfmt::skip]
pub(super) const ENTRIES: &[Entry] = &[
    entry("RANDOM(low, high, seed = NAN)", "x, x, _ -> x", Primitive(P::ParkMiller),
        "A uniform draw in each step. With a seed, the draws are Stella's own.").random(),
    distribution!("UNIFORM(low, high", "x, x -> x", |s, _, a| a[0] + (a[1] - a[0]) * s.unit(),
        "A uniform draw."),
    distribution!("NORMAL(mean, sd", "x, x -> x", |s, _, a| a[0] + a[1] * s.normal(), "A normal draw."),
    distribution!("LOGNORMAL(mean, sd", "x, x -> x", log_normal,
        "A log-normal draw. `mean` and `sd` describe the result, not its logarithm."),
    distribution!("EXPRND(mean", "x -> x", |s, _, a| -a[0] * libm::log(s.unit()), "An exponential draw."),
    distribution!("LOGISTIC(mean, scale", "x, x -> x", |s, _, a| a[0] - a[1] * libm::log(1.0 / s.unit() - 1.0),
        "A logistic draw."),
    distribution!("TRIANGULAR(low, mode, high", "x, x, x -> x", |s, _, a| s.of(Triangular::new(a[0], a[2], a[1])),
        "A triangular draw."),
    distribution!("WEIBULL(shape, scale", "1, x -> x", |s, _, a| a[1] * libm::pow(-libm::log(s.unit()), 1.0 / a[0]),
        "A Weibull draw."),
    distribution!("PARETO(scale, shape", "x, 1 -> x", |s, _, a| a[0] * libm::pow(s.unit(), -1.0 / a[1]),
        "A Pareto draw that is never below `scale`."),
    distribution!("GAMMA(shape, scale = 1", "1, x -> x", |s, _, a| s.of(Gamma::new(a[0], a[1])), "A gamma draw."),
    distribution!("BETA(alpha, beta", "1, 1 -> 1", |s, _, a| s.of(Beta::new(a[0], a[1])), "A beta draw."),
    distribution!("BINOMIAL(trials, p", "x, _ -> x", binomial,
        "The successes in `trials`. A `p` outside 0 to 1 counts as 1."),
    distribution!("NEGBINOMIAL(successes, p", "-> _", negative_binomial,
        "The failures before that many successes."),
    distribution!("GEOMETRIC(p", "-> _", |s, _, a| 1.0 + (libm::log(s.unit()) / libm::log(a[0])).floor(),
        "The length of a streak that starts at 1 and goes on with probability `p`."),
    distribution!("POISSON(rate", "-> _", |s, dt, a| s.poisson(a[0] * dt),
        "The count of events in one step, at `rate` per unit of time."),
    distribution!("MONTECARLO(percent", "-> _", |s, dt, a| f64::from(s.unit() < a[0] * dt / 100.0),
        "1 with probability `percent*DT/100`, else 0."),
    drawn("NORMALPINK(mean, sd, time, seed = NAN, min = NAN, max = NAN, sample = 0)", "x, x, T -> x",
        Formula("weight := MIN(1, DT/time); last := PREVIOUS(noise, mean);
                 noise := HOLD(last + weight*(NORMAL(mean, sd*SQRT(2/weight - 1), seed, min, max, sample) - last));
                 noise"),
        "Normal noise that is correlated over `time`."),
];

/// What tells one call's draws from another's.
#[derive(Clone, Copy)]
pub struct Source {
    /// The seed of the whole run.
    pub run: f64,
    /// Differs for each call and array element.
    pub site: f64,
    pub step: f64,
    pub dt: f64,
}

/// SplitMix64, started at a hash of whose draw it is and when.
pub struct Stream(u64);

impl Stream {
    /// Calls with the same seed share their draws, as in Stella.
    fn new(source: Source, seed: f64, step: f64) -> Stream {
        let owner = if seed.is_nan() { [source.run, source.site] } else { [seed, -1.0] };
        let mut stream = Stream(0);
        for part in [owner[0], owner[1], step] {
            stream = Stream(Stream(stream.0 ^ part.to_bits()).next());
        }
        stream
    }

    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    /// Strictly between 0 and 1.
    fn unit(&mut self) -> f64 {
        ((self.next() >> 12) as f64 + 0.5) / (1u64 << 52) as f64
    }

    fn normal(&mut self) -> f64 {
        StandardNormal.sample(self)
    }

    fn poisson(&mut self, mean: f64) -> f64 {
        if mean <= 0.0 { 0.0 } else { self.of(Poisson::new(mean)) }
    }

    /// NaN if the parameters describe no distribution.
    fn of<E>(&mut self, distribution: Result<impl Distribution<f64>, E>) -> f64 {
        distribution.map_or(f64::NAN, |distribution| distribution.sample(self))
    }
}

impl rand_core::TryRng for Stream {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok((self.next() >> 32) as u32)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(self.next())
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        bytes.fill_with(|| self.next() as u8);
        Ok(())
    }
}

/// Draws until the value is in bounds. `options` is `seed, min, max, sample`.
pub fn bounded(source: Source, options: &[f64], draw: impl Fn(&mut Stream) -> f64) -> f64 {
    let &[seed, min, max, sample] = options else { return f64::NAN };
    if min > max {
        return f64::NAN;
    }
    let held = (sample / source.dt + 1e-6).floor().max(1.0);
    let mut stream = Stream::new(source, seed, (source.step / held).floor());
    let mut is_any_below = false;
    let mut is_any_above = false;
    let mut are_whole = true;
    for _ in 0..1000 {
        let value = draw(&mut stream);
        if !(value < min || value > max) {
            return value;
        }
        is_any_below |= value < min;
        is_any_above |= value > max;
        are_whole &= value.fract() == 0.0;
    }
    // Far out in a tail, the draws that fit crowd at the near bound. In a narrow window they are level.
    let (low, high) = if are_whole { (min.ceil(), max.floor()) } else { (min, max) };
    match (is_any_below, is_any_above) {
        (true, false) => low,
        (false, true) => high,
        _ if are_whole => (low + (high - low + 1.0) * stream.unit()).floor(),
        _ => low + (high - low) * stream.unit(),
    }
}

pub fn from_table(source: Source, table: &Table, options: &[f64]) -> f64 {
    bounded(source, options, |stream| lookups::quantile(table, stream.unit()))
}

/// `RANDOM`. With a seed, Stella uses Park and Miller's generator and discards its first draw.
pub fn park_miller(source: Source, low: f64, high: f64, seed: f64) -> f64 {
    const MODULUS: u64 = 2_147_483_647;
    let mut state = seed as u64 % MODULUS;
    if state == 0 {
        return low + (high - low) * Stream::new(source, seed, source.step).unit();
    }
    let mut factor = 16_807;
    let mut draws = source.step as u64 + 2;
    while draws > 0 {
        if draws % 2 == 1 {
            state = state * factor % MODULUS;
        }
        (factor, draws) = (factor * factor % MODULUS, draws / 2);
    }
    low + (high - low) * (state as f64 / MODULUS as f64)
}

fn log_normal(stream: &mut Stream, _: f64, arguments: &[f64]) -> f64 {
    let variance = libm::log1p((arguments[1] / arguments[0]).powi(2));
    arguments[0] * libm::exp(variance.sqrt() * stream.normal() - variance / 2.0)
}

fn binomial(stream: &mut Stream, _: f64, arguments: &[f64]) -> f64 {
    let p = if (0.0..=1.0).contains(&arguments[1]) { arguments[1] } else { 1.0 };
    let trials = arguments[0].round().min(1e15) as u64;
    Binomial::new(trials, p).map_or(f64::NAN, |binomial| binomial.sample(stream) as f64)
}

fn negative_binomial(stream: &mut Stream, _: f64, arguments: &[f64]) -> f64 {
    let odds = (1.0 - arguments[1]) / arguments[1];
    let mean = odds * stream.of(Gamma::new(arguments[0], 1.0));
    stream.poisson(mean)
}
