//! Marks where each variable's equation ends, so that causes can be traced through the program.

use super::{Lowerer, Port};
use crate::cells::Cells;
use crate::draft::{Kind, State};
use crate::op::Vector;
use stockflow_items::Store;
use stockflow_model::VariableId;

impl Lowerer<'_> {
    pub(super) fn mark(&mut self, id: VariableId) {
        let (len, alias) = (self.len(id), self.port(id, Port::Value).get(0).node);
        self.draft.owner = id;
        let mut value = self.draft.nodes[alias as usize].arguments[0].clone();
        if let Some(cause) = self.cause_through_device(id) {
            let zero = self.draft.number(0.0);
            let cause = self.draft.add(Kind::Phased, len, [zero, cause]);
            value = self.draft.compute(Vector::Follows, len, &[&value, &cause]);
        }
        let marked = self.draft.compute(Vector::Mark(id), len, &[&value]);
        self.draft.bind(alias, marked);
    }

    /// A conveyor, a queue or an oven is traced as a well-mixed stock, whose outflows follow its contents.
    fn cause_through_device(&mut self, id: VariableId) -> Option<Cells> {
        let (flat, len) = (self.flat, self.len(id));
        let is_device = |&stock: &VariableId| flat.definition(stock).store != Store::Reservoir;
        if flat.assembly.link(id).is_some() {
            None
        } else if is_device(&id) {
            let [inflows, outflows] =
                [flat.wiring.inflows(id), flat.wiring.outflows(id)].map(|own| self.pipes(id, own));
            let (net, zero) = (self.net_flow(len, &inflows, &outflows), self.draft.number(0.0));
            Some(self.draft.add(Kind::State(State::Previous), len, [zero, net]))
        } else {
            flat.wiring.source(id).filter(is_device).map(|stock| self.linked(id, stock))
        }
    }
}
