//! A study in parts, each a file, for a cluster's jobs to share.

use super::Job;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::Path;
use stockflow_analysis::sensitivity::{Study, Tally};
use stockflow_api::{Detail, Error, ErrorCode};

const MOST_SHARDS: usize = 1_000_000;
/// The most that JSON takes for a measure, or for a band's value with its count.
const VALUE_BYTES: usize = 32;

#[derive(Clone, Deserialize, JsonSchema)]
pub struct Shards {
    pub folder: String,
    pub count: usize,
    pub index: Option<usize>,
}

#[derive(Deserialize, Serialize)]
struct Saved {
    /// The study's fingerprint.
    study: String,
    runs: [usize; 2],
    tally: Tally,
}

/// One shard of a study, counted from 1.
struct Shard<'a> {
    job: &'a Job<'a>,
    study: &'a Study,
    fingerprint: &'a str,
    runs: std::ops::Range<usize>,
    path: String,
}

impl Shard<'_> {
    /// `None` if it has no file. A file that is damaged or belongs to another study is an error.
    fn load(&self) -> Result<Option<Tally>, Error> {
        let bytes = match self.job.session.read_input(self.job.target, self.path.as_ref()) {
            Err(error) if error.code == ErrorCode::NotFound => return Ok(None),
            other => other?,
        };
        let is_own = |saved: &Saved| {
            saved.study == self.fingerprint
                && saved.runs == [self.runs.start, self.runs.end]
                && self.study.fits(&saved.tally, self.runs.len())
        };
        let (fault, hint) = match serde_json::from_slice(&bytes) {
            Ok(saved) if is_own(&saved) => return Ok(Some(saved.tally)),
            Ok(saved) if saved.tally.has_bands() != self.study.has_bands() => (
                "differs from this request in whether it keeps bands",
                "Bands and their plot need `include_series` (`--bands`) in every shard and in the merge.",
            ),
            Ok(_) => (
                "is from another model, request or version",
                "Give every shard and the merge the same arguments, or use a new folder.",
            ),
            Err(_) => ("is not a whole shard", "Delete it, and run that shard again."),
        };
        Err(Error::file_exists(format!("`{}` {fault}", self.path), hint))
    }
}

impl Shards {
    pub(super) fn check(&self) -> Result<(), Error> {
        match (1..=MOST_SHARDS).contains(&self.count)
            && (1..=self.count).contains(&self.index.unwrap_or(1))
        {
            true => Ok(()),
            false => Err(Error::invalid(
                format!("there is no shard {} of {}", self.index.unwrap_or(1), self.count),
                format!("Shards are counted from 1, and there may be {MOST_SHARDS}."),
            )),
        }
    }

    fn shard<'a>(
        &self,
        job: &'a Job<'a>,
        study: &'a Study,
        fingerprint: &'a str,
        index: usize,
    ) -> Shard<'a> {
        let path = Path::new(&self.folder).join(format!("shard-{index}-of-{}.json", self.count));
        Shard {
            job,
            study,
            fingerprint,
            runs: study.shard(index - 1, self.count),
            path: path.to_string_lossy().into(),
        }
    }

    /// Runs one shard, unless it is there already. Returns a sentence about that.
    pub(super) fn run(&self, job: &Job<'_>, study: &Study, index: usize) -> Result<String, Error> {
        let fingerprint = format!("{:016x}", study.fingerprint());
        let shard = self.shard(job, study, &fingerprint, index);
        let (Shard { runs, path, .. }, count) = (&shard, self.count);
        if shard.load()?.is_some() {
            return Ok(format!("Shard {index} of {count} is finished already, in {path}."));
        }
        if study.tally_size(runs.len()).saturating_mul(VALUE_BYTES)
            > stockflow_api::limits::FILE_BYTES
        {
            let message = "the shard would be too large to read back";
            return Err(Error::too_large(message, "Use more shards, or fewer outputs."));
        }
        job.session.make_folder(self.folder.as_ref())?;
        let tally = study.run(runs.clone(), job)?;
        let failed = tally.failed();
        let saved = Saved { study: fingerprint.clone(), runs: [runs.start, runs.end], tally };
        // A job that was started twice writes the same numbers.
        job.session.write_output(job.target, path, Some(true), |file| {
            serde_json::to_writer(file, &saved)
                .map_err(|error| Error::writing(path.as_ref(), &error.into()))
        })?;
        Ok(format!(
            "Shard {index} of {count} has {} runs, of which {failed} failed, in {path}.",
            runs.len()
        ))
    }

    pub(super) fn merge(&self, job: &Job<'_>, study: &Study) -> Result<Tally, Error> {
        let (fingerprint, mut whole, mut missing) =
            (format!("{:016x}", study.fingerprint()), Tally::default(), Vec::new());
        for index in 1..=self.count {
            job.session.control.step(index, self.count)?;
            match self.shard(job, study, &fingerprint, index).load()? {
                Some(tally) => whole.append(tally),
                None => missing.push(index),
            }
        }
        let span = |own: &[usize]| match own {
            [first, .., last] => format!("{first}-{last}"),
            _ => own[0].to_string(),
        };
        let spans: Vec<String> = missing.chunk_by(|a, b| a + 1 == *b).map(span).collect();
        let message = format!(
            "`{}` lacks these of the {} shards: {}",
            self.folder,
            self.count,
            spans.join(",")
        );
        match missing.is_empty() {
            true => Ok(whole),
            false => Err(Error::new(ErrorCode::NotFound, message, "Run them, and merge again.")
                .with(Detail::Shards { missing })),
        }
    }
}
