//! Operators, conditions and calls of macros.

use super::{Lowerer, Port, Scope};
use crate::cells::{Axes, Cells, Tensor, size, union};
use crate::draft::{Kind, List};
use crate::op::{Op, Vector};
use stockflow_items::{self as items, Field};
use stockflow_model::hir::{self, Axis, Expr, Index, Term};
use stockflow_model::{Code, Supply, VariableId};
use stockflow_syntax::equation::{BinaryOp, UnaryOp};
use stockflow_syntax::{limits, recurse};

/// From this many terms on, a sum is one operation and not a chain of batches with one each.
pub(super) const LONG_SUM: usize = 6;

/// The values of an expression along some of its axes, which an operation takes as a list.
#[derive(Clone)]
pub(super) struct Array {
    pub tensor: Tensor,
    pub free: Axes,
}

impl From<Tensor> for Array {
    fn from(tensor: Tensor) -> Array {
        Array { tensor, free: Axes::new() }
    }
}

impl Lowerer<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) -> Tensor {
        match &expr.term {
            Term::Number(value) => self.number(value.0),
            Term::Read(read) => self.read(read),
            Term::Position(index) => self.position(index),
            Term::Unary(op, operand) => {
                let operand = recurse(|| self.expr(operand));
                self.unary(*op, &operand)
            }
            Term::Chain(first, rest) => recurse(|| self.chain(first, rest)),
            Term::If(parts) => {
                let condition =
                    self.by_position(&parts[0]).unwrap_or_else(|| recurse(|| self.expr(&parts[0])));
                let [yes, no] = recurse(|| [&parts[1], &parts[2]].map(|part| self.expr(part)));
                self.apply(Vector::Select, &[&condition, &yes, &no])
            }
            Term::Builtin(builtin, arguments) => recurse(|| self.call(builtin, arguments)),
            Term::Macro(nth, arguments) => recurse(|| self.call_macro(*nth, arguments)),
            Term::Array(..) | Term::List(_) | Term::Invalid => {
                let name = self.flat.assembly.label(self.draft.owner);
                self.refuse(
                    Code::DimensionMismatch,
                    format!("`{name}` has a list where one value belongs"),
                );
                self.number(f64::NAN)
            }
        }
    }

    pub(super) fn array(&mut self, expr: &Expr) -> Array {
        match &expr.term {
            Term::Array(axes, inner) => Array {
                tensor: self.expr(inner),
                free: axes.iter().map(|&axis| self.shifted(axis)).collect(),
            },
            _ => self.expr(expr).into(),
        }
    }

    pub(super) fn number(&mut self, value: f64) -> Tensor {
        Tensor::scalar(self.draft.number(value))
    }

    pub(super) fn shifted(&self, axis: Axis) -> Axis {
        Axis { id: axis.id + self.scope.shift, ..axis }
    }

    fn position(&mut self, index: &Index) -> Tensor {
        let ordinal = |at| index.position(at).map_or(f64::NAN, hir::ordinal);
        match index {
            Index::Along(axis, _) => {
                let cells = self.draft.values((0..axis.len).map(ordinal).collect());
                Tensor { axes: smallvec::smallvec![self.shifted(*axis)], cells }
            }
            _ => self.number(ordinal(0)),
        }
    }

    /// A condition that depends on positions alone. The branch that an element skips closes no loop.
    fn by_position(&mut self, condition: &Expr) -> Option<Tensor> {
        let (mut axes, mut has_position) = (Axes::new(), false);
        condition.fold(&mut |term| {
            let Term::Position(index) = term else { return None };
            has_position = true;
            axes.extend(if let Index::Along(axis, _) = **index { Some(axis) } else { None });
            Some(1.0)
        })?;
        let axes = union(&axes);
        if !has_position || !self.draft.reserve(size(&axes) as usize) {
            return None;
        }
        let value = |at: u32| {
            condition.at_positions(|axis| {
                Some(at / size(&axes[axes.partition_point(|&other| other <= axis)..]) % axis.len)
            })
        };
        let cells = self.draft.decided((0..size(&axes)).map(value).collect::<Option<_>>()?);
        Some(Tensor { cells, axes: axes.iter().map(|&axis| self.shifted(axis)).collect() })
    }

    fn chain(&mut self, first: &Expr, rest: &[(BinaryOp, Expr)]) -> Tensor {
        let additions = rest.iter().take_while(|(op, _)| *op == BinaryOp::Add).count();
        let (sum, rest) = rest.split_at(if additions + 1 >= LONG_SUM { additions } else { 0 });
        let mut value = self.expr(first);
        if !sum.is_empty() {
            let others = sum.iter().map(|(_, term)| self.expr(term));
            let terms = std::iter::once(value).chain(others).collect();
            value = self.sum(terms);
        }
        for (op, operand) in rest {
            let operand = self.expr(operand);
            value = self.binary(*op, &value, &operand);
        }
        value
    }

    /// Adds from left to right, as Stella does. There is at least one term.
    fn sum(&mut self, mut terms: Vec<Tensor>) -> Tensor {
        if terms.len() >= LONG_SUM && terms.iter().all(|term| term.axes.is_empty()) {
            return self.reduce(
                Op::Sum,
                &[],
                &terms.into_iter().map(Array::from).collect::<Vec<_>>(),
            );
        }
        let first = terms.remove(0);
        terms.iter().fold(first, |sum, term| self.apply(Vector::Add, &[&sum, term]))
    }

    pub(super) fn unary(&mut self, op: UnaryOp, operand: &Tensor) -> Tensor {
        self.apply(if op == UnaryOp::Negate { Vector::Negate } else { Vector::Not }, &[operand])
    }

    pub(super) fn binary(&mut self, op: BinaryOp, left: &Tensor, right: &Tensor) -> Tensor {
        let op = match op {
            BinaryOp::Greater => return self.apply(Vector::Less, &[right, left]),
            BinaryOp::GreaterEqual => return self.apply(Vector::LessEqual, &[right, left]),
            BinaryOp::Power if self.draft.literal(&right.cells) == Some(2.0) => {
                return self.apply(Vector::Multiply, &[left, left]);
            }
            BinaryOp::Or => Vector::Or,
            BinaryOp::And => Vector::And,
            BinaryOp::Equal => Vector::Equal,
            BinaryOp::NotEqual => Vector::NotEqual,
            BinaryOp::Less => Vector::Less,
            BinaryOp::LessEqual => Vector::LessEqual,
            BinaryOp::Add => Vector::Add,
            BinaryOp::Subtract => Vector::Subtract,
            BinaryOp::Modulo => Vector::Modulo,
            BinaryOp::Multiply => Vector::Multiply,
            BinaryOp::Divide => Vector::Divide,
            BinaryOp::SafeDivide => Vector::SafeDivide,
            BinaryOp::Power => Vector::Power,
        };
        self.apply(op, &[left, right])
    }

    pub(super) fn apply(&mut self, op: impl Into<Op>, arguments: &[&Tensor]) -> Tensor {
        self.node(Kind::Compute(op.into()), arguments)
    }

    /// One node over all the axes that any argument has.
    pub(super) fn node(&mut self, kind: Kind, arguments: &[&Tensor]) -> Tensor {
        let axes = union(arguments.iter().flat_map(|argument| &argument.axes));
        if axes.is_empty() {
            let arguments = arguments.iter().map(|argument| argument.cells.clone());
            return Tensor::scalar(self.draft.add(kind, 1, arguments));
        }
        let arguments: smallvec::SmallVec<[Cells; 3]> =
            arguments.iter().map(|argument| self.spread(argument, &axes)).collect();
        Tensor { cells: self.draft.add(kind, size(&axes), arguments), axes }
    }

    /// An operation whose list is the arrays' elements, laid end to end.
    pub(super) fn reduce(
        &mut self,
        op: impl Into<Op>,
        arguments: &[&Tensor],
        arrays: &[Array],
    ) -> Tensor {
        let row_axes =
            union(arrays.iter().flat_map(|array| {
                array.tensor.axes.iter().filter(|axis| !array.free.contains(axis))
            }));
        let axes = union(arguments.iter().flat_map(|argument| &argument.axes).chain(&row_axes));
        let (shared, len) = (row_axes.is_empty(), size(&axes));
        let rows = if shared { &[][..] } else { &axes[..] };
        let width = arrays.iter().map(|array| size(&array.free) as usize).sum::<usize>();
        if !self.draft.reserve(width.saturating_mul(size(rows) as usize)) {
            return self.number(0.0);
        }
        let whole =
            |array: &Array| (array.tensor.spread(&[rows, &array.free].concat()), size(&array.free));
        let parts: Vec<(Cells, u32)> = arrays.iter().map(whole).collect();
        let row = |row: u32| {
            parts.iter().flat_map(move |(cells, width)| {
                (0..*width).map(move |at| cells.get(row * width + at))
            })
        };
        let cells = if let [(only, _)] = &parts[..] {
            only.clone()
        } else {
            (0..size(rows)).flat_map(row).collect()
        };
        let arguments: Vec<Cells> =
            arguments.iter().map(|argument| self.spread(argument, &axes)).collect();
        let list = List { cells, width: width as u32, shared };
        Tensor {
            cells: self.draft.compute_over(
                op,
                len,
                &arguments.iter().collect::<Vec<_>>(),
                Some(list),
            ),
            axes,
        }
    }

    /// Lowers the macro's variables anew, so that each call has stocks of its own.
    fn call_macro(&mut self, nth: u32, arguments: &[Expr]) -> Tensor {
        let arguments: Vec<Tensor> = arguments.iter().map(|argument| self.expr(argument)).collect();
        self.macro_calls += 1;
        if self.macro_calls > limits::INSTANCES {
            self.refuse(
                Code::LimitExceeded,
                format!("macros are called in more than {} places", limits::INSTANCES),
            );
            return self.number(0.0);
        }
        let (flat, outer) = (
            self.flat,
            union(arguments.iter().flat_map(|argument| &argument.axes).chain(&self.context)),
        );
        let ids =
            flat.assembly.instances[flat.assembly.macros[nth as usize] as usize].variables.clone();
        let shift = outer.last().map_or(0, |axis| axis.id + 1);
        let scope = Scope {
            first: ids.start,
            ports: Vec::new(),
            outer: outer.clone(),
            shift,
            in_macro: true,
        };
        let caller =
            (std::mem::replace(&mut self.scope, scope), self.instance, self.context.clone());
        self.declare(ids.clone());
        let of_kind =
            |kind| ids.clone().filter(move |&id: &VariableId| flat.definition(id).kind == kind);
        let zero = self.draft.number(0.0);
        for (at, parameter) in of_kind(items::Kind::MacroParameter).enumerate() {
            let cells = match arguments.get(at) {
                Some(argument) => self.spread(argument, &outer),
                None => self.field(parameter, Field::Value, zero.clone()),
            };
            self.bind(
                parameter,
                if self.is_limited(parameter) { Port::Wanted } else { Port::Value },
                cells,
            );
        }
        ids.clone()
            .filter(|&id| flat.wiring.supply(id) != Supply::Parameter)
            .for_each(|id| self.define(id));
        let result =
            of_kind(items::Kind::MacroResult).next().map(|result| self.port(result, Port::Value));
        if result.is_none() {
            let name = flat.assembly.label(self.draft.owner);
            self.refuse(
                Code::MissingEquation,
                format!("`{name}` calls a macro that has no equation"),
            );
        }
        (self.scope, self.instance, self.context) = caller;
        Tensor { cells: result.unwrap_or(zero), axes: outer }
    }
}
