//! What an agent can read beside the commands: resources and prompts.

use crate::reference;
use crate::stella::template_store;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use stockflow_api::{Error, ErrorCode};
use stockflow_workspace::{DEFAULT_WORKSPACE, Session, model_not_found};

const XML: &str = "application/xml";
const MARKDOWN: &str = "text/markdown";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.').remove(b'~');

/// The pattern of the resources that are not listed, and its name.
pub const MODEL_PATTERN: (&str, &str) =
    ("stella://workspaces/{workspace_id}/models/{model_id}", "A model in a workspace");

pub struct Resource {
    pub uri: String,
    pub name: String,
    pub media_type: &'static str,
}

pub fn resources(session: &Session) -> Vec<Resource> {
    let resource = |kind: &str, name: &str, title: String, media_type| Resource {
        uri: format!("stella://{kind}/{}", utf8_percent_encode(name, ESCAPED)),
        name: title,
        media_type,
    };
    let ids: Vec<String> = session
        .in_workspace(None, |workspace| Ok(workspace.models.keys().cloned().collect()))
        .unwrap_or_default();
    let pages = reference::PAGES
        .iter()
        .map(|(name, _)| resource("reference", name, format!("Reference: {name}"), MARKDOWN));
    let templates = template_store::all(&session.templates, |_| true)
        .into_iter()
        .map(|template| resource("templates", &template.name, template.about.title, XML));
    pages
        .chain(templates)
        .chain(ids.iter().map(|id| resource("models", id, format!("Model {id}"), XML)))
        .collect()
}

/// Its text and its media type.
pub fn resource(session: &Session, uri: &str) -> Result<(String, &'static str), Error> {
    let unknown = || {
        Error::new(
            ErrorCode::NotFound,
            format!("there is no resource `{uri}`"),
            "List the resources to see them.",
        )
    };
    let parts: Vec<_> = uri
        .strip_prefix("stella://")
        .ok_or_else(unknown)?
        .split('/')
        .map(|part| percent_decode_str(part).decode_utf8_lossy())
        .collect();
    let model = |workspace, id| {
        session.in_workspace(Some(workspace), |workspace| {
            let loaded = workspace.models.get(id).ok_or_else(|| model_not_found(Some(id)))?;
            loaded.refresh(&session.service);
            Ok((loaded.model.xml()?, XML))
        })
    };
    match parts.iter().map(|part| &**part).collect::<Vec<_>>()[..] {
        ["reference", name] => reference::PAGES
            .iter()
            .find(|(page, _)| *page == name)
            .map(|(_, page)| (page(), MARKDOWN))
            .ok_or_else(unknown),
        ["templates", name] => {
            Ok((template_store::find(&session.templates, name)?.document.text().into(), XML))
        }
        ["models", id] => model(DEFAULT_WORKSPACE, id),
        ["workspaces", workspace, "models", id] => model(workspace, id),
        _ => Err(unknown()),
    }
}

/// Each has one argument, which it needs.
pub struct Prompt {
    pub name: &'static str,
    pub description: &'static str,
    /// Its name and its description.
    pub argument: (&'static str, &'static str),
    text: &'static str,
}

impl Prompt {
    pub fn text(&self, argument: &str) -> String {
        self.text.replacen("{}", argument, 1)
    }
}

pub const PROMPTS: &[Prompt] = &[
    Prompt {
        name: "build-stella-model",
        description: "Build a stock-and-flow model from a description",
        argument: ("description", "The system to model"),
        text: "Build a system dynamics model of this: {}\n\n\
            Decide what accumulates (stocks), what changes it (flows) and what governs the flows (auxiliaries). \
            See whether `list_templates` has a starting point. Then make one `build_model` call, giving every variable units \
            and every number a named auxiliary. Mend whatever the reply lists under `introduced`. Run `simulate`, and check that \
            the behaviour makes sense and holds when DT is halved. Finish with `save_model`, and say which values you assumed.",
    },
    Prompt {
        name: "review-model",
        description: "Review a model's structure, units and robustness",
        argument: ("filepath", "The model's file"),
        text: "Review the model in {}\n\n\
            Load it with `read_model`, and go through `validate_model`. Follow its main stocks with `explain_variable`. Look for \
            numbers buried in equations, outflows that ignore their stock's level, and material that appears or vanishes. Use `simulate` \
            with `overrides` to try extreme values. Report the faults, worst first, each with its variable and a remedy. \
            Try remedies with `dry_run`, and save nothing unless asked.",
    },
    Prompt {
        name: "analyse-results",
        description: "Explain a model's behaviour, or answer a question with it",
        argument: ("question", "What to find out"),
        text: "Use the current model to answer this: {}\n\n\
            Run `simulate` on the variables that bear on it, and read its warnings. Use `get_results` for exact rows. Trace why the \
            curves have their shape with `explain_variable`, and test that account by overriding the parameters that it blames. \
            Give numbers with units, and say which assumptions the answer is most sensitive to.",
    },
];
