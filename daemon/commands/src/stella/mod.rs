//! The commands and reply shapes that stella-mcp's clients know, with those that extend them.

pub mod batch;
pub mod calibration;
pub mod connectors;
pub mod diagrams;
pub mod files;
pub mod groups;
pub mod inspect;
pub mod models;
pub mod records;
pub mod refactor;
pub mod scenarios;
pub mod sensitivity;
pub mod simulate;
pub mod template_store;
pub mod templates;
pub mod variables;
pub mod workspaces;
