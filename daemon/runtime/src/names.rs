//! The names of a program's variables and of their elements.

use serde::{Deserialize, Serialize};

/// Counts through the variables of all of a model's modules, each in file order.
pub type VariableId = u32;

/// Some elements of a variable, in row-major order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection {
    pub variable: VariableId,
    pub elements: Vec<u32>,
}

#[derive(Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Names {
    /// Indexed by [`VariableId`].
    pub variables: Vec<VariableName>,
    pub dimensions: Vec<Dimension>,
}

#[derive(PartialEq, Eq, Serialize, Deserialize)]
pub struct VariableName {
    /// `name` or `module.name`.
    pub label: String,
    /// Indices into [`Names::dimensions`].
    pub dimensions: Vec<u32>,
}

#[derive(PartialEq, Eq, Serialize, Deserialize)]
pub struct Dimension {
    pub len: u32,
    /// Empty if the elements are numbered.
    pub elements: Vec<String>,
}

impl Names {
    pub fn label(&self, variable: VariableId) -> &str {
        self.variables.get(variable as usize).map_or("", |name| &name.label)
    }

    /// `name[a,b]`, or just the name of a scalar.
    pub fn element_label(&self, variable: VariableId, element: u32) -> String {
        let Some(name) = self.variables.get(variable as usize) else { return String::new() };
        let mut subscripts = Vec::new();
        let mut outer = element;
        for &dimension in name.dimensions.iter().rev() {
            let Dimension { len, elements } = &self.dimensions[dimension as usize];
            let position = outer % len;
            outer /= len;
            let named = elements.get(position as usize).cloned();
            subscripts.insert(0, named.unwrap_or_else(|| (position + 1).to_string()));
        }
        if subscripts.is_empty() {
            return name.label.clone();
        }
        format!("{}[{}]", name.label, subscripts.join(","))
    }

    pub(crate) fn is_valid(&self) -> bool {
        let mut used = self.variables.iter().flat_map(|name| &name.dimensions);
        used.all(|&dimension| (dimension as usize) < self.dimensions.len())
            && self.dimensions.iter().all(|dimension| dimension.len > 0)
    }
}
