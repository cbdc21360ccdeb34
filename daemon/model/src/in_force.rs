//! The value in force: whether an element's equation holds, or what takes its place.

use crate::imports::{Imports, Origin, Replacement};
use crate::{Checked, Flat, Supply, VariableId};

/// What gives an element its value in a run, unless a scenario overrides it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InForce<'a> {
    Equation,
    /// The variable of another model that it is linked to.
    Link(VariableId),
    /// The conveyor, queue or oven that it flows out of.
    Store(VariableId),
    /// Imported data, or the position of a control.
    Replaced(&'a Replacement, Origin),
}

impl Imports {
    /// What takes the place of an element's own equation or graph, if anything does.
    pub fn in_force(
        &self,
        variable: VariableId,
        checked: &Checked,
        element: u32,
    ) -> Option<(&Replacement, Origin)> {
        let (replacement, origin) = self.get(variable, element)?;
        let applies = match replacement {
            Replacement::Overwrite(_) => checked.can_be_overwritten(element),
            Replacement::Points(_) | Replacement::Table(_) => checked.table(element).is_some(),
            Replacement::Constant(_) | Replacement::Series(..) => true,
        };
        applies.then_some((replacement, *origin))
    }
}

impl<'db> Flat<'db> {
    pub fn in_force(&self, variable: VariableId, element: u32) -> InForce<'db> {
        if let Some(source) = self.assembly.link(variable) {
            return InForce::Link(source);
        } else if let Some(store) =
            self.wiring.source(variable).filter(|_| self.wiring.supply(variable) == Supply::Store)
        {
            return InForce::Store(store);
        }
        match self.imports.in_force(variable, self.checked(variable), element) {
            Some((replacement, origin)) => InForce::Replaced(replacement, origin),
            None => InForce::Equation,
        }
    }

    /// Each element whose equation or graph gives way to data or a control, in order.
    pub fn replaced(
        &self,
        variable: VariableId,
    ) -> impl Iterator<Item = (u32, &'db Replacement, Origin)> {
        let elements = 0..if self.imports.touch(variable) { self.checked(variable).len } else { 0 };
        elements.filter_map(move |element| match self.in_force(variable, element) {
            InForce::Replaced(replacement, origin) => Some((element, replacement, origin)),
            _ => None,
        })
    }
}
