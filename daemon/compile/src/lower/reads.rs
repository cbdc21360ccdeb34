//! Reads of variables, and of their elements.

use super::expression::Array;
use super::{Lowerer, Port};
use crate::cells::{Cell, Cells, Tensor, size, union};
use crate::draft::{Concession, Kind};
use crate::op::{Op, TableId};
use stockflow_items::Store;
use stockflow_model::hir::{Axis, Index, NOWHERE, Read};
use stockflow_model::{Code, VariableId};

/// Far above any axis of an equation.
const FIRST_PICKED_AXIS: u32 = 1 << 30;

/// A stand-in node, whose cells are the numbers of elements.
const ELEMENT_NUMBERS: u32 = u32::MAX;

/// The axes that are left whole because their subscripts are computed, and those subscripts.
type Picks = Vec<(Axis, Tensor)>;

impl Lowerer<'_> {
    pub(super) fn read(&mut self, read: &Read) -> Tensor {
        match self.target(read) {
            Some(id) => self.read_variable(id, read),
            None => self.number(f64::NAN),
        }
    }

    fn target(&mut self, read: &Read) -> Option<VariableId> {
        let id = self.flat.assembly.resolve(self.instance, &read.path);
        let id = id.filter(|&id| self.flat.checked(id).dimensions.len() == read.indices.len());
        if id.is_none() {
            let reader = self.flat.assembly.label(self.draft.owner);
            self.refuse(
                Code::UndefinedVariable,
                format!("`{reader}` reads `{}`, which is not there for this module", read.path),
            );
        }
        id
    }

    pub(super) fn read_variable(&mut self, id: VariableId, read: &Read) -> Tensor {
        let picks = self.picks(id, read);
        let mut tensor = self.select(self.port(id, Port::Value), id, read);
        let from_queue = self
            .flat
            .wiring
            .source(id)
            .is_some_and(|stock| self.flat.definition(stock).store == Store::Queue);
        if self.is_limited(id) && !from_queue {
            let uncut = self.select(self.port(id, Port::Wanted), id, read);
            tensor = self.node(Kind::Soft(Concession::UncutFlow), &[&tensor, &uncut]);
        }
        self.pick(tensor, picks)
    }

    /// One of the ports of the conveyor or oven that an argument names.
    pub(super) fn read_store(&mut self, read: &Read, port: Port) -> Tensor {
        let Some(id) = self.origin(read) else { return self.number(0.0) };
        if self.flat.definition(id).store == Store::Reservoir {
            self.refuse(
                Code::InvalidArgument,
                format!("`{}` is not a conveyor or an oven", self.flat.assembly.label(id)),
            );
            return self.number(0.0);
        }
        let (picks, tensor) = (self.picks(id, read), self.select(self.port(id, port), id, read));
        self.pick(tensor, picks)
    }

    /// An operation on the table of each element that an argument names.
    pub(super) fn read_table(
        &mut self,
        read: &Read,
        op: impl Fn(TableId) -> Op,
        arguments: &[&Tensor],
    ) -> Tensor {
        let Some(id) = self.origin(read) else { return self.number(0.0) };
        let (picks, count) = (self.picks(id, read), self.flat.checked(id).len);
        let elements = self.select(Cells::of(ELEMENT_NUMBERS, self.len(id)), id, read);
        let table = |lowerer: &mut Self, cell: Cell| {
            let table =
                lowerer.flat.table(id, cell.at % count).filter(|_| cell.node == ELEMENT_NUMBERS)?;
            Some(lowerer.table_id(table))
        };
        let tables: Vec<Option<TableId>> =
            (0..size(&elements.axes)).map(|at| table(self, elements.cells.get(at))).collect();
        let tensor = match tables[0] {
            Some(first) if tables.iter().all(|&other| other == Some(first)) => {
                self.apply(op(first), arguments)
            }
            _ => {
                let axes = union(
                    arguments.iter().flat_map(|argument| &argument.axes).chain(&elements.axes),
                );
                let numbered = Tensor {
                    cells: Cells::of(ELEMENT_NUMBERS, tables.len() as u32),
                    axes: elements.axes,
                };
                let which = self.spread(&numbered, &axes);
                let arguments: Vec<Cells> =
                    arguments.iter().map(|argument| self.spread(argument, &axes)).collect();
                let count = if self.draft.is_too_large() { 1 } else { size(&axes) };
                let one = |at: u32| match tables[which.get(at).at as usize] {
                    Some(table) => self
                        .draft
                        .add(
                            Kind::Compute(op(table)),
                            1,
                            arguments.iter().map(|cells| cells.one(at)),
                        )
                        .get(0),
                    None => self.draft.number(0.0).get(0),
                };
                Tensor { cells: (0..count).map(one).collect(), axes }
            }
        };
        self.pick(tensor, picks)
    }

    /// An input has no table or material of its own, so those are its source's.
    fn origin(&mut self, read: &Read) -> Option<VariableId> {
        let id = self.target(read)?;
        let origin = self.flat.assembly.origin(id);
        let same_shape = self.flat.checked(origin).len == self.flat.checked(id).len;
        if !same_shape {
            self.refuse(
                Code::DimensionMismatch,
                format!("`{}` lacks the dimensions of its source", self.flat.assembly.label(id)),
            );
        }
        same_shape.then_some(origin)
    }

    fn picks(&mut self, id: VariableId, read: &Read) -> Picks {
        let computed = read.indices.iter().enumerate().filter_map(|(nth, index)| match index {
            Index::Computed(expr) => Some((self.picked_axis(id, nth), self.expr(expr))),
            _ => None,
        });
        computed.collect()
    }

    fn picked_axis(&self, id: VariableId, nth: usize) -> Axis {
        Axis {
            id: FIRST_PICKED_AXIS + nth as u32,
            len: self.flat.environment[self.flat.checked(id).dimensions[nth]].len,
        }
    }

    fn pick(&mut self, whole: Tensor, picks: Picks) -> Tensor {
        picks.into_iter().fold(whole, |tensor, (axis, index)| {
            self.reduce(Op::Pick, &[&index], &[Array { tensor, free: smallvec::smallvec![axis] }])
        })
    }

    /// Applies the subscripts that are known before the run to all the cells of a variable.
    pub(super) fn select(&mut self, cells: Cells, id: VariableId, read: &Read) -> Tensor {
        if read.indices.is_empty() {
            return Tensor { axes: self.scope.outer.clone(), cells };
        }
        let own = read.indices.iter().enumerate().map(|(nth, index)| match index {
            Index::Along(axis, map) => Index::Along(self.shifted(*axis), map.clone()),
            Index::Computed(_) => Index::Along(self.picked_axis(id, nth), None),
            Index::Fixed(position) => Index::Fixed(*position),
        });
        let indices: Vec<Index> =
            self.scope.outer.iter().map(|&axis| Index::Along(axis, None)).chain(own).collect();
        let axes =
            union(indices.iter().filter_map(|index| {
                if let Index::Along(axis, _) = index { Some(axis) } else { None }
            }));
        if indices.iter().eq(&axes.iter().map(|&axis| Index::Along(axis, None)).collect::<Vec<_>>())
        {
            return Tensor { axes, cells };
        } else if !self.draft.reserve(size(&axes) as usize) {
            return self.number(0.0);
        }
        let (stored, zero) = (self.axes(id), self.draft.number(0.0).get(0));
        let cell = |at: u32| {
            let mut offset = 0;
            for (index, dimension) in indices.iter().zip(&stored) {
                let along = match index {
                    Index::Along(axis, _) => {
                        at / size(&axes[axes.partition_point(|other| other <= axis)..]) % axis.len
                    }
                    _ => 0,
                };
                match index.position(along) {
                    Some(position) if position != NOWHERE && position < dimension.len => {
                        offset = offset * dimension.len + position
                    }
                    _ => return zero,
                }
            }
            cells.get(offset)
        };
        Tensor { cells: (0..size(&axes)).map(cell).collect(), axes }
    }
}
