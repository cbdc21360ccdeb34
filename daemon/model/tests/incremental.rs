//! What an edit recomputes, by salsa's own event log, and that the result is as if read afresh.

use fastrand::Rng;
use salsa::Database as _;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};
use stockflow_model::{Database, File, MemoryFiles, diagnostics};
use stockflow_syntax::{TextEdit, span};

struct Fixture {
    db: Database,
    file: File,
    executed: Arc<Mutex<Vec<salsa::DatabaseKeyIndex>>>,
}

impl Fixture {
    fn new(text: &str) -> Fixture {
        let executed = Arc::new(Mutex::new(Vec::new()));
        let log = executed.clone();
        let mut db = Database::observed(Arc::new(MemoryFiles::default()), move |event| {
            if let salsa::EventKind::WillExecute { database_key } = event.kind {
                log.lock().unwrap().push(database_key);
            }
        });
        let file = db.open(Path::new("/model.stmx"), text.into());
        Fixture { db, file, executed }
    }

    fn text(&self) -> &str {
        self.file.document(&self.db).unwrap().text()
    }

    fn problems(&self) -> Vec<String> {
        let describe = |d: &stockflow_model::Diagnostic| {
            format!("{:?} {:?} {} {}", d.code, d.range, d.message, d.hint)
        };
        diagnostics(&self.db, self.file).iter().map(describe).collect()
    }

    /// How often each query runs in checking the model after an edit.
    fn cost_of(&mut self, old: &str, new: &str) -> BTreeMap<String, usize> {
        self.problems();
        self.executed.lock().unwrap().clear();
        let start = self.text().find(old).unwrap();
        self.db.edit(self.file, &[TextEdit::new(span(start, start + old.len()), new)]);
        self.problems();
        let mut counts = BTreeMap::new();
        for key in self.executed.lock().unwrap().iter() {
            *counts
                .entry(self.db.ingredient_debug_name(key.ingredient_index()).into_owned())
                .or_default() += 1;
        }
        counts
    }
}

fn chain(count: usize) -> String {
    let variable =
        |n| format!("<aux name=\"v{n}\"><eqn>v{} + {n}</eqn><units>kg</units></aux>\n", n - 1);
    let shape = |n| {
        format!(
            "<aux name=\"v{n}\" x=\"{n}\" y=\"0\"/><connector><from>v{}</from><to>v{n}</to></connector>\n",
            n - 1
        )
    };
    let (variables, shapes): (String, String) = (1..count).map(|n| (variable(n), shape(n))).unzip();
    format!(
        r#"<xmile><sim_specs time_units="day"><start>0</start><stop>1</stop></sim_specs>
<dimensions><dim name="D"><elem name="p"/><elem name="q"/></dim></dimensions>
<model><variables>
<stock name="v0"><eqn>1</eqn><inflow>f</inflow><units>kg</units></stock>
<flow name="f"><eqn>SMTH1(SUM(a[*]), 2) + twice(M.y)</eqn></flow>
<aux name="a"><dimensions><dim name="D"/></dimensions><eqn>D * v1</eqn></aux>
<module name="M"><connect to="M.x" from=".v1"/></module>
{variables}</variables><views><view>{shapes}</view></views></model>
<model name="M"><variables><aux name="x" access="input"/><aux name="y"><eqn>x</eqn></aux></variables></model>
<macro name="twice"><parm>x</parm><eqn>2 * x</eqn></macro></xmile>"#
    )
}

#[test]
fn editing_one_equation_reparses_and_rechecks_no_other() {
    let cost = Fixture::new(&chain(2_000)).cost_of("v699 + 700", "v699 * nope");
    assert_eq!(cost["checked"], 1, "{cost:?}");
    assert!(!cost.contains_key("assembly") && !cost.contains_key("scope"), "{cost:?}");
}

#[test]
fn moving_a_shape_rechecks_nothing() {
    let cost = Fixture::new(&chain(2_000)).cost_of("x=\"700\"", "x=\"1234.5\"");
    assert!(cost.contains_key("views"), "{cost:?}");
    assert!(
        ["variables", "checked", "findings"].iter().all(|query| !cost.contains_key(*query)),
        "{cost:?}"
    );
}

#[test]
fn a_new_variable_rechecks_few_others() {
    let cost = Fixture::new(&chain(2_000))
        .cost_of("<aux name=\"v700\">", "<aux name=\"new\"><eqn>1</eqn></aux><aux name=\"v700\">");
    assert!((1..30).contains(&cost["checked"]), "{cost:?}");
}

#[test]
fn changing_units_rechecks_the_readers() {
    let mut fixture = Fixture::new(&chain(2_000));
    let cost = fixture.cost_of("700</eqn><units>kg", "700</eqn><units>m");
    assert!((2..30).contains(&cost["checked"]), "{cost:?}");
    assert!(
        fixture
            .problems()
            .iter()
            .any(|problem| problem.contains("`v701` is in kg, but its equation gives m"))
    );
}

#[test]
fn after_any_edits_the_diagnostics_are_those_of_a_fresh_load() {
    #[rustfmt::skip]
    let pieces = [
        "", "", "1", "v2", "v", "x", "+", "(", "[p]", " ", "M", "D", "m", "\"", "<", ">", "</aux>", "<aux name=\"v3\"><eqn>v9</eqn></aux>",
        "<inflow>v2</inflow>", "<conveyor><len>2</len></conveyor>", "<module name=\"M\"/>", "twice(v1)", "<leak/>",
    ];
    for seed in 0..30 {
        let mut random = Rng::with_seed(seed);
        let mut fixture = Fixture::new(&chain(if seed % 5 == 0 { 150 } else { 6 }));
        for round in 0..60 {
            let text = fixture.text();
            // Most edits start where a person's would: in a value or between two tags.
            let places: Vec<usize> = text.match_indices(['>', '"']).map(|(at, _)| at + 1).collect();
            let start = if random.u8(..5) == 0 {
                random.usize(..text.len())
            } else {
                places[random.usize(..places.len())]
            };
            let end = text.len().min(start + random.usize(..3) * random.usize(..2));
            let (old, new) = (text[start..end].to_owned(), pieces[random.usize(..pieces.len())]);
            fixture.db.edit(fixture.file, &[TextEdit::new(span(start, end), new)]);
            assert_eq!(
                fixture.problems(),
                Fixture::new(fixture.text()).problems(),
                "seed {seed}, round {round}"
            );
            if !fixture.file.document(&fixture.db).unwrap().errors().is_empty()
                && random.u8(..10) > 0
            {
                fixture
                    .db
                    .edit(fixture.file, &[TextEdit::new(span(start, start + new.len()), &old)]);
            }
        }
    }
}
