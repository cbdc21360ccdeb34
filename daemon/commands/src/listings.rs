//! Reading and editing a model as an equation listing.

use crate::Output;
use crate::stella::records;
use crate::stella::variables::Nothing;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stockflow_api::{Error, listings};
use stockflow_workspace::{Edited, Editing, Session, Target};

#[derive(Default, Deserialize, JsonSchema)]
pub struct LineRange {
    /// The lines to skip.
    pub offset: Option<usize>,
    /// Default: 1,000 lines.
    pub limit: Option<usize>,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct EditedListing {
    /// The listing, as it should be.
    pub text: String,
    /// What `text` replaces, if that is only a part of the listing or an older one. Default: all of it.
    pub base: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Equations {
    pub model_id: String,
    pub text: String,
    pub page: stockflow_api::paging::Page,
}

pub fn get_equations(
    session: &Session,
    target: Target,
    LineRange { offset, limit }: LineRange,
) -> Result<Equations, Error> {
    records::read(session, &target, |id, records| {
        let text = listings::equations(records.db, &session.service.root(), records.root)?;
        let mut page = records.page(stockflow_api::paging::Paging {
            offset,
            limit: limit
                .or((records.flat.variables.len() > stockflow_api::paging::PAGE).then_some(1000)),
        });
        Ok(Equations {
            model_id: id.into(),
            text: page.take(text.split_inclusive('\n').collect()).collect(),
            page,
        })
    })
}

pub fn apply_equations(
    session: &Session,
    options: Editing,
    EditedListing { text, base }: EditedListing,
) -> Result<Edited<Nothing>, Error> {
    session.edit(&options, |transaction| {
        transaction.done = "Applied the equations.".into();
        listings::merge(transaction, text.clone(), base.clone()).map(|()| Nothing {})
    })
}

impl Output for Equations {
    fn summary(&self) -> String {
        format!("{}{}", self.text, self.page.note())
    }
}
