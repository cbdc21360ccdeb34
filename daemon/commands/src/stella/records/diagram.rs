//! Shapes, connectors and groups.

use super::Records;
use schemars::JsonSchema;
use serde::Serialize;
use stockflow_api::Error;
use stockflow_api::paging::Page;
use stockflow_ide::edit::{GroupStyle, is_unlocked};
use stockflow_ide::underscored;
use stockflow_model::items::{self, Reference, Shape};
use stockflow_model::{InstanceId, VariableId};
use stockflow_syntax::xml::Element;
use stockflow_syntax::{Key, display_name};

#[derive(Serialize, JsonSchema)]
pub struct Point {
    pub x: Option<f64>,
    pub y: Option<f64>,
}

#[derive(Serialize, JsonSchema)]
pub struct Connector {
    pub uid: i64,
    pub from_var: String,
    pub from_display: String,
    pub to_var: String,
    pub to_display: String,
    pub angle: f64,
    pub angle_locked: bool,
    pub points: Vec<Point>,
    pub points_locked: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Group {
    pub key: String,
    pub name: String,
    pub members: Vec<String>,
    pub r#box: Frame,
    pub style: GroupStyle,
}

/// `x` and `y` are its centre.
#[derive(Serialize, JsonSchema)]
pub struct Frame {
    #[serde(flatten)]
    pub centre: Point,
    pub width: Option<f64>,
    pub height: Option<f64>,
}

impl From<Option<(f64, f64)>> for Point {
    fn from(point: Option<(f64, f64)>) -> Point {
        Point { x: point.map(|(x, _)| x), y: point.map(|(_, y)| y) }
    }
}

impl Point {
    pub(super) fn list(shape: Element<'_>) -> Vec<Point> {
        Shape::read(shape).points.into_iter().map(|point| Some(point).into()).collect()
    }
}

type Drawn<'db> = (i64, Element<'db>, &'db items::Connector);

impl<'db> Records<'db> {
    fn view_items(&self, instance: InstanceId) -> impl Iterator<Item = Element<'db>> {
        let model = self.instance(instance).model.element(self.db).element();
        let views = model.children_named("views").flat_map(|views| views.children_named("view"));
        views.chain(model.children_named("display")).flat_map(Element::children)
    }

    pub(super) fn shape(&self, id: VariableId) -> Option<Element<'db>> {
        let owner = self.flat.assembly.owner(id);
        let shapes = self.shapes[owner as usize].get_or_init(|| {
            let shapes: Vec<_> = self
                .view_items(owner)
                .filter(|item| matches!(item.name(), "stock" | "flow" | "aux"))
                .collect();
            shapes.into_iter().rev().map(|shape| (Key::new(&items::name(shape)), shape)).collect()
        });
        shapes
            .get(&self.flat.definition(id).key)
            .copied()
            .or_else(|| self.element(id).child("display"))
    }

    /// One without a uid is known by its place, as a negative number.
    fn drawn(&self, instance: InstanceId) -> impl Iterator<Item = Drawn<'db>> {
        let model = self.instance(instance).model;
        let elements = self.view_items(instance).filter(|item| item.name() == "connector");
        let with_uid = |(nth, (element, ends)): (i64, _)| {
            (items::number(element, "uid").map_or(-nth, |uid| uid as i64), element, ends)
        };
        (1..).zip(elements.zip(&model.diagram(self.db).connectors)).map(with_uid)
    }

    pub fn connectors(&self, page: &mut Page) -> Vec<Connector> {
        let mut all: Vec<Drawn<'db>> = self.drawn(0).collect();
        all.sort_by_key(|&(uid, ..)| uid);
        page.take(all).map(connector).collect()
    }

    pub fn connector(&self, instance: InstanceId, uid: i64) -> Result<Connector, Error> {
        let found = self.drawn(instance).find(|&(own, ..)| own == uid);
        found.map(connector).ok_or_else(|| Error::internal("a connector was lost"))
    }

    pub fn groups(&self) -> Vec<Group> {
        let boxes: rustc_hash::FxHashMap<_, _> = self
            .view_items(0)
            .filter(|item| item.name() == "group")
            .map(|own| (Key::new(&items::name(own)), own))
            .collect();
        let group = |group: items::Group| {
            let key = Key::new(&group.name);
            let drawn = boxes.get(&key).copied();
            let (shape, style) = (drawn.map(Shape::read).unwrap_or_default(), |name| {
                Some(drawn?.attribute(name)?.into_owned())
            });
            Group {
                key: underscored(&group.name),
                name: group.name.to_string(),
                members: group
                    .members
                    .iter()
                    .map(|member| display_name(&member.spelling).into())
                    .collect(),
                r#box: Frame {
                    centre: shape.centre.into(),
                    width: shape.size.map(|size| size.0),
                    height: shape.size.map(|size| size.1),
                },
                style: GroupStyle {
                    border_color: style("color"),
                    background: style("background"),
                    font_color: style("font_color"),
                    font_size: style("font_size"),
                    label_side: style("label_side"),
                },
            }
        };
        let mut groups: Vec<Group> = self.instance(0).model.groups(self.db).map(group).collect();
        groups.sort_by(|a, b| a.key.cmp(&b.key));
        groups
    }
}

fn connector((uid, element, ends): Drawn<'_>) -> Connector {
    let name = |end: &Option<Reference>| {
        end.as_ref().map_or(String::new(), |end| display_name(&end.spelling).into())
    };
    let (from, to, angle, points) =
        (name(&ends.from), name(&ends.to), items::number(element, "angle"), Point::list(element));
    Connector {
        uid,
        from_var: underscored(&from),
        from_display: from,
        to_var: underscored(&to),
        to_display: to,
        angle: angle.unwrap_or(0.0),
        angle_locked: angle.is_some() && !is_unlocked(element, "angle"),
        points_locked: !points.is_empty() && !is_unlocked(element, "points"),
        points,
    }
}
