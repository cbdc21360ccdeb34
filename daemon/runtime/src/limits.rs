//! The limits that a run enforces by itself.

/// Values that one run holds at a time, intermediate results and delayed material included.
pub const RUN_VALUES: usize = 150_000_000;
/// Time steps in one run.
pub const STEPS: usize = 1_000_000_000;
/// Stages of one `DELAYN` or `SMTHN`.
pub const ORDER: usize = 10_000;

/// The stages of a delay of some order: at least one, and `None` past the limit.
pub fn stage_count(order: f64) -> Option<u32> {
    (order.round() <= ORDER as f64).then_some((order.round() as u32).max(1))
}
