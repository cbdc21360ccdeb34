//! Runs a message's calls in their order.

use crate::connection::Connection;
use crate::message::{Call, Message, response};
use jsonrpsee::types::{ErrorCode, ErrorObject};
use serde_json::{Value, json};
use stockflow_api::Error;
use stockflow_commands::COMMANDS;
use stockflow_workspace::Session;
use tokio::sync::mpsc::Sender;

/// Answers a message that has no connection to notify on. Notifications have no answer.
pub async fn answer(session: &Session, message: Message) -> Option<String> {
    dispatch(session, None, message).await
}

pub(crate) async fn dispatch(
    session: &Session,
    mut connection: Option<&mut Connection>,
    message: Message,
) -> Option<String> {
    let mut responses = Vec::new();
    for call in message.calls {
        let call = match call {
            Ok(call) => call,
            Err(refusal) => {
                responses.push(refusal);
                continue;
            }
        };
        let id = call.id.clone();
        let outcome = if COMMANDS.iter().any(|command| command.name == call.method) {
            let outbox = connection.as_ref().map(|connection| connection.outbox.clone());
            run(session, call, outbox).await.map_err(failure)
        } else if let Some(connection) = &mut connection {
            connection.call(call).await
        } else {
            Err(ErrorCode::MethodNotFound.into())
        };
        responses.extend(id.map(|id| response(id, outcome)));
    }
    match responses.first()? {
        _ if message.is_batch => Some(Value::Array(responses).to_string()),
        response => Some(response.to_string()),
    }
}

async fn run(
    session: &Session,
    call: Call,
    outbox: Option<Sender<String>>,
) -> Result<Value, Error> {
    let Call { id, method, parameters, control } = call;
    let report = outbox.filter(|_| parameters["_progress"] == true).map(|outbox| {
        move |done| {
            let state = json!({ "id": id, "done": done });
            let notice = json!({ "jsonrpc": "2.0", "method": "$/progress", "params": state });
            let _ = outbox.blocking_send(notice.to_string());
        }
    });
    // Many clients send an empty list for no arguments.
    let arguments = if parameters == json!([]) { Value::Null } else { parameters };
    let session = session.under(control.clone());
    let _cancel = control.cancel_on_drop();
    let work =
        move || control.follow(report, || stockflow_commands::call(&session, &method, arguments));
    let reply = tokio::task::spawn_blocking(work).await;
    Ok(reply.map_err(|error| Error::internal(&error.to_string()))??.value)
}

/// The error has JSON-RPC's code where one fits, and ours in `data`.
fn failure(error: Error) -> ErrorObject<'static> {
    let code = match error.code {
        stockflow_api::ErrorCode::InvalidInput if error.issues.is_empty() => {
            ErrorCode::InvalidParams.code()
        }
        stockflow_api::ErrorCode::InternalError => ErrorCode::InternalError.code(),
        _ => jsonrpsee::types::error::CALL_EXECUTION_FAILED_CODE,
    };
    ErrorObject::owned(code, error.message.clone(), Some(error))
}
