//! `verify`.

use crate::analysis::{Basis, closing, shown, with_job};
use crate::{Output, lines};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::Path;
use stockflow_analysis::verification::{Verdict, Witness};
use stockflow_api::Error;
use stockflow_api::analysis::{self, Analysed, Saving};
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

pub fn verify(
    session: &Session,
    target: Target,
    checks: Checks,
    basis: Basis,
) -> Result<Verified, Error> {
    with_job(session, &target, basis, Saving::default(), |job, model_id| {
        let analysed = match checks.checks {
            Some(lines) => job.verify(&lines.join("\n")),
            None => job.verify_file(checks.filepath.as_deref().map(Path::new)),
        };
        Ok(Verified::new(model_id, analysed?))
    })
}

impl Verified {
    pub fn new(model_id: String, analysed: Analysed<analysis::Verified>) -> Verified {
        let analysis::Verified { verdicts, path } = analysed.result;
        Verified {
            model_id,
            passed: verdicts.iter().all(|verdict| verdict.passed),
            filepath: path.map(|path| path.to_string_lossy().into()),
            verdicts,
            warnings: analysed.warnings,
        }
    }
}

fn line(verdict: &Verdict) -> String {
    let witness = |Witness { name, value }: &Witness| match value {
        Some(_) => format!("{name} = {}", shown(*value)),
        None => format!("{name} is not finite"),
    };
    let values: Vec<String> = verdict.values.iter().map(witness).collect();
    let at = verdict.time.map(|time| {
        format!("at time {} {}", shown(Some(time)), values.join(", ")).trim_end().to_owned()
    });
    let details: Vec<String> = verdict.message.iter().cloned().chain(at).collect();
    let given = verdict.given.as_ref().map(|given| format!(", given {given}")).unwrap_or_default();
    match verdict.passed {
        true => format!("ok    {}{given}", verdict.check),
        false => format!("FAIL  {}{given}\n        {}", verdict.check, details.join("; ")),
    }
}

impl Output for Verified {
    fn summary(&self) -> String {
        let passed = self.verdicts.iter().filter(|verdict| verdict.passed).count();
        let source =
            self.filepath.as_ref().map(|path| format!(", with {path}")).unwrap_or_default();
        let all = lines(self.verdicts.iter().map(line));
        let end = closing(&self.warnings, &Default::default());
        format!("{passed} of {} checks passed{source}.{all}{end}", self.verdicts.len())
    }
}
