//! Ordinary stocks, and how non-negative ones cut their flows.

use super::expression::LONG_SUM;
use super::pipes::Pipe;
use super::{Lowerer, Port};
use crate::cells::Cells;
use crate::draft::{Concession, Kind, State};
use crate::op::{Op, Vector};
use stockflow_items::Store;
use stockflow_model::VariableId;
use stockflow_model::specs::Method;

impl Lowerer<'_> {
    pub(super) fn reservoir(&mut self, id: VariableId) {
        let (flat, len) = (self.flat, self.len(id));
        let (inflows, outflows) =
            (self.pipes(id, flat.wiring.inflows(id)), self.pipes(id, flat.wiring.outflows(id)));
        let initial = self.value(id);
        let mut net = self.net_flow(len, &inflows, &outflows);
        let can_drain =
            !outflows.is_empty() || inflows.iter().any(|pipe| self.is_biflow(pipe.flow));
        let value = if inflows.is_empty() && outflows.is_empty() {
            self.draft.add(Kind::Initial, len, [initial])
        } else if flat.is_non_negative(id) && can_drain {
            let [level, budget] = self.cut_flows(id, &inflows, &outflows);
            net = self.draft.compute(Vector::Drain, len, &[&net, &level, &budget]);
            self.draft.add(Kind::State(State::NonNegative), len, [initial, net])
        } else {
            self.draft.add(Kind::State(State::Stock), len, [initial, net])
        };
        self.bind(id, Port::Value, value);
    }

    pub(super) fn net_flow(&mut self, len: u32, inflows: &[Pipe], outflows: &[Pipe]) -> Cells {
        let gains: Vec<Cells> =
            inflows.iter().map(|&pipe| self.inflow(pipe, Port::Value)).collect();
        let mut net = self.sum_of_flows(len, &gains);
        for &pipe in outflows {
            let loss = self.flow(pipe, Port::Value);
            net = self.draft.compute(Vector::Lose, len, &[&net, &loss]);
        }
        net
    }

    fn sum_of_flows(&mut self, len: u32, flows: &[Cells]) -> Cells {
        let Some((first, rest)) = flows.split_first() else { return self.draft.number(0.0) };
        if len == 1 && flows.len() >= LONG_SUM {
            let list = self.draft.rows(len, flows);
            return self.draft.compute_over(Op::SumOfFlows, len, &[], list);
        }
        rest.iter()
            .fold(first.clone(), |sum, flow| self.draft.compute(Vector::Gain, len, &[&sum, flow]))
    }

    /// Spends the stock and this step's inflows on negative inflows, then on outflows, in their order.
    ///
    /// Returns the rate that would empty the stock alone, and the whole budget.
    fn cut_flows(&mut self, id: VariableId, inflows: &[Pipe], outflows: &[Pipe]) -> [Cells; 2] {
        let (len, zero) = (self.len(id), self.draft.number(0.0));
        // Each Runge-Kutta trial keeps to the step's own budget, so their mean does too.
        let stock = self.draft.compute(Vector::Hold, len, &[&self.port(id, Port::Value)]);
        let level = self.draft.compute(Vector::Divide, len, &[&stock, &self.times.dt]);
        let mut supply = |&pipe: &Pipe| {
            let supply = self.inflow(pipe, Port::Drawn);
            match self.is_biflow(pipe.flow) {
                true => self.draft.compute(Vector::Positive, len, &[&supply]),
                false => supply,
            }
        };
        let supplies: Vec<Cells> = inflows.iter().map(&mut supply).collect();
        let (mut whole, mut budget) = (level.clone(), level.clone());
        let needed = self.draft.add_node(Kind::Alias, len, []);
        if !supplies.is_empty() {
            let supply = self.sum_of_flows(len, &supplies);
            whole = self.draft.compute(Vector::Gain, len, &[&level, &supply]);
            let credit = self.draft.add(
                Kind::Soft(Concession::Credit),
                len,
                [supply, Cells::of(needed, len)],
            );
            budget = self.draft.compute(Vector::Gain, len, &[&level, &credit]);
        }
        // What would be left if nothing came in and nothing were cut.
        let mut certain = level.clone();
        for &pipe @ Pipe { flow, .. } in
            inflows.iter().filter(|pipe| self.is_biflow(pipe.flow)).collect::<Vec<_>>()
        {
            let [drawn, admitted] = [Port::Drawn, Port::Admitted].map(|port| self.flow(pipe, port));
            let allowed = self.in_flow_units(pipe, &budget);
            let [value, returned] = [&drawn, &admitted].map(|flow| {
                let reversed = self.draft.compute(Vector::Negate, len, &[flow]);
                let returned = self.draft.compute(Vector::Cut, len, &[&reversed, &allowed]);
                self.draft.compute(Vector::Subtract, len, &[&zero, &returned])
            });
            // The stock upstream cuts only a positive flow, so what goes back need not wait for it.
            let gain = if self.flat.wiring.sink(flow) == Some(id) {
                self.limit(pipe, Port::Value, value);
                self.converted(pipe, Vector::Multiply, returned)
            } else {
                self.inflow(pipe, Port::Value)
            };
            let [loss, wanted] = [gain, self.inflow(pipe, Port::Admitted)]
                .map(|cells| self.draft.compute(Vector::Negate, len, &[&cells]));
            budget = self.spend(Vector::Lose, len, &budget, &loss, true);
            certain = self.spend(Vector::Lose, len, &certain, &wanted, true);
        }
        // A batch is fixed at the start of the step, before the trials show what else comes and goes.
        let is_batched = |pipe: &Pipe| {
            let store =
                self.flat.wiring.sink(pipe.flow).map(|sink| self.flat.definition(sink).store);
            self.flat.specs.method != Method::Euler
                && matches!(store, Some(Store::Queue | Store::Oven(_)))
        };
        let mut outflows: Vec<(bool, Pipe)> =
            outflows.iter().map(|pipe| (is_batched(pipe), *pipe)).collect();
        outflows.sort_by_key(|&(is_batched, _)| !is_batched);
        for (is_batched, pipe @ Pipe { flow, .. }) in outflows {
            let (mut wanted, is_biflow) = (self.flow(pipe, Port::Admitted), self.is_biflow(flow));
            if is_batched {
                wanted = self.draft.compute(Vector::Hold, len, &[&wanted]);
            }
            let available = if is_batched { &certain } else { &budget };
            let drawn = self.draft.compute(Vector::Cut, len, &[&wanted, available]);
            if self.flat.wiring.source(flow) == Some(id) {
                self.limit(pipe, Port::Drawn, drawn.clone());
            }
            budget = self.spend(Vector::Lose, len, &budget, &drawn, is_biflow);
            certain = self.spend(Vector::Lose, len, &certain, &wanted, is_biflow);
            if is_biflow {
                let value = self.flow(pipe, Port::Value);
                let refund = self.draft.compute(Vector::Negate, len, &[&value]);
                let refund =
                    self.draft.add(Kind::Soft(Concession::Estimate), len, [refund, zero.clone()]);
                budget = self.spend(Vector::Gain, len, &budget, &refund, true);
            }
        }
        let shortfall = self.draft.compute(Vector::Negate, len, &[&certain]);
        self.draft.bind(needed, shortfall);
        [level, whole]
    }

    /// Adds an amount to a budget or takes it away. Of one that may be negative, only the rest counts.
    fn spend(
        &mut self,
        op: Vector,
        len: u32,
        budget: &Cells,
        amount: &Cells,
        may_be_negative: bool,
    ) -> Cells {
        let amount = if may_be_negative {
            &self.draft.compute(Vector::Positive, len, &[amount])
        } else {
            amount
        };
        self.draft.compute(op, len, &[budget, amount])
    }
}
