use crate::cli::TANK;
use crate::support::{Client, Folder};
use serde_json::{Value, json};

#[test]
fn a_script_calls_commands_as_methods() {
    let folder = Folder::with_model(TANK);
    let mut script = Client::start(&folder, &["serve"]);
    script.notify("read_model", json!({"filepath": "model.stmx"}));
    let result =
        script.request("simulate", json!({"include": ["drain"], "save_results_csv": "out.csv"}));
    assert_eq!(result["result"]["series"][0]["summary"]["initial"], 50.0);
    assert!(folder.read("out.csv").starts_with("time,tank,drain,rate\n0,100,50,0.5\n"));
    assert_eq!(
        script.request("simulate", json!({"model_id": "other"}))["error"]["data"]["code"],
        "model_not_found"
    );
}

/// Messages in turn, each with the outline of its answer. Every transport must agree.
pub const EXCHANGES: &[(&str, &str)] = &[
    ("{", "null: -32700"),
    ("[]", "null: -32600"),
    ("7", "null: -32600"),
    ("[1, 2]", "[null: -32600, null: -32600]"),
    (r#"{"jsonrpc":"2.0","method":1,"params":"bar"}"#, "null: -32600"),
    (r#"{"jsonrpc":"2.0","id":{},"method":"list_models"}"#, "null: -32600"),
    (r#"{"jsonrpc":"1.0","id":1,"method":"list_models"}"#, "1: -32600"),
    (r#"{"jsonrpc":"2.0","id":2,"method":"list_models","params":5}"#, "2: -32600"),
    (r#"{"jsonrpc":"2.0","id":3,"method":"fly"}"#, "3: -32601"),
    (r#"{"jsonrpc":"2.0","id":4,"method":"read_model","params":{}}"#, "4: -32602"),
    (r#"{"jsonrpc":"2.0","id":5,"method":"simulate"}"#, "5: -32000"),
    (r#"{"jsonrpc":"2.0","id":-6,"method":"list_models","params":[]}"#, "-6: ok"),
    (r#"{"jsonrpc":"2.0","id":7.5,"method":"list_models"}"#, "7.5: ok"),
    (r#"{"jsonrpc":"2.0","id":null,"method":"list_models"}"#, "null: ok"),
    (r#"{"jsonrpc":"2.0","method":"fly"}"#, ""),
    (r#"[{"jsonrpc":"2.0","method":"create_model","params":{"name":"m"}}]"#, ""),
    (
        r#"[{"jsonrpc":"2.0","id":8,"method":"validate_model"},{"jsonrpc":"2.0","method":"undo"},{"id":9}]"#,
        "[8: ok, 9: -32600]",
    ),
];

pub fn outline(answer: &Value) -> String {
    match (answer.as_array(), answer.get("error")) {
        (Some(batch), _) => {
            format!("[{}]", batch.iter().map(outline).collect::<Vec<_>>().join(", "))
        }
        (None, Some(error)) => format!("{}: {}", answer["id"], error["code"]),
        (None, None) => format!("{}: ok", answer["id"]),
    }
}

#[test]
fn lines_follow_json_rpc() {
    let folder = Folder::new();
    let mut script = Client::start(&folder, &["serve"]);
    for (message, wanted) in EXCHANGES {
        script.send(message);
        if !wanted.is_empty() {
            assert_eq!(outline(&script.wait_for(|_| true)), *wanted, "{message}");
        }
    }
}

#[test]
fn a_request_past_the_limit_is_refused_and_the_models_stay() {
    let folder = Folder::with_model(TANK);
    let mut script = Client::start(&folder, &["serve"]);
    script.request("read_model", json!({"filepath": "model.stmx"}));
    script.send(&"x".repeat(stockflow_api::limits::REQUEST_BYTES + 9));
    assert_eq!(outline(&script.wait_for(|_| true)), "null: -32007");
    assert_eq!(script.request("validate_model", json!({}))["result"]["passed"], true);
}

#[test]
fn a_long_run_reports_progress_and_can_be_cancelled() {
    let folder = Folder::new();
    folder
        .write("model.stmx", crate::support::xmile("stop=900000000", "wave = SMTH3(SIN(TIME), 9)"));
    let mut script = Client::start(&folder, &["serve"]);
    script.request("read_model", json!({"filepath": "model.stmx"}));
    let run = json!({"jsonrpc": "2.0", "id": "long", "method": "simulate", "params": {"_progress": true}});
    for message in [run.clone(), json!([run])] {
        script.send(&message.to_string());
        assert_eq!(script.wait_for(|_| true)["method"], "$/progress");
        script.notify("$/cancelRequest", json!({"id": "long"}));
        let answer = script.wait_for(|message| message["method"] != "$/progress");
        assert_eq!(answer.get(0).unwrap_or(&answer)["error"]["data"]["code"], "cancelled");
    }
}

#[test]
fn a_subscription_can_be_ended_once() {
    let folder = Folder::new();
    let mut script = Client::start(&folder, &["serve"]);
    for topic in ["changes", "diagnostics"] {
        let id = script.request(&format!("subscribe_{topic}"), json!({}))["result"].take();
        for was_active in [true, false] {
            let answer = script.request(&format!("unsubscribe_{topic}"), json!([id]));
            assert_eq!(answer["result"], was_active, "{answer}");
        }
    }
}
