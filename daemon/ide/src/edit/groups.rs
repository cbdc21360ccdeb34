//! Groups, which Stella calls sectors and stella-mcp calls modules, and their boxes.

use super::{BoxFit, GroupBox, GroupSpec, GroupStyle, ModelEditor};
use crate::{Result, new_name};
use rustc_hash::{FxHashMap, FxHashSet};
use stockflow_items::*;
use stockflow_syntax::{Key, display_name};

impl ModelEditor<'_, '_> {
    fn groups(&mut self) -> &mut FxHashMap<Key, Id<Group>> {
        let ids = || self.items.ids::<Group>(self.position).into_iter().rev();
        self.index
            .groups
            .get_or_insert_with(|| ids().map(|id| (Key::new(&self.items[id].name), id)).collect())
    }

    fn group(&mut self, name: &str) -> Result<Id<Group>> {
        let hint = "`list_modules` lists them. These are groups of variables, not submodels.";
        self.groups()
            .get(&Key::new(name))
            .copied()
            .ok_or_else(|| Refusal::new(format!("there is no module `{name}`"), hint))
    }

    /// `renamed` is the group that is to have it, if that is there already.
    fn free_group_name<'n>(
        &mut self,
        name: &'n str,
        renamed: Option<Id<Group>>,
    ) -> Result<&'n str> {
        if self.group(new_name(name)?).is_ok_and(|other| Some(other) != renamed) {
            return refuse(format!("there is a module `{name}` already"), "Choose another name.");
        }
        new_name(name)
    }

    pub fn add_group(&mut self, spec: &GroupSpec) -> Result<()> {
        let name = self.free_group_name(&spec.name, None)?;
        let id = self.items.add(self.position, Group { name: name.into(), ..Group::default() });
        self.groups().insert(Key::new(name), id);
        self.add_members(name, spec.members.as_deref().unwrap_or_default())?;
        if let Some(frame) = &spec.view {
            self.set_group_box(name, frame)?;
        }
        match &spec.style {
            Some(style) if properties(style).next().is_some() => self.set_group_style(name, style),
            _ => Ok(()),
        }
    }

    fn member_keys(&self, group: Id<Group>) -> FxHashSet<Key> {
        self.items[group].members.iter().map(|member| member.key.clone()).collect()
    }

    pub fn add_members(&mut self, name: &str, members: &[String]) -> Result<()> {
        let group = self.group(name)?;
        let mut present = self.member_keys(group);
        for member in members {
            let name = Name::new(&self.items[self.variable(member)?].name);
            if present.insert(name.key.clone()) {
                self.items[group].members.push(name);
            }
        }
        Ok(())
    }

    pub fn remove_members(&mut self, name: &str, members: &[String]) -> Result<()> {
        let group = self.group(name)?;
        let present = self.member_keys(group);
        for member in members.iter().filter(|member| !present.contains(&Key::new(member))) {
            self.variable(member)?;
        }
        let unwanted: FxHashSet<Key> = members.iter().map(|member| Key::new(member)).collect();
        self.items[group].members.retain(|member| !unwanted.contains(&member.key));
        Ok(())
    }

    pub fn rename_group(&mut self, name: &str, new: &str) -> Result<()> {
        let group = self.group(name)?;
        let new = self.free_group_name(new, Some(group))?;
        self.items[group].name = new.into();
        for id in self.boxes(name) {
            self.items[id].name = Name::new(new);
        }
        Ok(())
    }

    /// Returns its name.
    pub fn delete_group(&mut self, name: &str) -> Result<String> {
        let group = self.group(name)?;
        for item in self.boxes(name).into_iter().map(|id| id.0).chain([group.0]) {
            self.items.remove(item);
        }
        Ok(display_name(&self.items[group].name).into())
    }

    fn boxes(&mut self, name: &str) -> Vec<Id<Shape>> {
        let key = Key::new(name);
        let added = self.diagram().added_boxes.get(&key).copied();
        self.views()
            .boxes_of(&key)
            .iter()
            .map(|&index| Id::new(self.position, index))
            .chain(added)
            .collect()
    }

    /// Its first box, which is added if there is none.
    pub(super) fn group_box(&mut self, name: &str) -> Result<Id<Shape>> {
        let group = self.group(name)?;
        if let Some(&first) = self.boxes(name).first() {
            return Ok(first);
        }
        let shape = Shape {
            view: self.view(),
            kind: ShapeKind::Group,
            name: Name::new(&self.items[group].name),
            ..Shape::default()
        };
        let id = self.items.add(self.position, shape);
        self.diagram().added_boxes.insert(Key::new(name), id);
        Ok(id)
    }

    pub fn set_group_box(
        &mut self,
        name: &str,
        &GroupBox { x, y, width, height }: &GroupBox,
    ) -> Result<()> {
        if width <= 0.0 || height <= 0.0 {
            return refuse(
                format!("a box cannot be {width} by {height}"),
                "Give a positive `width` and `height`.",
            );
        }
        let id = self.group_box(name)?;
        let shape = &mut self.items[id];
        shape.centre = Some(Point { x, y });
        shape.size = Some(Point { x: width, y: height });
        shape.unlocked.position = false;
        Ok(())
    }

    pub fn set_group_style(&mut self, name: &str, style: &GroupStyle) -> Result<()> {
        if let Some(side) = style
            .label_side
            .as_deref()
            .filter(|side| !["top", "bottom", "left", "right"].contains(side))
        {
            return refuse(
                format!("`label_side` cannot be `{side}`"),
                "Use top, bottom, left or right.",
            );
        } else if properties(style).next().is_none() {
            return refuse("no style is given", "Give a colour, a `font_size` or a `label_side`.");
        }
        let id = self.group_box(name)?;
        properties(style)
            .for_each(|(property, value)| self.items[id].style.set(property, Some(value)));
        Ok(())
    }

    /// Draws each box around its members. A group with no placed member is passed over.
    pub fn fit_group_boxes(&mut self, fit: &BoxFit) -> Result<()> {
        // Half of a shape lies beyond its centre.
        let margin = fit.padding.unwrap_or(40.0) + 23.0;
        for group in self.items.ids::<Group>(self.position) {
            let name = self.items[group].name.clone();
            if fit.only_missing == Some(true)
                && self.boxes(&name).into_iter().any(|id| self.items[id].size.is_some())
            {
                continue;
            }
            let shapes: Vec<Id<Shape>> =
                self.member_keys(group).iter().filter_map(|key| self.existing_shape(key)).collect();
            let centres: Vec<Point> =
                shapes.into_iter().filter_map(|id| self.items[id].centre).collect();
            let extent = |coordinate: fn(&Point) -> f64, least: f64| {
                let low = centres.iter().map(coordinate).reduce(f64::min)?;
                let high = centres.iter().map(coordinate).reduce(f64::max)?;
                Some((((low + high) / 2.0).round(), (high - low + 2.0 * margin).max(least).ceil()))
            };
            let across = extent(|centre| centre.x, fit.min_width.unwrap_or(180.0));
            let down = extent(|centre| centre.y, fit.min_height.unwrap_or(120.0));
            if let Some(((x, width), (y, height))) = across.zip(down) {
                self.set_group_box(&name, &GroupBox { x, y, width, height })?;
            }
        }
        Ok(())
    }
}

fn properties(style: &GroupStyle) -> impl Iterator<Item = (Property, &str)> {
    let all = [
        (Property::Color, &style.border_color),
        (Property::Background, &style.background),
        (Property::FontColor, &style.font_color),
        (Property::FontSize, &style.font_size),
        (Property::LabelSide, &style.label_side),
    ];
    all.into_iter().filter_map(|(property, value)| Some((property, value.as_deref()?)))
}
