//! A rename never changes a result, however many things share a name.

use crate::support::{Caller, Folder, Protocol};
use fastrand::Rng;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// Variables, dimensions, elements, submodels, macros and parameters all take their names from these.
const NAMES: &[&str] = &["a", "b", "c", "d", "e", "f", "g", "pi", "sum"];
const FRESH_NAMES: &[&str] = &["new one", "x.y", "if", "2", "time", "A_", "q&r", "max"];
const KINDS: [&str; 5] = ["variable", "dimension", "element", "submodel", "macro"];

struct Variable {
    name: &'static str,
    tag: &'static str,
    dimension: Option<&'static str>,
    /// Each element has an equation of its own.
    is_listed: bool,
    /// Any more that it holds, as XML.
    extra: String,
    equation: String,
}

struct Generated {
    dimensions: Vec<(&'static str, Vec<&'static str>)>,
    /// The top model's, and the one inside that.
    modules: [&'static str; 2],
    /// Its name and its parameter's.
    function: Option<[&'static str; 2]>,
    /// The top model's and those of the submodels.
    models: [Vec<Variable>; 3],
}

fn distinct(random: &mut Rng, count: usize) -> Vec<&'static str> {
    let mut names = NAMES.to_vec();
    random.shuffle(&mut names);
    names.truncate(count);
    names
}

fn name(random: &mut Rng) -> &'static str {
    random.choice(NAMES).unwrap()
}

/// Most of these make no sense. The checker picks out those that do.
fn term(random: &mut Rng) -> String {
    let [x, y, z] = [(); 3].map(|()| name(random));
    match random.usize(..15) {
        0 | 1 => x.into(),
        2 | 3 => format!("{x}[{y}]"),
        4 => format!("{x}[{y} + 1]"),
        5 => format!("{x}[{y}.{z}]"),
        6 => format!("SUM({x}[*])"),
        7 => format!("SUM({x}[*:{y}])"),
        8 => format!("SUM({x}[{y}:{z}])"),
        9 => format!("{x}.{y}"),
        10 => format!("{x}({y})"),
        11 => format!("SIZE({x})"),
        12 => format!("({x} = {y}.{z})"),
        13 => format!("{x}.{y}.{z}"),
        _ => format!("{x}[{y}[{z}]]"),
    }
}

impl Generated {
    fn new(random: &mut Rng, is_xmile: bool) -> Generated {
        let dimensions: Vec<_> =
            distinct(random, 2).into_iter().map(|name| (name, distinct(random, 3))).collect();
        let models = [7, 5, 3].map(|count| {
            let names = distinct(random, count);
            let variable = |(nth, &name): (usize, &&'static str)| {
                let (tag, extra) = match nth {
                    0 => ("stock", format!("<inflow>{}</inflow>", names[1])),
                    1 => ("flow", String::new()),
                    3 => ("aux", "<gf><xpts>0,50</xpts><ypts>3,7</ypts></gf>".into()),
                    _ => ("aux", String::new()),
                };
                let dimension =
                    (nth > 3 && random.bool()).then(|| random.choice(&dimensions).unwrap().0);
                let is_listed = dimension.is_some() && random.bool();
                let equation = if dimension.is_some() && !is_listed {
                    "11, 23, 37".into()
                } else {
                    random.usize(1..4).to_string()
                };
                Variable { name, tag, dimension, is_listed, extra, equation }
            };
            names.iter().enumerate().map(variable).collect()
        });
        let function = is_xmile.then(|| [name(random), name(random)]);
        let modules = distinct(random, 2).try_into().unwrap();
        Generated { dimensions, modules, function, models }
    }

    fn elements(&self, variable: &Variable) -> &[&'static str] {
        let dimension = self.dimensions.iter().find(|(name, _)| Some(*name) == variable.dimension);
        dimension.map_or(&[], |(_, elements)| elements)
    }

