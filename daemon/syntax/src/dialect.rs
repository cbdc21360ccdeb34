//! Whose rules an equation follows.

use crate::equation::BinaryOp;

/// A file's reader chooses it, and it travels with the file's items.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    Stella,
    /// XMILE 1.0, as OASIS specifies it.
    Specification,
}

impl Dialect {
    /// Higher binds tighter.
    pub fn precedence(self, operator: BinaryOp) -> u8 {
        use BinaryOp::*;
        match operator {
            Or => 1,
            And => 2,
            Equal | NotEqual => 3,
            Less | LessEqual | Greater | GreaterEqual => 4,
            Add | Subtract => 5,
            Modulo if self == Dialect::Stella => 6,
            Multiply | Divide | SafeDivide | Modulo => 7,
            Power => 8,
        }
    }
}
