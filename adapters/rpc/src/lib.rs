//! Serves the command table as JSON-RPC 2.0, with subscriptions to problems and changes.
//!
//! jsonrpsee gives the subscriptions and the error objects. Its servers are not used, since they
//! take a request with a negative or fractional id for a notification, and run no notification.

mod connection;
mod dispatch;
mod lines;
mod message;
mod subscriptions;

pub use connection::{Requests, connect};
pub use dispatch::answer;
pub use lines::serve;
pub use message::Message;