    /// What stands before the names of a model's variables.
    fn prefix(&self, model: usize) -> String {
        self.modules[..model].iter().map(|module| format!("{module}.")).collect()
    }

    /// The last variable of each model, or one element of it, as controls and charts name it.
    fn labels(&self) -> impl Iterator<Item = String> {
        self.models.iter().enumerate().map(|(model, variables)| {
            let variable = variables.last().unwrap();
            let subscript = self.elements(variable).last().map(|element| format!("[{element}]"));
            format!("{}{}{}", self.prefix(model), variable.name, subscript.unwrap_or_default())
        })
    }

    fn text(&self) -> String {
        let dimension = |(name, elements): &(&str, Vec<&str>)| {
            let elements: String =
                elements.iter().map(|element| format!("<elem name=\"{element}\"/>")).collect();
            format!("<dim name=\"{name}\">{elements}</dim>")
        };
        let variable = |variable: &Variable| {
            let Variable { name, tag, dimension, is_listed, extra, equation } = variable;
            let dimensions = dimension.map_or(String::new(), |name| {
                format!("<dimensions><dim name=\"{name}\"/></dimensions>")
            });
            let element = |(nth, element)| {
                format!("<element subscript=\"{element}\"><eqn>{nth} + {equation}</eqn></element>")
            };
            let equations = match is_listed {
                true => self.elements(variable).iter().enumerate().map(element).collect(),
                false => format!("<eqn>{equation}</eqn>"),
            };
            format!("<{tag} name=\"{name}\">{dimensions}{equations}{extra}</{tag}>\n")
        };
        let [top, middle, innermost] =
            self.models.each_ref().map(|model| model.iter().map(variable).collect::<String>());
        let function = self.function.map_or(String::new(), |[name, parameter]| {
            format!("<macro name=\"{name}\"><parm>{parameter}</parm><eqn>{parameter} * 3 + 1</eqn></macro>")
        });
        let dimensions: String = self.dimensions.iter().map(dimension).collect();
        let [outer, inner] = self.modules;
        let module = |model: usize, source_prefix: &str| {
            let name = self.modules[model];
            let input = self.models[model + 1][2].name;
            let source = self.models[model][0].name;
            format!(
                "<module name=\"{name}\"><connect to=\"{name}.{input}\" from=\"{source_prefix}{source}\"/></module>"
            )
        };
        let [outer_module, inner_module] = [module(0, "."), module(1, "")];
        // A listing has no controls, as it has no macros.
        let controlled = self.labels().take(if self.function.is_some() { 2 } else { 0 });
        let controls: String = controlled
            .map(|label| format!("<isee:control name=\"{label}\" value=\"97\"/>"))
            .collect();
        let plots: String =
            self.labels().map(|label| format!("<plot><entity name=\"{label}\"/></plot>")).collect();
        format!(
            "<xmile><sim_specs><start>0</start><stop>2</stop><dt>1</dt></sim_specs><dimensions>{dimensions}</dimensions>{function}\n\
             <isee:controls>{controls}</isee:controls>\n\
             <model><variables>{top}{outer_module}</variables><views><view><graph>{plots}</graph></view></views></model>\n\
             <model name=\"{outer}\"><variables>{middle}{inner_module}</variables></model>\n\
             <model name=\"{inner}\"><variables>{innermost}</variables></model></xmile>"
        )
    }

    /// Tries terms in each equation, and keeps those with which the model still runs.
    fn grow(&mut self, random: &mut Rng, caller: &mut Caller) {
        for _ in 0..60 {
            let model = *random.choice(&[0, 0, 0, 0, 1, 1, 2]).unwrap();
            let nth = random.usize(..self.models[model].len());
            let old = self.models[model][nth].equation.clone();
            let kept = if old.contains(',') { "5" } else { &old };
            self.models[model][nth].equation =
                format!("{kept} + {} * {}", random.usize(2..9), term(random));
            if results(caller, Some(&self.text())).is_none() {
                self.models[model][nth].equation = old;
            }
        }
    }
}

