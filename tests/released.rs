//! What released versions have stored keeps opening. The samples are never regenerated.

use crate::support::{Folder, Outcome, repository};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// A copy of what 0.2.0 stored.
fn samples() -> Folder {
    let folder = Folder::new();
    let source = repository().join("tests/fixtures/released/0.2.0");
    for inner in ["", "shards", "templates"] {
        for entry in source.join(inner).read_dir().unwrap().map(Result::unwrap) {
            if entry.path().is_file() {
                let name = std::path::Path::new(inner).join(entry.file_name());
                folder.write(name.to_str().unwrap(), std::fs::read(entry.path()).unwrap());
            }
        }
    }
    folder
}

fn run(folder: &Folder, line: &str) -> Outcome {
    folder.run(&line.split(' ').collect::<Vec<_>>())
}

const SWEEP: &str =
    "sweep epidemic.stmx --vary infectivity=0.03:0.07 --output max:Infected --samples 40";

#[test]
fn checks_pass() {
    let outcome = run(&samples(), "verify epidemic.stmx");
    assert_eq!(outcome.status, 0, "{}{}", outcome.stdout, outcome.stderr);
    assert!(outcome.stdout.contains("with epidemic.checks"), "{}", outcome.stdout);
}

#[test]
fn models_give_their_rows_and_save_unchanged() {
    let folder = samples();
    // A listing has its variables in another order, and the sample has only some of the rows.
    let rows = |csv: &str| -> Vec<BTreeMap<String, String>> {
        let mut lines = csv.lines().map(|line| line.split(',').map(String::from));
        let headings = lines.next().unwrap();
        lines.map(|cells| headings.clone().zip(cells).collect()).collect()
    };
    let expected = rows(&folder.read("laid-out.csv"));
    assert_eq!(expected.len(), 11);
    for name in ["hospital.stmx", "hospital.eqn", "laid-out.stmx"] {
        let results = rows(&run(&folder, &format!("run {name} --csv -")).stdout);
        for row in &expected {
            assert!(results.contains(row), "{name}: {row:?}");
        }
        let copy = format!("copy-{name}");
        let arguments =
            json!({"filepath": copy, "auto_layout": name != "hospital.stmx"}).to_string();
        assert_eq!(folder.run(&["call", "save_model", &arguments, "--model", name]).status, 0);
        assert_eq!(folder.read(&copy), folder.read(name));
    }
}

#[test]
fn a_template_loads() {
    let folder = samples();
    let mut command = folder.command(&["call", "load_template", r#"{"template_name": "town"}"#]);
    let outcome = Outcome::of(command.env("STELLA_MCP_TEMPLATE_DIR", folder.path("templates")));
    let reply: Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert_eq!(reply["template"]["source"], "user", "{reply}");
    assert_eq!(reply["model"]["counts"]["stocks"], 3);
}

#[test]
fn shards_merge_with_a_warning() {
    let folder = samples();
    let outcome = run(&folder, &format!("{SWEEP} --merge 2 --csv -"));
    assert_eq!(outcome.stdout, folder.read("merged.csv"), "{}", outcome.stderr);
    assert!(outcome.stderr.contains("their model cannot be compared"), "{}", outcome.stderr);
}

#[test]
fn shards_of_another_request_are_refused() {
    let folder = samples();
    for (old, new) in [
        ("40", "42"),
        ("0.07", "0.08"),
        ("max:", "mean:"),
        ("40", "40 --seed 1"),
        ("40", "40 --bands"),
    ] {
        let outcome = run(&folder, &format!("{} --merge 2", SWEEP.replace(old, new)));
        assert!(
            outcome.status == 1 && outcome.stderr.contains("file_exists"),
            "{new}: {}",
            outcome.stderr
        );
    }
    let name = "shards/shard-2-of-2.json";
    folder.write(name, folder.read(name).replace(r#""study":"c"#, r#""study":"d"#));
    assert!(
        run(&folder, &format!("{SWEEP} --merge 2")).stderr.contains("another model or request")
    );
}

#[test]
fn a_new_shard_records_its_request_and_its_format() {
    let folder = samples();
    let name = "new/shard-1-of-1.json";
    run(&folder, &format!("{SWEEP} --shards new --shard 1/1"));
    let mut shard: Value = serde_json::from_str(&folder.read(name)).unwrap();
    assert_eq!(shard["request"]["parameters"][0]["distribution"], "uniform(0.03, 0.07)");
    let merge =
        |options: &str| run(&folder, &format!("{SWEEP} --shards new --merge 1 --csv -{options}"));
    assert_eq!(merge("").stdout, folder.read("merged.csv"));
    assert!(merge(" --seed 1").stderr.contains("differs in `seed`"));
    shard["format"] = 2.into();
    folder.write(name, shard.to_string());
    assert!(merge("").stderr.contains("has the format 2"));
}
