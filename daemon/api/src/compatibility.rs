//! What stockflow cannot run or Stella would not accept, which strict mode refuses.

use crate::paging::PAGE;
use crate::{Detail, Error, ErrorCode, Problem};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::Path;
use stockflow_model::{Code, Db, Diagnostic, File, diagnostics};

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CompatMode {
    #[default]
    Permissive,
    Strict,
}

#[derive(Serialize, JsonSchema)]
pub struct Features {
    pub supported: bool,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Finding {
    pub code: &'static str,
    pub status: &'static str,
    pub message: String,
    pub count: usize,
    pub locations: Vec<String>,
}

fn with_code(db: &dyn Db, root: File, code: Code) -> impl Iterator<Item = &Diagnostic> {
    diagnostics(db, root).iter().filter(move |problem| problem.code == code).take(PAGE)
}

pub fn warnings(db: &dyn Db, root: File) -> Vec<String> {
    let all = [Code::UnsupportedFeature, Code::ReservedIdentifier]
        .into_iter()
        .flat_map(|code| with_code(db, root, code));
    all.map(|problem| problem.message.clone()).collect()
}

pub fn features(db: &dyn Db, root: File) -> Features {
    let mut by_message: indexmap::IndexMap<&str, Vec<String>> = Default::default();
    for problem in with_code(db, root, Code::UnsupportedFeature) {
        by_message.entry(&problem.message).or_default().push(problem.path.clone());
    }
    let finding = |(message, locations): (&str, Vec<String>)| Finding {
        code: Code::UnsupportedFeature.as_str(),
        status: "preserved_only",
        message: message.into(),
        count: locations.len(),
        locations,
    };
    Features {
        supported: by_message.is_empty(),
        findings: by_message.into_iter().map(finding).collect(),
    }
}

/// `verb` is what the model cannot be, such as "saved".
pub fn require(
    db: &dyn Db,
    folder: &Path,
    root: File,
    mode: Option<CompatMode>,
    verb: &str,
) -> Result<(), Error> {
    let [unsupported, reserved] = [Code::UnsupportedFeature, Code::ReservedIdentifier]
        .map(|code| with_code(db, root, code).collect::<Vec<_>>());
    let refusal = |problems: &[&Diagnostic]| {
        Error::from_problems(
            &format!("{verb} strictly"),
            Problem::all(db, folder, problems.iter().copied()),
        )
    };
    if mode != Some(CompatMode::Strict) {
        Ok(())
    } else if !unsupported.is_empty() {
        Err(refusal(&unsupported).with(Detail::Unsupported {
            feature_codes: [Code::UnsupportedFeature.as_str()],
            findings: features(db, root).findings,
        }))
    } else if !reserved.is_empty() {
        let subjects = reserved.iter().filter_map(|problem| problem.subject.as_deref());
        let identifiers = subjects.map(String::from).collect();
        let code = ErrorCode::ReservedIdentifier;
        let error = Error { code, category: code.category(), ..refusal(&reserved) };
        Err(error.with(Detail::Reserved { identifiers }))
    } else {
        Ok(())
    }
}
