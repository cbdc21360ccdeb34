//! The distributions that parameters are drawn from.

use super::design::Levels;
use crate::error::{Result, invalid};
use statrs::distribution::{Beta, ContinuousCDF, Exp, Gamma, LogNormal, Normal, Triangular};

const FORMS: &str = "Write uniform(low, high), loguniform(low, high), integer(low, high), normal(mean, sd), \
    lognormal(mean, sd), triangular(low, mode, high), beta(alpha, beta), gamma(shape, scale), \
    weibull(shape, scale) or exponential(mean).";

/// Gives the value below which a share of the draws lie.
pub(super) type Quantiles = Box<dyn Fn(f64) -> f64 + Send + Sync>;

pub(super) fn uniform(low: f64, high: f64) -> Quantiles {
    Box::new(move |share| low + (high - low) * share)
}

pub(super) fn one_of(levels: Levels) -> Quantiles {
    Box::new(move |share| {
        levels.get(((share * levels.len() as f64) as usize).min(levels.len() - 1))
    })
}

/// For a distribution of positive values. statrs stops its search at an absolute tolerance, which
/// is too coarse near zero, so an answer that misses its share is found again by bisection.
fn searched(
    distribution: impl ContinuousCDF<f64, f64> + Send + Sync + 'static,
    scale: f64,
) -> Quantiles {
    Box::new(move |share| {
        let quick = distribution.inverse_cdf(share);
        if quick.is_finite() && (distribution.cdf(quick) - share).abs() <= 1e-8 * share {
            return scale * quick;
        }
        // The bits of positive numbers are in their order.
        let mut low = 0;
        let mut high = distribution.max().to_bits();
        while high - low > 1 {
            let middle = low.midpoint(high);
            if distribution.cdf(f64::from_bits(middle)) < share {
                low = middle;
            } else {
                high = middle;
            }
        }
        scale * f64::from_bits(high)
    })
}

/// Arguments mean what they do in the builtins of the same names.
pub(super) fn parse(text: &str) -> Result<Quantiles> {
    let read = || {
        let (name, rest) = text.trim().strip_suffix(')')?.split_once('(')?;
        let number = |text: &str| text.trim().parse().ok().filter(|value: &f64| value.is_finite());
        let arguments: Vec<f64> = rest.split(',').map(number).collect::<Option<_>>()?;
        named(&name.trim().to_lowercase(), &arguments)
    };
    read().ok_or_else(|| {
        invalid(format!("`{text}` is not a distribution with valid arguments"), FORMS)
    })
}

fn named(name: &str, arguments: &[f64]) -> Option<Quantiles> {
    fn of<D, E>(made: std::result::Result<D, E>) -> Option<Quantiles>
    where
        D: ContinuousCDF<f64, f64> + Send + Sync + 'static,
    {
        made.ok()
            .map(|distribution| Box::new(move |share| distribution.inverse_cdf(share)) as Quantiles)
    }
    match (name, arguments) {
        ("uniform", &[low, high]) if low < high => Some(uniform(low, high)),
        ("loguniform", &[low, high]) if 0.0 < low && low < high => {
            Some(Box::new(move |share| low * (high / low).powf(share)))
        }
        ("integer", &[low, high]) if low.ceil() <= high.floor() => {
            let low = low.ceil();
            let high = high.floor();
            Some(Box::new(move |share| high.min(low + ((high - low + 1.0) * share).floor())))
        }
        ("normal", &[mean, sd]) => of(Normal::new(mean, sd)),
        ("lognormal", &[mean, sd]) if mean > 0.0 && sd > 0.0 => {
            let variance = (sd / mean).powi(2).ln_1p();
            of(LogNormal::new(mean.ln() - variance / 2.0, variance.sqrt()))
        }
        ("triangular", &[low, mode, high]) => of(Triangular::new(low, high, mode)),
        ("beta", &[alpha, beta]) => Some(searched(Beta::new(alpha, beta).ok()?, 1.0)),
        ("gamma", &[shape, scale]) if scale > 0.0 => {
            Some(searched(Gamma::new(shape, 1.0).ok()?, scale))
        }
        ("weibull", &[shape, scale]) if shape > 0.0 && scale > 0.0 => {
            Some(Box::new(move |share| scale * (-(-share).ln_1p()).powf(1.0 / shape)))
        }
        ("exponential", &[mean]) if mean > 0.0 => of(Exp::new(1.0 / mean)),
        _ => None,
    }
}
