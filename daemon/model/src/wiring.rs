//! Which flows fill and drain which stocks. It does not depend on equations.

use crate::db::{Db, File};
use crate::instances::{VariableId, assembly};
use rustc_hash::FxHashMap;
use stockflow_items::{Kind, Name, Store};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Wiring {
    variables: Vec<Ends>,
    /// The stocks that accumulate their own flows, which one that is a linked input does not.
    stocks: FxHashMap<VariableId, Flows>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Ends {
    source: Option<VariableId>,
    sink: Option<VariableId>,
    supply: Supply,
}

/// Where a variable's value comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Supply {
    #[default]
    Equation,
    Link,
    /// The conveyor, queue or oven that it flows out of.
    Store,
    /// The same, but its equation gives the fraction that leaks.
    Leak,
    /// It is a macro's parameter declared again, with an equation for trying the macro alone.
    Parameter,
}

#[derive(Debug, Default, PartialEq, Eq)]
struct Flows {
    inflows: Vec<VariableId>,
    outflows: Vec<VariableId>,
}

#[salsa::tracked]
pub fn wiring(db: &dyn Db, root: File) -> Wiring {
    let assembly = assembly(db, root);
    let mut wiring = Wiring {
        variables: vec![Ends::default(); assembly.variable_count() as usize],
        stocks: FxHashMap::default(),
    };
    for id in 0..assembly.variable_count() {
        let signature = assembly.signature(id);
        let instance = assembly.owner(id);
        let is_parameter =
            |first| first != id && assembly.signature(first).kind == Kind::MacroParameter;
        if assembly.link(id).is_some() {
            wiring.variables[id as usize].supply = Supply::Link;
        } else if assembly.instance_of(id).is_macro
            && assembly.local(instance, &signature.key).is_some_and(is_parameter)
        {
            wiring.variables[id as usize].supply = Supply::Parameter;
        } else if signature.kind == Kind::Stock {
            let resolve = |list: &[Name]| {
                list.iter().filter_map(|flow| assembly.local(instance, &flow.key)).collect()
            };
            let flows = Flows {
                inflows: resolve(&signature.inflows),
                outflows: resolve(&signature.outflows),
            };
            for &flow in &flows.inflows {
                wiring.variables[flow as usize].sink.get_or_insert(id);
            }
            // A conveyor's exit is its first outflow that is not marked as a leak.
            let exit = flows.outflows.iter().find(|&&flow| !assembly.signature(flow).is_leak);
            for flow in &flows.outflows {
                let ends = &mut wiring.variables[*flow as usize];
                if *ends.source.get_or_insert(id) == id && assembly.link(*flow).is_none() {
                    ends.supply = match signature.store {
                        Store::Reservoir => continue,
                        Store::Conveyor(_) if exit != Some(flow) => Supply::Leak,
                        _ => Supply::Store,
                    };
                }
            }
            wiring.stocks.insert(id, flows);
        }
    }
    wiring
}

impl Wiring {
    /// The stock that a flow drains.
    pub fn source(&self, flow: VariableId) -> Option<VariableId> {
        self.variables[flow as usize].source
    }

    /// The stock that a flow fills.
    pub fn sink(&self, flow: VariableId) -> Option<VariableId> {
        self.variables[flow as usize].sink
    }

    pub fn supply(&self, variable: VariableId) -> Supply {
        self.variables[variable as usize].supply
    }

    pub fn ignores_equation(&self, variable: VariableId) -> bool {
        !matches!(self.supply(variable), Supply::Equation | Supply::Leak)
    }

    pub fn inflows(&self, stock: VariableId) -> &[VariableId] {
        self.stocks.get(&stock).map_or(&[], |flows| &flows.inflows)
    }

    pub fn outflows(&self, stock: VariableId) -> &[VariableId] {
        self.stocks.get(&stock).map_or(&[], |flows| &flows.outflows)
    }

    /// The outflow at the end of a conveyor or an oven.
    pub fn exit(&self, stock: VariableId) -> Option<VariableId> {
        self.driven(stock, Supply::Store).next()
    }

    pub fn leaks(&self, stock: VariableId) -> Vec<VariableId> {
        self.driven(stock, Supply::Leak).collect()
    }

    /// The conveyor, queue or oven that a flow comes out of.
    pub(crate) fn driver(&self, flow: VariableId) -> Option<VariableId> {
        self.source(flow).filter(|_| matches!(self.supply(flow), Supply::Store | Supply::Leak))
    }

    fn driven(&self, stock: VariableId, supply: Supply) -> impl Iterator<Item = VariableId> {
        let is_driven = move |&flow: &VariableId| {
            self.source(flow) == Some(stock) && self.supply(flow) == supply
        };
        self.outflows(stock).iter().copied().filter(is_driven)
    }
}
