//! Only `formats` knows a format.

use crate::support::repository;
use std::path::{Path, PathBuf};

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}

fn crates() -> Vec<PathBuf> {
    let folders =
        ["daemon", "adapters"].map(|folder| std::fs::read_dir(repository().join(folder)).unwrap());
    folders.into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn only_formats_depends_on_the_xml_parser() {
    let uses_xml = |folder: &PathBuf| {
        std::fs::read_to_string(folder.join("Cargo.toml")).unwrap().contains("stockflow-xml.")
    };
    let users: Vec<PathBuf> = crates().into_iter().filter(uses_xml).collect();
    assert_eq!(users, [repository().join("daemon/formats")]);
}

#[test]
fn no_other_crate_names_a_tag() {
    let tags = [
        "xmile",
        "variables",
        "aux",
        "stock",
        "flow",
        "eqn",
        "dim",
        "dimensions",
        "units",
        "sim_specs",
        "gf",
        "element",
    ];
    let mut marks: Vec<String> =
        tags.iter().flat_map(|tag| [format!("<{tag}>"), format!("<{tag} ")]).collect();
    marks.extend(["\"eqn\"", "isee:", "access=", "`<model"].map(String::from));
    let others = crates()
        .into_iter()
        .filter(|folder| !folder.ends_with("formats") && !folder.ends_with("xml"));
    let sources: Vec<PathBuf> =
        others.flat_map(|folder| files_below(&folder.join("src"))).collect();
    assert!(sources.len() > 100);
    for path in sources {
        let text = std::fs::read_to_string(&path).unwrap();
        let product = text.split("#[cfg(test)]").next().unwrap();
        assert_eq!(
            marks.iter().find(|mark| product.contains(*mark)),
            None,
            "in {}",
            path.display()
        );
    }
}
