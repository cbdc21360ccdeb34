//! References to values. Slicing, transposing and broadcasting rearrange these, and compute nothing.

use smallvec::SmallVec;
use std::rc::Rc;
use stockflow_model::hir::Axis;

pub(crate) type NodeId = u32;

/// One of a node's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Cell {
    pub node: NodeId,
    pub at: u32,
}

/// A sequence of cells, whose length its user knows.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Cells {
    Same(Cell),
    /// Consecutive values of one node.
    Run(Cell),
    Each(Rc<[Cell]>),
}

impl Cells {
    /// All the values of a node.
    pub(crate) fn of(node: NodeId, len: u32) -> Cells {
        let first = Cell { node, at: 0 };
        if len == 1 { Cells::Same(first) } else { Cells::Run(first) }
    }

    pub(crate) fn get(&self, index: u32) -> Cell {
        match self {
            Cells::Same(cell) => *cell,
            Cells::Run(first) => Cell { at: first.at + index, ..*first },
            Cells::Each(cells) => cells[index as usize],
        }
    }

    pub(crate) fn one(&self, index: u32) -> Cells {
        Cells::Same(self.get(index))
    }

    pub(crate) fn slice(&self, start: u32, len: u32) -> Cells {
        match self {
            Cells::Run(_) if len > 1 => Cells::Run(self.get(start)),
            Cells::Each(cells) if cells.len() == len as usize => self.clone(),
            Cells::Each(cells) => cells[start as usize..][..len as usize].iter().copied().collect(),
            _ => self.one(start),
        }
    }

    /// The nodes that it refers to, with no two neighbours alike.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = NodeId> {
        let cells = match self {
            Cells::Same(cell) | Cells::Run(cell) => std::slice::from_ref(cell),
            Cells::Each(cells) => cells,
        };
        cells.chunk_by(|a, b| a.node == b.node).map(|alike| alike[0].node)
    }
}

/// Gives the simplest form, so that equal sequences are equal values. There must be a first cell.
impl FromIterator<Cell> for Cells {
    fn from_iter<I: IntoIterator<Item = Cell>>(cells: I) -> Cells {
        let cells: Vec<Cell> = cells.into_iter().collect();
        let follows =
            |form: &Cells| cells.iter().zip(0..).all(|(&cell, index)| cell == form.get(index));
        let simple = [Cells::Same(cells[0]), Cells::Run(cells[0])].into_iter().find(follows);
        simple.unwrap_or_else(|| Cells::Each(cells.into()))
    }
}

pub(crate) type Axes = SmallVec<[Axis; 2]>;

/// Cells in row-major order over just the axes along which they may vary.
#[derive(Clone, Debug)]
pub(crate) struct Tensor {
    pub axes: Axes,
    pub cells: Cells,
}

impl Tensor {
    pub(crate) fn scalar(cells: Cells) -> Tensor {
        Tensor { axes: Axes::new(), cells }
    }

    /// Its cells over `axes`, which hold all of its own, in any order.
    pub(crate) fn spread(&self, axes: &[Axis]) -> Cells {
        if matches!(self.cells, Cells::Same(_)) || self.axes[..] == *axes {
            return self.cells.clone();
        }
        let stride = |axis: &Axis| match self.axes.iter().position(|own| own == axis) {
            Some(at) => size(&self.axes[at + 1..]),
            None => 0,
        };
        let mut offsets = vec![0];
        for axis in axes {
            let stride = stride(axis);
            offsets = offsets
                .iter()
                .flat_map(|outer| (0..axis.len).map(move |at| outer + at * stride))
                .collect();
        }
        offsets.into_iter().map(|offset| self.cells.get(offset)).collect()
    }
}

pub(crate) fn size(axes: &[Axis]) -> u32 {
    axes.iter().fold(1, |size, axis| size.saturating_mul(axis.len))
}

pub(crate) fn union<'a>(axes: impl IntoIterator<Item = &'a Axis>) -> Axes {
    let mut all = Axes::new();
    axes.into_iter().for_each(|&axis| all.push(axis));
    all.sort_unstable();
    all.dedup();
    all
}
