//! What defines a variable: its link, an override, imported data, or its equations and tables.

use super::{Lowerer, Port};
use crate::cells::{Cell, Cells, Tensor, size};
use crate::draft::{Kind, State};
use crate::op::{Op, Vector};
use crate::options::Purpose;
use std::sync::Arc;
use stockflow_items::{self as items, Field, Store};
use stockflow_model::hir::{Axis, Index, Read, Term};
use stockflow_model::imports::{Reading, Replacement};
use stockflow_model::{Code, Cover, Formula, Supply, Table, VariableId};
use stockflow_syntax::{Key, Number};

impl Lowerer<'_> {
    pub(super) fn define(&mut self, id: VariableId) {
        let (flat, definition) = (self.flat, self.flat.definition(id));
        if self.draft.is_too_large()
            || matches!(definition.kind, items::Kind::Table | items::Kind::MacroParameter)
        {
            return;
        } else if !self.scope.in_macro {
            self.draft.owner = id;
        }
        if definition.can_stop_run {
            self.caveat("an event that stops the run", "this run goes on to its stop time");
        }
        let port = if self.is_limited(id) { Port::Wanted } else { Port::Value };
        if let Some(source) = flat.assembly.link(id) {
            let linked = self.linked(id, source);
            let cells = self.overridden(id, linked, |_, _| None);
            self.bind(id, port, cells);
        } else if definition.kind == items::Kind::Stock {
            match definition.store {
                Store::Reservoir => self.reservoir(id),
                _ => self.discrete_stock(id),
            }
        } else if flat.wiring.ignores_equation(id) {
            if self.variant.pins(id) {
                let message = format!(
                    "`{}` is set by the stock that it drains, so it cannot be overridden",
                    flat.assembly.label(id)
                );
                self.refuse(Code::UnsupportedFeature, message);
            }
        } else if flat.wiring.supply(id) != Supply::Leak {
            let mut cells = self.value(id);
            let fills_store = flat
                .wiring
                .sink(id)
                .is_some_and(|stock| flat.definition(stock).store != Store::Reservoir);
            if flat.is_non_negative(id) || fills_store {
                cells = self.draft.compute(Vector::Positive, self.len(id), &[&cells]);
            }
            self.bind(id, port, cells);
        }
    }

    /// The value of a variable's equation: for a stock its initial value, and for a leak its fraction.
    pub(super) fn value(&mut self, id: VariableId) -> Cells {
        let (flat, checked, len) = (self.flat, self.flat.checked(id), self.len(id));
        let can_vary = !self.scope.in_macro && checked.field(Field::Initial).is_empty();
        let literal = |element| {
            let formula = checked
                .formula(Field::Value, element)
                .filter(|_| can_vary && checked.table(element).is_none());
            formula?.expr.literal()
        };
        let constant = |_: &Self, element| match flat.imports.in_force(id, checked, element) {
            Some((
                &Replacement::Constant(Number(value)) | &Replacement::Overwrite(Number(value)),
                _,
            )) => Some(value),
            Some((Replacement::Series(..), _)) => None,
            _ => literal(element),
        };
        let mut cells = self.draft.number(0.0);
        if (0..checked.len).any(|element| constant(self, element).is_none()) {
            let is_given = |element| {
                checked.table(element).is_some()
                    || flat.imports.in_force(id, checked, element).is_some()
            };
            if (0..checked.len).any(|element| {
                checked.formula(Field::Value, element).is_none()
                    && !is_given(element)
                    && !self.variant.pins(id)
            }) {
                self.refuse(
                    Code::MissingEquation,
                    format!("`{}` has neither an equation nor a link", flat.assembly.label(id)),
                );
            }
            cells = self.field(id, Field::Value, cells);
            cells = self.through_tables(id, cells);
            if !checked.field(Field::Initial).is_empty() {
                let initial = self.field(id, Field::Initial, cells.clone());
                cells = self.draft.add(Kind::Phased, len, [initial, cells]);
            }
            cells = self.with_series(id, cells);
        }
        self.overridden(id, cells, constant)
    }

    /// One field of a variable, with `absent` for the elements that have no equation for it.
    pub(super) fn field(&mut self, id: VariableId, field: Field, absent: Cells) -> Cells {
        let (mut cells, mut formulas) = (absent, self.flat.checked(id).field(field));
        if let [all @ Formula { cover: Cover::All, .. }, rest @ ..] = formulas {
            let tensor = self.formula(id, all);
            (cells, formulas) = (self.spread(&tensor, &self.axes(id)), rest);
        }
        let mut patches = Vec::with_capacity(formulas.len());
        for formula in formulas {
            if let Cover::Element(element) = formula.cover {
                let tensor = self.formula(id, formula);
                patches.push((element, self.spread(&tensor, &self.scope.outer.clone())));
            }
        }
        self.patched(id, cells, patches)
    }

    pub(super) fn formula(&mut self, id: VariableId, formula: &Formula) -> Tensor {
        self.enter(id, formula);
        // Listed contents go straight to their device.
        if Self::is_list(formula) { self.number(0.0) } else { self.expr(&formula.expr) }
    }

    pub(super) fn enter(&mut self, id: VariableId, formula: &Formula) {
        self.instance = self.flat.assembly.owner(id);
        self.context =
            if formula.cover == Cover::All { self.axes(id) } else { self.scope.outer.clone() };
    }

    /// Replaces some elements. Each patch has a cell for each of the scope's outer positions.
    pub(super) fn patched(
        &mut self,
        id: VariableId,
        cells: Cells,
        patches: Vec<(u32, Cells)>,
    ) -> Cells {
        if patches.is_empty() || !self.draft.reserve(self.len(id) as usize) {
            return cells;
        }
        let mut all: Vec<Cell> = (0..self.len(id)).map(|at| cells.get(at)).collect();
        for (element, patch) in patches {
            for outer in 0..size(&self.scope.outer) {
                all[(outer * self.flat.checked(id).len + element) as usize] = patch.get(outer);
            }
        }
        all.into_iter().collect()
    }

    /// Gives slots that a run can set to the elements that are constant or overridden.
    pub(super) fn overridden(
        &mut self,
        id: VariableId,
        cells: Cells,
        constant: impl Fn(&Self, u32) -> Option<f64>,
    ) -> Cells {
        let (len, pins) = (self.flat.checked(id).len, self.variant.pins(id));
        let pinned = |element| (pins && self.variant.pins_element(id, element)).then_some(f64::NAN);
        let constants = (0..len)
            .filter_map(|element| Some((element, constant(self, element).or(pinned(element))?)));
        let (elements, values): (Vec<u32>, Vec<f64>) = constants.unzip();
        if elements.is_empty() {
            return cells;
        }
        let mut parameters = self.draft.values(values.into());
        self.out.parameters.push((id, elements.clone(), parameters.clone()));
        if self.variant.options.purpose == Purpose::Steering
            && self.flat.definition(id).kind != items::Kind::Stock
        {
            let count = elements.len() as u32;
            let held = self.draft.add_node(Kind::Alias, count, []);
            let arguments = [parameters, Cells::of(held, count)];
            parameters = self.draft.add(Kind::State(State::Previous), count, arguments);
            self.draft.bind(held, parameters.clone());
            self.out.dials.push((id, elements.clone(), parameters.clone()));
        }
        match elements.len() == len as usize {
            true => parameters,
            false => self.patched(
                id,
                cells,
                elements
                    .iter()
                    .zip(0..)
                    .map(|(&element, at)| (element, parameters.one(at)))
                    .collect(),
            ),
        }
    }

    fn through_tables(&mut self, id: VariableId, inputs: Cells) -> Cells {
        let (checked, len) = (self.flat.checked(id), self.len(id));
        if checked.tables.is_empty() {
            return inputs;
        } else if let ([(Cover::All, table)], false) =
            (&checked.tables[..], self.flat.imports.touch(id))
        {
            let table = self.table_id(table.clone());
            return self.draft.compute(Vector::Lookup(table), len, &[&inputs]);
        }
        let mut look_up = |at: u32| match self.flat.table(id, at % checked.len) {
            Some(table) => {
                let table = self.table_id(table);
                self.draft.compute(Vector::Lookup(table), 1, &[&inputs.one(at)]).get(0)
            }
            None => inputs.get(at),
        };
        (0..len).map(&mut look_up).collect()
    }

    fn with_series(&mut self, id: VariableId, own: Cells) -> Cells {
        let (flat, mut patches) = (self.flat, Vec::new());
        for element in (0..flat.checked(id).len).take_while(|_| flat.imports.touch(id)) {
            if let Some((Replacement::Series(table, reading), _)) =
                flat.imports.in_force(id, flat.checked(id), element)
            {
                patches.push((element, self.series(table, *reading, own.one(element))));
            }
        }
        self.patched(id, own, patches)
    }

    fn series(&mut self, table: &Arc<Table>, reading: Reading, own: Cells) -> Cells {
        let (id, now) = (self.table_id(table.clone()), self.times.now.clone());
        let value = self.draft.compute(Vector::Lookup(id), 1, &[&now]);
        let applies = match reading {
            Reading::Everywhere => return value,
            Reading::Forward => return self.draft.compute(Op::NextPoint(id), 1, &[&now]),
            Reading::AtPoints => self.draft.compute(Op::IsPoint(id), 1, &[&now]),
            Reading::WithinData => {
                let [first, last] =
                    <[f64; 2]>::from(table.domain()).map(|time| self.draft.number(time));
                let begun = self.draft.compute(Vector::LessEqual, 1, &[&first, &now]);
                let unfinished = self.draft.compute(Vector::LessEqual, 1, &[&now, &last]);
                self.draft.compute(Vector::And, 1, &[&begun, &unfinished])
            }
        };
        self.draft.compute(Vector::Select, 1, &[&applies, &value, &own])
    }

    pub(super) fn linked(&mut self, id: VariableId, source: VariableId) -> Cells {
        let (read, axes) = (self.aligned(source, id), self.axes(id));
        let tensor = self.read_variable(source, &read);
        self.spread(&tensor, &axes)
    }

    /// A read of `other` from each element of `own`: by dimension where they share it, else in order.
    ///
    /// Where `other` has more dimensions, those that are left over get a fixed index.
    pub(super) fn aligned(&self, other: VariableId, own: VariableId) -> Read {
        let environment = self.flat.environment;
        let [own, other] = [own, other].map(|id| &self.flat.checked(id).dimensions);
        let mut open: Vec<usize> = (0..own.len()).collect();
        let mut by_name =
            |&dimension| Some(open.remove(open.iter().position(|&at| own[at] == dimension)?));
        let places: Vec<Option<usize>> = other.iter().map(&mut by_name).collect();
        let mut open = open.into_iter();
        let index = |(place, &dimension): (Option<usize>, _)| match place.or_else(|| open.next()) {
            Some(at) => {
                let axis = Axis { id: at as u32, len: environment[own[at]].len };
                Index::Along(axis, environment[own[at]].map_to(&environment[dimension]))
            }
            None => Index::Fixed(0),
        };
        Read {
            path: Key::default().into(),
            indices: places.into_iter().zip(other).map(index).collect(),
        }
    }

    /// Whether a stock's initial equation lists its contents item by item.
    pub(super) fn is_list(formula: &Formula) -> bool {
        matches!(formula.expr.term, Term::List(_) | Term::Array(..))
    }
}
