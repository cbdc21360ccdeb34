//! What a run needs. It knows nothing of salsa, I/O or threads.

mod method;
mod table;

pub use method::Method;
pub use table::{Interpolation, Table};
