//! Models to start from: those built in, and the user's own, which hide them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;
use stockflow_api::{Disk, Error, ErrorCode};
use stockflow_formats::Document;
use stockflow_items::Kind;
use stockflow_model::FileSystem;

macro_rules! built_in {
    ($($name:literal)*) => {
        [$(($name, include_str!(concat!("../../templates/", $name, ".stmx")), include_str!(concat!("../../templates/", $name, ".meta.json")))),*]
    };
}

const BUILT_IN: [(&str, &str, &str); 10] = built_in!(
    "aging_chain" "bass_diffusion" "carbon_cycle_2box" "exponential_growth" "inventory_workforce"
    "logistic_growth" "lotka_volterra" "nutrient_box_2box" "overshoot_and_collapse" "sir"
);

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Builtin,
    User,
}

#[derive(Serialize, JsonSchema)]
pub struct Template {
    pub name: String,
    pub source: Source,
    pub path: String,
    #[serde(flatten)]
    pub about: About,
    pub stocks: usize,
    pub flows: usize,
    pub auxiliaries: usize,
    pub modules: usize,
    pub updated_at: String,
    #[serde(skip)]
    pub(crate) document: Document,
}

/// What `NAME.meta.json` holds.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct About {
    pub title: String,
    pub description: String,
    pub tags: Vec<String>,
}

/// A name or a tag with nothing in it that could lead out of a folder.
pub(crate) fn normalise(name: &str) -> String {
    let name = name.to_lowercase();
    let runs = name
        .split(|c| !matches!(c, 'a'..='z' | '0'..='9' | '.' | '_' | '-'))
        .filter(|run| !run.is_empty());
    runs.collect::<Vec<_>>().join("_").trim_matches(['.', '_', '-']).into()
}

fn user_disk(folder: &Path) -> std::io::Result<Disk> {
    let disk = Disk::default();
    disk.add_root(folder).map(|()| disk)
}

impl Template {
    /// `dated` is the file whose time counts as its own.
    fn new(
        name: &str,
        source: Source,
        path: String,
        dated: &Path,
        model: &[u8],
        about: &[u8],
    ) -> Template {
        let document = Document::from_bytes(Path::new(&path), model);
        let mut about = serde_json::from_slice::<About>(about).unwrap_or_default();
        let main = document.items().top_model().map(|position| &document.items().models[position]);
        let count = |kind| {
            main.map_or(0, |main| {
                main.variables.iter().filter(|variable| variable.kind == kind).count()
            })
        };
        if about.title.is_empty() {
            about.title = name.into();
        }
        let time = dated
            .metadata()
            .and_then(|metadata| metadata.modified())
            .unwrap_or(std::time::UNIX_EPOCH)
            .max(std::time::UNIX_EPOCH);
        let [stocks, flows, auxiliaries] = [Kind::Stock, Kind::Flow, Kind::Aux].map(count);
        let modules = main.map_or(0, |main| main.groups.len());
        let updated_at = humantime::format_rfc3339_seconds(time).to_string();
        Template {
            name: name.into(),
            source,
            path,
            about,
            stocks,
            flows,
            auxiliaries,
            modules,
            updated_at,
            document,
        }
    }
}

/// Those whose names are `wanted`, in order.
pub(crate) fn all(folder: &Path, wanted: impl Fn(&str) -> bool) -> Vec<Template> {
    let program = std::env::current_exe().unwrap_or_default();
    let mut all = BTreeMap::new();
    for (name, model, about) in BUILT_IN.into_iter().filter(|(name, ..)| wanted(name)) {
        let uri = format!("stella://templates/{name}");
        all.insert(
            name.to_owned(),
            Template::new(name, Source::Builtin, uri, &program, model.as_bytes(), about.as_bytes()),
        );
    }
    if let Ok(disk) = user_disk(folder) {
        for file in disk.list(&disk.root()).unwrap_or_default() {
            let (path, Some(stem)) = (disk.root().join(&file), file.strip_suffix(".stmx")) else {
                continue;
            };
            let name = normalise(stem);
            if wanted(&name)
                && let Ok(model) = disk.read(&path)
            {
                let about = disk.read(&path.with_extension("meta.json")).unwrap_or_default();
                all.insert(
                    name.clone(),
                    Template::new(
                        &name,
                        Source::User,
                        path.display().to_string(),
                        &path,
                        &model,
                        &about,
                    ),
                );
            }
        }
    }
    all.into_values().collect()
}

pub(crate) fn find(folder: &Path, name: &str) -> Result<Template, Error> {
    let wanted = normalise(name);
    all(folder, |name| name == wanted).pop().ok_or_else(|| {
        Error::new(
            ErrorCode::NotFound,
            format!("there is no template `{name}`"),
            "`list_templates` lists them.",
        )
    })
}

pub(crate) fn save(
    folder: &Path,
    name: &str,
    model: &[u8],
    about: &About,
    overwrite: bool,
) -> Result<Template, Error> {
    let name = normalise(name);
    if name.is_empty() {
        return Err(Error::invalid(
            "the template's name is empty",
            "Use letters from a to z, digits, `.`, `_` and `-`.",
        ));
    }
    let disk = std::fs::create_dir_all(folder)
        .and_then(|()| user_disk(folder))
        .map_err(|error| Error::writing(folder, &error))?;
    let paths = [".stmx", ".meta.json"].map(|suffix| disk.root().join(name.clone() + suffix));
    if !overwrite && disk.stamp(&paths[0]).is_some() {
        return Err(Error::invalid(
            format!("there is a template `{name}` already"),
            "Choose another name, or set `overwrite`.",
        ));
    }
    let [model_path, about_path] = paths;
    disk.write_all(&[
        (model_path, model.to_vec()),
        (about_path, format!("{:#}\n", serde_json::json!(about)).into_bytes()),
    ])?;
    find(folder, &name)
}
