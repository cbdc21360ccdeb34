//! Errors as values. Their codes are permanent.

use crate::Problem;
use serde::Serialize;
use std::path::Path;
use stockflow_model::ReadError;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    UserInput,
    Compatibility,
    Workspace,
    Environment,
    Internal,
}

/// Each code, and when it is given.
pub const ERROR_CODES: &[(&str, &str)] = &[
    (
        "invalid_input",
        "An argument or the model is wrong. In a batch, `stage`, `index` and `item_name` say which item.",
    ),
    ("model_not_found", "No loaded model has that id, or none is current."),
    ("not_found", "A file, a folder, a template or a resource is missing."),
    ("unknown_tool", "No command has that name."),
    ("outside_root", "A path leads out of the root folder."),
    (
        "file_exists",
        "A file would be replaced that has changed, or that the model neither read nor wrote. `overwrite` allows it.",
    ),
    (
        "edit_conflict",
        "A live file changed before an edit or an undo could be made. Nothing was changed.",
    ),
    ("limit_exceeded", "The input or the work is larger than a stated limit."),
    ("cancelled", "The client cancelled the request."),
    (
        "unsupported_model_feature",
        "The model uses something that stockflow cannot compute exactly.",
    ),
    (
        "reserved_identifier",
        "In strict mode, the variables in `identifiers` are named like builtins.",
    ),
    (
        "invalid_workspace",
        "A lifetime is not positive, or the default workspace was to be revoked.",
    ),
    ("workspace_not_found", "No workspace has that id."),
    ("workspace_expired", "The workspace's lifetime is over."),
    ("workspace_revoked", "The workspace was revoked."),
    ("llm_unavailable", "For `stockflow assist`, the server gave no usable reply in time."),
    ("llm_refused", "For `stockflow assist`, the server refused the key or the request."),
    ("llm_unfinished", "For `stockflow assist`, the language model gave no sound result."),
    ("io_error", "The system could not read or write a file."),
    ("internal_error", "A fault in stockflow. It ends only that request."),
];

#[derive(Clone, Debug, Serialize)]
pub struct Error {
    pub code: &'static str,
    pub category: Category,
    pub message: String,
    pub hint: String,
    /// The problems in a model that led to it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub issues: Vec<Problem>,
    /// Further keys that belong to its code.
    #[serde(flatten)]
    pub details: Box<serde_json::Map<String, serde_json::Value>>,
}

impl Error {
    pub fn new(
        code: &'static str,
        category: Category,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Error {
        debug_assert!(ERROR_CODES.iter().any(|&(own, _)| own == code));
        Error {
            code,
            category,
            message: message.into(),
            hint: hint.into(),
            issues: Vec::new(),
            details: Box::default(),
        }
    }

    pub(crate) fn with(mut self, key: &str, value: impl Serialize) -> Error {
        self.details.insert(key.into(), serde_json::json!(value));
        self
    }

    /// Says which item of a batch failed.
    pub(crate) fn in_item(self, stage: &str, index: usize, name: Option<&str>) -> Error {
        self.with("stage", stage).with("index", index).with("item_name", name)
    }

    pub fn cancelled() -> Error {
        Error::new(
            "cancelled",
            Category::UserInput,
            "the request was cancelled",
            "Nothing was changed.",
        )
    }

    pub(crate) fn conflict(message: &str, hint: &str) -> Error {
        Error::new("edit_conflict", Category::UserInput, message, hint)
    }

    pub(crate) fn too_large(message: impl Into<String>, hint: impl Into<String>) -> Error {
        Error::new("limit_exceeded", Category::UserInput, message, hint)
    }

    pub(crate) fn file_exists(message: String, hint: &str) -> Error {
        Error::new("file_exists", Category::UserInput, message, hint)
    }

    pub fn invalid(message: impl Into<String>, hint: impl Into<String>) -> Error {
        Error::new("invalid_input", Category::UserInput, message, hint)
    }

    pub fn internal(detail: &str) -> Error {
        let hint = "This is a fault in stockflow. Please report it with the model.";
        Error::new("internal_error", Category::Internal, format!("internal error: {detail}"), hint)
    }

    /// Says why a model with these errors cannot be used.
    pub(crate) fn from_problems(verb: &str, issues: Vec<Problem>) -> Error {
        let Some(first) = issues.first() else {
            return Error::internal("a model failed without a problem");
        };
        let more = if issues.len() > 1 {
            format!(" (and {} more)", issues.len() - 1)
        } else {
            String::new()
        };
        let message = format!(
            "the model cannot be {verb}: {}:{}:{}: {}{more}",
            first.file, first.line, first.column, first.message
        );
        let error = Error::for_code(first.code, message, first.hint.clone());
        Error { issues: issues.into_iter().take(crate::paging::PAGE).collect(), ..error }
    }

    fn for_code(code: &'static str, message: String, hint: String) -> Error {
        match code {
            "unsupported_feature" => {
                Error::new("unsupported_model_feature", Category::Compatibility, message, hint)
            }
            "outside_root" | "limit_exceeded" => {
                Error::new(code, Category::UserInput, message, hint)
            }
            _ => Error::invalid(message, hint),
        }
    }

    pub(crate) fn reading(path: &Path, error: &ReadError) -> Error {
        let (code, category, hint) = match error {
            ReadError::Missing => (
                "not_found",
                Category::UserInput,
                "Check the path. A relative one starts at the root folder.",
            ),
            ReadError::OutsideRoot => (
                "outside_root",
                Category::UserInput,
                "Use a path inside it, or restart with another `--root`.",
            ),
            ReadError::TooLarge => {
                ("limit_exceeded", Category::UserInput, "Split the model into module files.")
            }
            ReadError::Other(_) => {
                ("io_error", Category::Environment, "Check that it is a file that you may read.")
            }
        };
        Error::new(code, category, format!("`{}` {error}", path.display()), hint)
    }

    pub fn writing(path: &Path, error: &std::io::Error) -> Error {
        let message = format!("`{}` cannot be written: {error}", path.display());
        match error.kind() {
            std::io::ErrorKind::NotFound => {
                Error::new("not_found", Category::UserInput, message, "Create its folder first.")
            }
            _ => Error::new(
                "io_error",
                Category::Environment,
                message,
                "Check the folder's permissions and free space.",
            ),
        }
    }
}

/// For a failure after the checker's errors have been dealt with.
impl From<stockflow_compile::Error> for Error {
    fn from(error: stockflow_compile::Error) -> Error {
        match error {
            stockflow_compile::Error::Refused { code, message } => {
                Error::for_code(code.as_str(), message, code.hint().into())
            }
            stockflow_compile::Error::Invalid(_) => {
                Error::invalid("the model has errors", "Check the model to see them.")
            }
        }
    }
}

impl From<stockflow_ide::Refusal> for Error {
    fn from(refusal: stockflow_ide::Refusal) -> Error {
        Error::invalid(refusal.message, refusal.hint)
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "[{}] {}. {}", self.code, self.message, self.hint)
    }
}

impl std::error::Error for Error {}
