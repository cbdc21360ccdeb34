//! How a stock sees its flows, whose dimensions may differ from its own.

use super::{Lowerer, Port};
use crate::cells::Cells;
use crate::op::Vector;
use stockflow_items::{Field, Kind, Store};
use stockflow_model::hir::Index;
use stockflow_model::{Code, VariableId};

/// A flow's way into or out of a stock.
///
/// A flow with dimensions that the stock lacks has one for each position along those, in order.
#[derive(Clone, Copy)]
pub(super) struct Pipe {
    pub stock: VariableId,
    pub flow: VariableId,
    part: u32,
}

impl Lowerer<'_> {
    /// Whether a stock may change a flow's value from what its equation gives.
    pub(super) fn is_limited(&self, flow: VariableId) -> bool {
        let (flat, store) = (self.flat, |stock| self.flat.definition(stock).store);
        let cuts =
            |stock: VariableId| flat.is_non_negative(stock) && store(stock) == Store::Reservoir;
        let admits =
            |stock| store(stock) != Store::Reservoir || (cuts(stock) && self.is_biflow(flow));
        (flat.wiring.source(flow).is_some_and(|stock| cuts(stock) || store(stock) == Store::Queue)
            || flat.wiring.sink(flow).is_some_and(admits))
            && flat.definition(flow).kind != Kind::Stock
    }

    pub(super) fn is_biflow(&self, flow: VariableId) -> bool {
        let flat = self.flat;
        let mut stocks = flat.wiring.source(flow).into_iter().chain(flat.wiring.sink(flow));
        !flat.is_non_negative(flow)
            && stocks.all(|stock| flat.definition(stock).store == Store::Reservoir)
    }

    pub(super) fn pipes(&self, stock: VariableId, flows: &[VariableId]) -> Vec<Pipe> {
        let parts = |flow| (self.flat.checked(flow).len / self.flat.checked(stock).len).max(1);
        flows
            .iter()
            .flat_map(|&flow| (0..parts(flow)).map(move |part| Pipe { stock, flow, part }))
            .collect()
    }

    /// The pipe of a flow that a conveyor or an oven drives, which cannot be divided.
    pub(super) fn only_pipe(&mut self, stock: VariableId, flow: VariableId) -> Pipe {
        if self.len(stock) != self.len(flow) {
            self.refuse_shapes(stock, flow);
        }
        Pipe { stock, flow, part: 0 }
    }

    /// One of a flow's ports, element by element as the stock sees it.
    pub(super) fn flow(&mut self, pipe: Pipe, port: Port) -> Cells {
        self.through(
            pipe,
            self.port(pipe.flow, if self.is_limited(pipe.flow) { port } else { Port::Value }),
        )
    }

    fn through(&mut self, Pipe { stock, flow, mut part }: Pipe, cells: Cells) -> Cells {
        let mut read = self.aligned(flow, stock);
        for (index, &dimension) in
            read.indices.iter_mut().zip(&self.flat.checked(flow).dimensions).rev()
        {
            if let Index::Fixed(position) = index {
                let len = self.flat.environment[dimension].len;
                (*position, part) = (part % len, part / len);
            }
        }
        let tensor = self.select(cells, flow, &read);
        self.spread(&tensor, &self.axes(stock))
    }

    /// What a flow brings into a stock, after any conversion of units.
    pub(super) fn inflow(&mut self, pipe: Pipe, port: Port) -> Cells {
        let cells = self.flow(pipe, port);
        self.converted(pipe, Vector::Multiply, cells)
    }

    /// A budget of the stock that a flow fills, in the flow's own units.
    pub(super) fn in_flow_units(&mut self, pipe: Pipe, budget: &Cells) -> Cells {
        self.converted(pipe, Vector::Divide, budget.clone())
    }

    pub(super) fn converted(&mut self, pipe: Pipe, op: Vector, cells: Cells) -> Cells {
        if self.flat.checked(pipe.flow).field(Field::Multiplier).is_empty() {
            return cells;
        }
        let one = self.draft.number(1.0);
        let multiplier = self.field(pipe.flow, Field::Multiplier, one);
        let multiplier = self.through(pipe, multiplier);
        self.draft.compute(op, self.len(pipe.stock), &[&cells, &multiplier])
    }

    /// Lets a stock set its part of one of a flow's ports.
    pub(super) fn limit(&mut self, pipe: Pipe, port: Port, cells: Cells) {
        let Pipe { stock, flow, .. } = pipe;
        let port = if self.is_limited(flow) { port } else { Port::Value };
        let (own, whole) = (self.flow(pipe, port), self.port(flow, port));
        if self.flat.definition(flow).kind == Kind::Stock {
            // The checker has warned that a stock is listed as a flow.
        } else if self.len(flow) < self.len(stock) {
            self.refuse_shapes(stock, flow);
        } else if own == whole && self.len(flow) == self.len(stock) {
            self.bind(flow, port, cells);
        } else if self.draft.reserve(self.len(stock) as usize) {
            let (alias, len, count) = (whole.get(0).node, self.len(flow), self.len(stock));
            let parts = self
                .parts
                .entry(alias)
                .or_insert_with(|| vec![self.draft.number(0.0).get(0); len as usize]);
            (0..count)
                .filter(|&at| own.get(at).node == alias)
                .for_each(|at| parts[own.get(at).at as usize] = cells.get(at));
        }
    }

    fn refuse_shapes(&mut self, stock: VariableId, flow: VariableId) {
        let [stock, flow] = [stock, flow].map(|id| self.flat.assembly.label(id));
        self.refuse(
            Code::DimensionMismatch,
            format!("`{stock}` sets or limits `{flow}`, so they need the same dimensions"),
        );
    }
}