/// The values of every series, without their names. `None` if the model does not run.
fn results(caller: &mut Caller, text: Option<&str>) -> Option<Vec<String>> {
    if let Some(text) = text {
        caller.call("delete_model", json!({"model_id": "m"}));
        assert_eq!(
            caller.call("load_source", json!({"text": text, "model_id": "m"}))["error"],
            Value::Null
        );
    }
    let names = caller.call("query", json!({}))["names"].take();
    let run = caller.call("simulate", json!({"include": names}));
    let mut series: Vec<String> =
        run["series"].as_array()?.iter().map(|series| series["points"].to_string()).collect();
    series.sort();
    Some(series)
}

/// The values of what the chart shows.
fn charted(caller: &mut Caller) -> Vec<Value> {
    let xml = caller.call("get_model_xml", json!({"auto_layout": false}))["xml"].take();
    let entities = xml.as_str().unwrap().split("<entity name=\"").skip(1);
    let values = entities.map(|rest| {
        let label = rest.split('"').next().unwrap().replace("&quot;", "\"").replace("&amp;", "&");
        let mut table = caller.call("get_results", json!({"include": [label]}));
        assert!(table["rows"].is_array(), "{table} for {label} in\n{}", xml.as_str().unwrap());
        table["rows"].take()
    });
    values.collect()
}

#[test]
fn no_rename_changes_a_result() {
    let folder = Folder::new();
    let mut caller = Caller::start(&folder, Protocol::Rpc, ".");
    let mut random = Rng::with_seed(1);
    let mut accepted: BTreeMap<&str, usize> = BTreeMap::new();
    let models = std::env::var("RENAME_MODELS").map_or(24, |count| count.parse().unwrap());
    for round in 0..models {
        let is_listing = round % 3 == 2;
        let mut model = Generated::new(&mut random, !is_listing);
        model.grow(&mut random, &mut caller);
        let mut expected =
            results(&mut caller, Some(&model.text())).unwrap_or_else(|| panic!("{}", model.text()));
        if is_listing {
            let listing =
                caller.call("get_equations", json!({}))["text"].as_str().unwrap().to_owned();
            assert_eq!(results(&mut caller, Some(&listing)).as_ref(), Some(&expected), "{listing}");
        }
        assert!(expected.len() >= 15, "{expected:?}");
        let chart = (!is_listing).then(|| charted(&mut caller));
        assert!(chart.as_ref().is_none_or(|series| series.len() == 3));
        for _ in 0..80 {
            let kind = *random.choice(&KINDS).unwrap();
            let depth = if kind == "variable" { random.usize(..3) } else { 0 };
            let old = format!("{}{}", model.prefix(depth), name(&mut random));
            let pool = if random.usize(..3) == 0 { FRESH_NAMES } else { NAMES };
            let new = *random.choice(pool).unwrap();
            let before = caller.call("get_equations", json!({}))["text"].take();
            let reply =
                caller.call("rename", json!({"kind": kind, "old_name": old, "new_name": new}));
            if reply["error"].is_null() {
                *accepted.entry(kind).or_default() += 1;
                let found = results(&mut caller, None).unwrap_or_default();
                assert_eq!(
                    found,
                    std::mem::replace(&mut expected, found.clone()),
                    "the {kind} {old} as {new}, in\n{}",
                    before.as_str().unwrap()
                );
                assert_eq!(
                    (!is_listing).then(|| charted(&mut caller)),
                    chart,
                    "the {kind} {old} as {new}"
                );
                if kind == "submodel"
                    && let Some(module) = model.modules.iter_mut().find(|module| **module == old)
                {
                    *module = new;
                }
            } else {
                assert_eq!(reply["error"]["code"], "invalid_input", "{reply}");
            }
        }
    }
    assert!(KINDS.iter().all(|kind| accepted.get(kind) > Some(&10)), "{accepted:?}");
}
