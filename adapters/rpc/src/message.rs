//! Requests, notifications and batches, whatever carries them.

use jsonrpsee::types::{ErrorCode, ErrorObject};
use serde_json::{Value, json};
use stockflow_api::Control;

pub struct Message {
    /// An error is the response that refuses a call.
    pub(crate) calls: Vec<Result<Call, Value>>,
    pub(crate) is_batch: bool,
}

pub(crate) struct Call {
    /// A notification has none.
    pub id: Option<Value>,
    pub method: String,
    pub parameters: Value,
    pub control: Control,
}

impl Message {
    pub fn parse(text: &[u8]) -> Message {
        match serde_json::from_slice(text) {
            Ok(Value::Array(batch)) if !batch.is_empty() => {
                Message { calls: batch.into_iter().map(Call::read).collect(), is_batch: true }
            }
            Ok(request) => Message { calls: vec![Call::read(request)], is_batch: false },
            Err(_) => Message::refused(ErrorCode::ParseError),
        }
    }

    pub fn refused(code: ErrorCode) -> Message {
        Message { calls: vec![Err(response(Value::Null, Err(code.into())))], is_batch: false }
    }
}

impl Call {
    fn read(mut request: Value) -> Result<Call, Value> {
        let invalid = |id| Err(response(id, Err(ErrorCode::InvalidRequest.into())));
        let id = request.get_mut("id").map(Value::take);
        if matches!(id, Some(Value::Bool(_) | Value::Array(_) | Value::Object(_))) {
            return invalid(Value::Null);
        }
        let parameters = request.get_mut("params").map(Value::take).unwrap_or_default();
        let is_structured = matches!(parameters, Value::Null | Value::Array(_) | Value::Object(_));
        match request["method"].as_str() {
            Some(method) if request["jsonrpc"] == "2.0" && is_structured => {
                Ok(Call { id, method: method.into(), parameters, control: Control::default() })
            }
            _ => invalid(id.unwrap_or_default()),
        }
    }
}

pub(crate) fn response(id: Value, outcome: Result<Value, ErrorObject<'_>>) -> Value {
    let mut response = json!({ "jsonrpc": "2.0", "id": id });
    match outcome {
        Ok(result) => response["result"] = result,
        Err(error) => response["error"] = json!(error),
    }
    response
}
