//! `verify`.

use super::{Basis, Job, closing, shown};
use crate::{Output, lines};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use stockflow_analysis::verification::{Verdict, Verification, Witness};
use stockflow_api::{Error, ErrorCode};
use stockflow_syntax::Charset;
use stockflow_workspace::{Session, Target};

#[derive(Default, Deserialize, JsonSchema)]
pub struct Checks {
    /// Lines: `always COND`, `eventually COND`, `finally COND`; `given a = 1; b = 2` and `tolerance 0.05` apply to
    /// those after. Default: the file MODEL.checks.
    pub checks: Option<Vec<String>>,
    pub filepath: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Verified {
    pub model_id: String,
    pub passed: bool,
    /// The file that the checks came from.
    pub filepath: Option<String>,
    pub verdicts: Vec<Verdict>,
    pub warnings: Vec<String>,
}

impl Checks {
    /// Their text, and their file if they have one.
    fn read(self, session: &Session, target: &Target) -> Result<(String, Option<PathBuf>), Error> {
        if let Some(lines) = self.checks {
            return Ok((lines.join("\n"), None));
        }
        let beside = session.model(target)?.1.latest_path().with_extension("checks");
        let path = self.filepath.as_ref().map_or(beside, PathBuf::from);
        match session.read_input(target, &path) {
            Err(error) if error.code == ErrorCode::NotFound && self.filepath.is_none() => {
                Ok((String::new(), None))
            }
            bytes => Ok((Charset::decode(&bytes?, None).0, Some(path))),
        }
    }
}

pub fn verify(
    session: &Session,
    target: Target,
    checks: Checks,
    basis: Basis,
) -> Result<Verified, Error> {
    let (text, path) = checks.read(session, &target)?;
    let (job, verification) =
        Job::plan(session, &target, &basis, |source| Ok(Verification::new(source, &text)?))?;
    let (verdicts, root) = (verification.run(&job)?, session.service.root());
    Ok(Verified {
        model_id: job.model_id,
        passed: verdicts.iter().all(|own| own.passed),
        filepath: path
            .map(|path| path.strip_prefix(root).unwrap_or(&path).to_string_lossy().into()),
        verdicts,
        warnings: job.warnings,
    })
}

fn line(own: &Verdict) -> String {
    let witness = |Witness { name, value }: &Witness| match value {
        Some(_) => format!("{name} = {}", shown(*value)),
        None => format!("{name} is not finite"),
    };
    let values: Vec<String> = own.values.iter().map(witness).collect();
    let at = own.time.map(|time| {
        format!("at time {} {}", shown(Some(time)), values.join(", ")).trim_end().to_owned()
    });
    let details: Vec<String> = own.message.iter().cloned().chain(at).collect();
    let given = own.given.as_ref().map(|given| format!(", given {given}")).unwrap_or_default();
    match own.passed {
        true => format!("ok    {}{given}", own.check),
        false => format!("FAIL  {}{given}\n        {}", own.check, details.join("; ")),
    }
}

impl Output for Verified {
    fn summary(&self) -> String {
        let passed = self.verdicts.iter().filter(|own| own.passed).count();
        let source =
            self.filepath.as_ref().map(|path| format!(", with {path}")).unwrap_or_default();
        let (all, end) =
            (lines(self.verdicts.iter().map(line)), closing(&self.warnings, &Default::default()));
        format!("{passed} of {} checks passed{source}.{all}{end}", self.verdicts.len())
    }
}
