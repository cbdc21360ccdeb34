//! Lowers the builtins that are declared as formulas.

use super::Lowerer;
use super::expression::Array;
use crate::cells::{Axes, Cells, NodeId, Tensor, size, union};
use crate::draft::{Kind, State};
use crate::op::Vector;
use stockflow_model::builtins::{self, Builtin, Formula};
use stockflow_syntax::Key;
use stockflow_syntax::equation::{Expr, ExprKind};

struct Names<'a> {
    formula: &'a Formula,
    /// The axes that any argument has.
    axes: Axes,
    values: Vec<(&'a str, Tensor)>,
    /// The aliases of definitions that were used before they were reached.
    early: Vec<(&'a str, NodeId)>,
}

impl Lowerer<'_> {
    pub(super) fn expand(
        &mut self,
        builtin: &'static Builtin,
        formula: &Formula,
        arguments: Vec<Tensor>,
    ) -> Tensor {
        let axes = union(arguments.iter().flat_map(|argument| &argument.axes));
        let values =
            builtin.parameters.iter().map(|parameter| parameter.name).zip(arguments).collect();
        let mut names = Names { formula, axes, values, early: Vec::new() };
        let (mut result, first) = (self.number(f64::NAN), self.draft.nodes.len());
        for (name, expr) in &formula.0 {
            result = self.formula_expr(expr, &mut names);
            if let Some(&(_, alias)) = names.early.iter().find(|(early, _)| *early == name.as_str())
            {
                let cells = self.spread(&result, &names.axes);
                self.draft.bind(alias, cells);
            }
            names.values.push((name.as_str(), result.clone()));
        }
        self.draft.number_stages(first);
        result
    }

    fn formula_expr<'a>(&mut self, expr: &'a Expr, names: &mut Names<'a>) -> Tensor {
        match &expr.kind {
            ExprKind::Number(value) => self.number(value.0),
            ExprKind::Name(path) => self.formula_name(path.name(), names),
            ExprKind::Unary(op, operand) => {
                let operand = self.formula_expr(operand, names);
                self.unary(*op, &operand)
            }
            ExprKind::Chain(first, rest) => {
                rest.iter().fold(self.formula_expr(first, names), |left, (op, right)| {
                    let right = self.formula_expr(right, names);
                    self.binary(*op, &left, &right)
                })
            }
            ExprKind::If(parts) => {
                let [condition, yes, no] =
                    parts.each_ref().map(|part| self.formula_expr(part, names));
                self.apply(Vector::Select, &[&condition, &yes, &no])
            }
            ExprKind::Call(call) => {
                let arguments = call
                    .arguments
                    .iter()
                    .map(|argument| self.formula_expr(argument, names))
                    .collect();
                self.intrinsic(call.function.name(), arguments)
            }
            _ => unreachable!("formulas have no arrays"),
        }
    }

    fn formula_name<'a>(&mut self, name: &'a Key, names: &mut Names<'a>) -> Tensor {
        if let Some((_, value)) = names.values.iter().rfind(|(own, _)| *own == name.as_str()) {
            return value.clone();
        } else if names.formula.0.iter().all(|(defined, _)| defined != name) {
            return self.intrinsic(name, Vec::new());
        }
        let alias = self.draft.add_node(Kind::Alias, size(&names.axes), []);
        let value = Tensor { cells: Cells::of(alias, size(&names.axes)), axes: names.axes.clone() };
        names.early.push((name.as_str(), alias));
        names.values.push((name.as_str(), value.clone()));
        value
    }

    /// A call of a builtin, or of one of the few functions that only formulas have.
    pub(super) fn intrinsic(&mut self, name: &Key, arguments: Vec<Tensor>) -> Tensor {
        match (name.as_str(), &arguments[..]) {
            ("integ", [rate, initial]) => self.node(Kind::State(State::Stock), &[initial, rate]),
            ("hold", [value]) => self.apply(Vector::Hold, &[value]),
            ("steptime", []) => Tensor::scalar(self.times.step_time.clone()),
            ("stepnumber", []) => Tensor::scalar(self.times.step_number.clone()),
            _ => {
                let builtin = builtins::find(name).expect("formulas call only builtins");
                self.builtin(builtin, None, arguments.into_iter().map(Array::from).collect())
            }
        }
    }
}
