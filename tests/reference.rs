//! The generated pages of the manual are current, and their examples do what they say.

use crate::support::{Folder, repository, xmile};
use expect_test::expect_file;
use stockflow_commands::reference::{PAGES, diagnostic_examples};

#[test]
fn pages_match_the_code() {
    for (name, page) in PAGES {
        expect_file![repository().join(format!("docs/reference/{name}.md"))].assert_eq(&page());
    }
}

#[test]
fn each_diagnostic_example_has_its_problem() {
    for (code, example) in diagnostic_examples() {
        let folder = Folder::new();
        let specs = if example.contains("<sim_specs") {
            ""
        } else {
            "<sim_specs><start>0</start><stop>1</stop></sim_specs>"
        };
        let text = match example {
            "<html/>" => example.to_owned(),
            _ if example.contains("<model") => format!("<xmile>{specs}{example}</xmile>"),
            _ => xmile("", example),
        };
        let (name, text) = if example.starts_with('<') {
            ("model.stmx", text)
        } else {
            ("model.eqn", example.into())
        };
        folder.write(name, text);
        folder.write("words.csv", "price\ncheap\n");
        let report = folder.run(&["check", name, "--format", "json"]).stdout;
        assert!(report.contains(&format!("\"code\":\"{code}\"")), "{code}: {report}");
    }
}

#[test]
fn examples_check_clean_and_run() {
    let (folder, examples) = (Folder::new(), repository().join("examples"));
    let checked = folder.run(&["check", examples.to_str().unwrap()]).stdout;
    assert!(checked.ends_with("0 errors, 0 warnings.\n"), "{checked}");
    for path in examples.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if path.extension().is_some_and(|extension| extension == "stmx") {
            let outcome = folder.run(&["run", path.to_str().unwrap()]);
            assert_eq!((outcome.status, &*outcome.stderr), (0, ""), "{}", path.display());
        }
    }
}
