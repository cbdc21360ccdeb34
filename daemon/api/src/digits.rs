//! Numbers for people to glance at.

/// Six significant digits.
pub fn short(value: f64) -> String {
    let rounded = format!("{value:.5e}").parse().unwrap_or(value) + 0.0;
    if rounded == 0.0 || (1e-4..1e10).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}

pub fn sparkline(values: &[f64]) -> String {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let finite = values.iter().copied().filter(|value| value.is_finite());
    let min = finite.clone().fold(f64::NAN, f64::min);
    let max = finite.fold(f64::NAN, f64::max);
    let height = |value: f64| (((value - min) / (max - min) * 7.0).round() as usize).min(7);
    values.iter().map(|&value| if value.is_finite() { BARS[height(value)] } else { ' ' }).collect()
}
