//! References to values. Slicing, transposing and broadcasting rearrange these, and compute nothing.

use std::sync::Arc;

pub(crate) type NodeId = u32;

/// One of a node's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Cell {
    pub node: NodeId,
    pub index: u32,
}

/// A sequence of cells, whose length its user knows.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Cells {
    Same(Cell),
    /// Values of one node, from this one on.
    Consecutive(Cell),
    /// A `Vec` keeps the pointer thin, and so every node small.
    Each(Arc<Vec<Cell>>),
}

impl Cells {
    /// All the values of a node.
    pub(crate) fn of(node: NodeId, len: u32) -> Cells {
        let first = Cell { node, index: 0 };
        if len == 1 { Cells::Same(first) } else { Cells::Consecutive(first) }
    }

    pub(crate) fn get(&self, index: u32) -> Cell {
        match self {
            Cells::Same(cell) => *cell,
            Cells::Consecutive(first) => Cell { index: first.index + index, ..*first },
            Cells::Each(cells) => cells[index as usize],
        }
    }

    pub(crate) fn first_node(&self) -> NodeId {
        self.get(0).node
    }

    pub(crate) fn one(&self, index: u32) -> Cells {
        Cells::Same(self.get(index))
    }

    pub(crate) fn slice(&self, start: u32, len: u32) -> Cells {
        match self {
            Cells::Consecutive(_) if len > 1 => Cells::Consecutive(self.get(start)),
            Cells::Each(cells) if cells.len() == len as usize => self.clone(),
            Cells::Each(cells) => cells[start as usize..][..len as usize].iter().copied().collect(),
            _ => self.one(start),
        }
    }

    /// The nodes that it refers to, with no two neighbours alike.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = NodeId> {
        let cells = match self {
            Cells::Same(cell) | Cells::Consecutive(cell) => std::slice::from_ref(cell),
            Cells::Each(cells) => cells,
        };
        cells.chunk_by(|a, b| a.node == b.node).map(|alike| alike[0].node)
    }

    /// The same values of other nodes. Different nodes must stay different.
    pub(crate) fn map_nodes(&self, map: impl Fn(NodeId) -> NodeId) -> Cells {
        let moved = |cell: &Cell| Cell { node: map(cell.node), ..*cell };
        match self {
            Cells::Same(cell) => Cells::Same(moved(cell)),
            Cells::Consecutive(first) => Cells::Consecutive(moved(first)),
            Cells::Each(cells) => Cells::Each(Arc::new(cells.iter().map(moved).collect())),
        }
    }
}

/// Gives the simplest form, so that equal sequences are equal values. There must be a first cell.
impl FromIterator<Cell> for Cells {
    fn from_iter<I: IntoIterator<Item = Cell>>(cells: I) -> Cells {
        let cells: Vec<Cell> = cells.into_iter().collect();
        let fits =
            |form: &Cells| cells.iter().zip(0..).all(|(&cell, index)| cell == form.get(index));
        let simple = [Cells::Same(cells[0]), Cells::Consecutive(cells[0])].into_iter().find(fits);
        simple.unwrap_or_else(|| Cells::Each(Arc::new(cells)))
    }
}
