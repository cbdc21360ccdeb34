//! How a stock sees its flows, whose dimensions may differ from its own.

use super::lowerer::Lowerer;
use crate::cells::Cells;
use crate::excerpt::{Connection, SymbolId};
use crate::fragment::Port;
use stockflow_items::{Field, Kind};
use stockflow_model::Code;
use stockflow_model::hir::Index;
use stockflow_runtime::op::Vector;

/// A flow's way into or out of a stock.
///
/// A flow with dimensions that the stock lacks has one for each position along those, in order.
#[derive(Clone, Copy)]
pub(super) struct Pipe {
    pub stock: SymbolId,
    pub flow: SymbolId,
    /// The stock is the first to list the flow on this side.
    pub may_limit: bool,
    part: u32,
}

impl Lowerer<'_> {
    pub(super) fn inflows(&self, stock: SymbolId) -> Vec<Pipe> {
        self.pipes(stock, &self.body(stock).inflows)
    }

    pub(super) fn outflows(&self, stock: SymbolId) -> Vec<Pipe> {
        self.pipes(stock, &self.body(stock).outflows)
    }

    fn pipes(&self, stock: SymbolId, connections: &[Connection]) -> Vec<Pipe> {
        let mut pipes = Vec::new();
        for &Connection { flow, may_limit } in connections {
            let parts = (self.facts(flow).len / self.facts(stock).len).max(1);
            pipes.extend((0..parts).map(|part| Pipe { stock, flow, may_limit, part }));
        }
        pipes
    }

    /// The pipe of a flow that a conveyor or an oven drives, which cannot be divided.
    pub(super) fn only_pipe(&mut self, stock: SymbolId, flow: SymbolId) -> Pipe {
        if self.len(stock) != self.len(flow) {
            self.refuse_shapes(stock, flow);
        }
        Pipe { stock, flow, may_limit: true, part: 0 }
    }

    /// Every stage of a flow that no stock limits is its value.
    fn flow_port(&self, flow: SymbolId, port: Port) -> Port {
        if self.facts(flow).is_limited { port } else { Port::Value }
    }

    /// One of a flow's ports, element by element as the stock sees it.
    pub(super) fn flow(&mut self, pipe: Pipe, port: Port) -> Cells {
        self.through(pipe, self.port(pipe.flow, self.flow_port(pipe.flow, port)))
    }

    fn through(&mut self, Pipe { stock, flow, mut part, .. }: Pipe, cells: Cells) -> Cells {
        let mut indices = self.aligned(flow, stock);
        for (index, &dimension) in indices.iter_mut().zip(&self.symbol(flow).dimensions).rev() {
            if let Index::Fixed(position) = index {
                let len = self.dimensions[dimension].len;
                *position = part % len;
                part /= len;
            }
        }
        let tensor = self.select(cells, flow, &indices);
        self.broadcast(&tensor, &self.axes(stock))
    }

    /// What a flow brings into a stock, after any conversion of units.
    pub(super) fn inflow(&mut self, pipe: Pipe, port: Port) -> Cells {
        let cells = self.flow(pipe, port);
        self.in_stock_units(pipe, cells)
    }

    pub(super) fn in_stock_units(&mut self, pipe: Pipe, rate: Cells) -> Cells {
        self.converted(pipe, Vector::Multiply, rate)
    }

    /// A budget of the stock that a flow fills, in the flow's own units.
    pub(super) fn in_flow_units(&mut self, pipe: Pipe, budget: &Cells) -> Cells {
        self.converted(pipe, Vector::Divide, budget.clone())
    }

    fn converted(&mut self, pipe: Pipe, op: Vector, cells: Cells) -> Cells {
        if !self.facts(pipe.flow).has_multiplier {
            return cells;
        }
        let one = self.number(1.0);
        let multiplier = self.field(pipe.flow, Field::Multiplier, one);
        let multiplier = self.through(pipe, multiplier);
        self.graph.compute(op, self.len(pipe.stock), &[&cells, &multiplier])
    }

    /// Lets a stock set its part of one of a flow's ports.
    pub(super) fn limit(&mut self, pipe: Pipe, port: Port, cells: Cells) {
        let Pipe { stock, flow, .. } = pipe;
        let port = self.flow_port(flow, port);
        let seen = self.flow(pipe, port);
        let whole = self.port(flow, port);
        let stock_len = self.len(stock);
        let flow_len = self.len(flow);
        if self.facts(flow).kind == Kind::Stock {
            // The checker has warned that a stock is listed as a flow.
        } else if flow_len < stock_len {
            self.refuse_shapes(stock, flow);
        } else if seen == whole && flow_len == stock_len {
            self.bind(flow, port, cells);
        } else if self.graph.reserve(stock_len as usize) {
            let alias = whole.first_node();
            let zero = self.number(0.0).get(0);
            let parts =
                self.partial_bindings.entry(alias).or_insert_with(|| vec![zero; flow_len as usize]);
            for index in (0..stock_len).filter(|&index| seen.get(index).node == alias) {
                parts[seen.get(index).index as usize] = cells.get(index);
            }
        }
    }

    fn refuse_shapes(&mut self, stock: SymbolId, flow: SymbolId) {
        let [stock, flow] = [stock, flow].map(|id| self.symbol(id).label());
        let message =
            format!("`{stock}` sets or limits `{flow}`, so they need the same dimensions");
        self.refuse(Code::DimensionMismatch, message);
    }
}
