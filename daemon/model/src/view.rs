//! A model's views. The checks, the pictures, the edits and the replies all read them from here.

use crate::{Db, Model};
use rustc_hash::FxHashMap;
use stockflow_items::{Connector, End, List, Name, Shape, ShapeKind, View};
use stockflow_syntax::Key;

/// It stays the same while shapes move, and while those of other things come and go.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ShapeId {
    view: u32,
    subject: Subject,
    /// Among the shapes of its view that have the same subject.
    nth: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Subject {
    Variable(Key),
    Ghost(i64),
    Other(ShapeKind, Key),
}

/// A connector, with each end's name even where that end is at a ghost.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arrow {
    /// One that has none is known by its place, as a negative number.
    pub uid: i64,
    pub from: Option<Name>,
    pub to: Option<Name>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Views {
    pub views: List<View>,
    pub shapes: List<Shape>,
    pub connectors: List<Connector>,
    /// For each connector.
    pub arrows: Vec<Arrow>,
    /// The first shape of each variable and module.
    first_shapes: FxHashMap<Key, u32>,
    boxes: FxHashMap<Key, Vec<u32>>,
}

#[salsa::tracked]
pub fn views<'db>(db: &'db dyn Db, model: Model<'db>) -> Views {
    let (views, shapes, connectors) = model.drawn(db).clone();
    let mut first_shapes = FxHashMap::default();
    let mut boxes: FxHashMap<Key, Vec<u32>> = FxHashMap::default();
    let mut ghosts = FxHashMap::default();
    for (shape, index) in shapes.iter().zip(0..) {
        match shape.kind {
            ShapeKind::Stock | ShapeKind::Flow | ShapeKind::Aux | ShapeKind::Module => {
                first_shapes.entry(shape.name.key.clone()).or_insert(index);
            }
            ShapeKind::Group => boxes.entry(shape.name.key.clone()).or_default().push(index),
            // Some programs number the ghosts of each view afresh.
            ShapeKind::Ghost => {
                ghosts.extend([Some(shape.view), None].map(|view| ((view, shape.uid), &shape.name)))
            }
            _ => {}
        }
    }
    let arrow = |(connector, nth): (&Connector, i64)| {
        let name = |end: &End| match end {
            End::Named(name) => Some(name.clone()),
            End::Ghost(uid) => {
                let found = [Some(connector.view), None]
                    .into_iter()
                    .find_map(|view| ghosts.get(&(view, Some(*uid))));
                found.map(|&name| name.clone()).filter(|name| !name.key.is_empty())
            }
            End::Missing => None,
        };
        Arrow {
            uid: connector.uid.unwrap_or(-nth),
            from: name(&connector.from),
            to: name(&connector.to),
        }
    };
    let arrows = connectors.iter().zip(1..).map(arrow).collect();
    Views { views, shapes, connectors, arrows, first_shapes, boxes }
}

impl Views {
    /// The views of stocks and flows, each with its index.
    pub fn diagrams(&self) -> impl Iterator<Item = (&View, u32)> {
        self.views.iter().zip(0..).filter(|(view, _)| view.is_diagram)
    }

    /// The index of the first shape of a variable or a module.
    pub fn shape_of(&self, name: &Key) -> Option<u32> {
        self.first_shapes.get(name).copied()
    }

    /// The indices of a group's boxes.
    pub fn boxes_of(&self, group: &Key) -> &[u32] {
        self.boxes.get(group).map_or(&[], Vec::as_slice)
    }

    pub fn last_uid(&self) -> i64 {
        self.views.iter().map(|view| view.last_uid).max().unwrap_or(0)
    }

    /// For each shape.
    pub fn shape_ids(&self) -> impl Iterator<Item = ShapeId> {
        let mut counts: FxHashMap<(u32, Subject), u32> = FxHashMap::default();
        self.shapes.iter().map(move |shape| {
            let subject = match (shape.kind, shape.uid) {
                (ShapeKind::Ghost, Some(uid)) => Subject::Ghost(uid),
                (kind, _) if kind.is_variable() => Subject::Variable(shape.name.key.clone()),
                (kind, _) => Subject::Other(kind, shape.name.key.clone()),
            };
            let count = counts.entry((shape.view, subject.clone())).or_default();
            *count += 1;
            ShapeId { view: shape.view, subject, nth: *count - 1 }
        })
    }
}
