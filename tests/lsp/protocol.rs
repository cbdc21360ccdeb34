//! What the specification asks of any server.

use crate::support::{Client, Editor, Folder, xmile};
use serde_json::{Value, json};
use std::io::Write;
use std::process::Stdio;

const MODEL: &str = "<dimensions><dim name=\"Age\"><elem name=\"young\"/></dim></dimensions>
---
<aux name=\"rate\"><doc>A *share*.</doc><eqn>1</eqn></aux>
total[Age] = MAX(rate, rat)";

fn editor_with(capabilities: Value) -> (Folder, Editor) {
    let folder = Folder::with_model(MODEL);
    let mut editor = Editor::new(&folder, capabilities);
    editor.open("model.stmx", &folder.read("model.stmx"));
    (folder, editor)
}

fn error_code(client: &mut Client, method: &str) -> Value {
    client.request(method, json!({"query": ""}))["error"]["code"].take()
}

#[test]
fn requests_are_refused_before_initialize_and_after_shutdown() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &["lsp"]);
    let methods = ["workspace/symbol", "unknown", "$/unknown"];
    assert_eq!(methods.map(|own| error_code(&mut client, own)), [-32002; 3]);
    assert!(client.request("initialize", json!({"capabilities": {}}))["result"].is_object());
    assert_eq!(client.request("initialize", json!({"capabilities": {}}))["error"]["code"], -32600);
    client.notify("$/unknown", json!({}));
    assert_eq!(
        methods.map(|own| error_code(&mut client, own).as_i64()),
        [None, Some(-32601), Some(-32601)]
    );
    assert_eq!(client.request("shutdown", Value::Null).get("result"), Some(&Value::Null));
    assert_eq!(methods.map(|own| error_code(&mut client, own)), [-32600; 3]);
}

#[test]
fn a_request_sent_right_behind_initialize_is_served() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &["lsp"]);
    let params = json!({"capabilities": {}});
    let start = json!({"jsonrpc": "2.0", "id": "start", "method": "initialize", "params": params});
    client.send(&start.to_string());
    assert_eq!(client.request("workspace/symbol", json!({"query": ""}))["result"], json!([]));
}

#[test]
fn exit_fails_unless_shutdown_came_first() {
    for arguments in [&["lsp"][..], &["lsp", "--private"]] {
        for (is_shut_down, status) in [(true, 0), (false, 1)] {
            let folder = Folder::new();
            let mut command = folder.command(arguments);
            let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
            let mut server = piped.spawn().unwrap();
            let mut input = server.stdin.take().unwrap();
            let mut send = |mut message: Value| {
                message["jsonrpc"] = "2.0".into();
                // Headers are as in HTTP, whose names have no letter case.
                write!(input, "content-length: {}\r\n\r\n{message}", message.to_string().len())
            };
            send(json!({"id": 1, "method": "initialize", "params": {"capabilities": {}}})).unwrap();
            std::io::Read::read_exact(server.stdout.as_mut().unwrap(), &mut [0]).unwrap();
            if is_shut_down {
                send(json!({"id": 2, "method": "shutdown"})).unwrap();
            }
            send(json!({"method": "exit"})).unwrap();
            assert_eq!(server.wait().unwrap().code(), Some(status), "{arguments:?}");
        }
    }
}

#[test]
fn a_bad_message_is_refused_and_the_next_is_served() {
    let (_folder, mut editor) = editor_with(json!({}));
    let too_long = "x".repeat(stockflow_api::limits::REQUEST_BYTES + 1);
    for (message, code) in
        [("{nope", -32700), ("", -32700), ("[1]", -32600), ("{}", -32600), (&too_long, -32600)]
    {
        editor.client.send(message);
        let answer = editor.client.wait_for(|own| own.get("error").is_some());
        assert_eq!(
            (answer.get("id"), &answer["error"]["code"]),
            (Some(&Value::Null), &code.into())
        );
    }
    let call = json!({"command": "stockflow.validate_model", "arguments": [{"uri": "not a URI"}]});
    assert_eq!(editor.client.request("workspace/executeCommand", call)["error"]["code"], -32602);
    assert_eq!(
        editor.ask("prepareRename", "model.stmx", "(ra|te", json!({}))["placeholder"],
        "rate"
    );
}

#[test]
fn half_a_surrogate_pair_counts_as_one_column() {
    let (_folder, mut editor) = editor_with(json!({}));
    let place = editor.range("model.stmx", "|rat)");
    let change = json!({"textDocument": {"uri": editor.uri("model.stmx"), "version": 1}, "contentChanges": [{"range": place, "text": "{HALF}"}]});
    let message = json!({"jsonrpc": "2.0", "method": "textDocument/didChange", "params": change});
    editor.client.send(&message.to_string().replace("HALF", r"\ud83d\ud83d\ude00\\ud83d"));
    let column = place["start"]["character"].as_u64().unwrap() + 11;
    assert_eq!(editor.errors("model.stmx", 1)[0]["range"]["start"]["character"], column);
}

#[test]
fn a_plain_editor_gets_only_what_it_understands() {
    let features = json!({"hover": {"contentFormat": ["plaintext"]}, "completion": {}, "signatureHelp": {}, "codeAction": {}});
    let (_folder, mut editor) =
        editor_with(json!({"textDocument": features, "workspace": {"applyEdit": true}}));
    let mut ask = |method, pattern| {
        editor.ask(
            method,
            "model.stmx",
            pattern,
            json!({"context": {"diagnostics": [], "triggerKind": 1, "isRetrigger": false}}),
        )
    };
    let hover = ask("hover", "(ra|te")["contents"].take();
    assert_eq!(hover["kind"], "plaintext");
    assert!(
        hover["value"].as_str().unwrap().starts_with("rate = 1\n\nAuxiliary\n\nA *share*."),
        "{hover}"
    );
    let builtin = ask("completion", "MA|X")["items"][0].take();
    assert!(
        builtin["documentation"].is_string() && builtin["textEdit"]["newText"] == "MAX",
        "{builtin}"
    );
    let signature = ask("signatureHelp", "MAX(|")["signatures"][0].take();
    assert!(
        signature["documentation"].is_string() && signature["parameters"][0]["label"].is_string()
    );
    let symbols = ask("documentSymbol", "|");
    let kinds = symbols.as_array().unwrap().iter().map(|symbol| symbol["kind"].as_u64().unwrap());
    assert!(kinds.max().unwrap() <= 18);

    let fix = ask("codeAction", "ra|t)")[0].take();
    assert_eq!(fix["title"], "Change to `rate`");
    editor.client.send(&json!({"jsonrpc": "2.0", "id": "fix", "method": "workspace/executeCommand", "params": fix}).to_string());
    assert!(editor.take_edit() && editor.text("model.stmx").contains("MAX(rate, rate)"));
}

#[test]
fn a_command_sends_its_edit_in_a_form_that_the_editor_knows() {
    let update = |editor: &Editor| {
        let argument = json!({"uri": editor.uri("model.stmx"), "name": "rate", "equation": "2"});
        json!({"command": "stockflow.update_aux", "arguments": [argument]})
    };
    for (edits, has_plain) in [(json!({}), true), (json!({"documentChanges": true}), false)] {
        let (_folder, mut editor) =
            editor_with(json!({"workspace": {"applyEdit": true, "workspaceEdit": edits}}));
        editor.client.send(&json!({"jsonrpc": "2.0", "id": "edit", "method": "workspace/executeCommand", "params": update(&editor)}).to_string());
        let request = editor.client.wait_for(|own| own["method"] == "workspace/applyEdit");
        let edit = &request["params"]["edit"];
        assert_eq!(edit["documentChanges"][0]["textDocument"]["version"], 0);
        assert_eq!(edit["changes"][editor.uri("model.stmx")].is_array(), has_plain);
    }
    let (_folder, mut editor) = editor_with(json!({"workspace": {"applyEdit": false}}));
    let answer = editor.client.request("workspace/executeCommand", update(&editor));
    assert_eq!(answer["error"]["data"]["code"], "edit_conflict");
    let told = editor.client.wait_for(|own| {
        own["method"] == "window/showMessage" || own["method"] == "workspace/applyEdit"
    });
    assert!(told.to_string().contains("takes no edits"), "{told}");
}

#[test]
fn a_kind_of_action_is_matched_by_whole_words() {
    let (_folder, mut editor) = editor_with(json!({}));
    let counts = ["refactor", "refactor.extract", "refactor.ex"].map(|kind| {
        let context = json!({"context": {"diagnostics": [], "only": [kind]}});
        editor
            .ask("codeAction", "model.stmx", "|MAX(rate, rat)|", context)
            .as_array()
            .unwrap()
            .len()
    });
    assert_eq!(counts, [1, 1, 0]);
}

#[test]
fn an_open_file_is_named_as_the_editor_spelt_it() {
    let folder = Folder::new();
    folder.write("a b+é.stmx", xmile("", "a = 1\nb = a"));
    let mut editor = Editor::new(&folder, json!({}));
    for spelling in ["a%20b%2B%C3%A9.stmx", "a%20b+%c3%a9.stmx", "%61%20b+%C3%A9.stmx"] {
        editor.open(spelling, &folder.read("a b+é.stmx"));
        let places = editor.ask("definition", spelling, "<eqn>|a", json!({}));
        assert_eq!(places[0]["uri"], editor.uri(spelling));
        editor.tell("didClose", spelling);
    }
}

#[test]
fn a_new_file_is_a_listing_if_its_language_says_so() {
    let (folder, uri) = (Folder::new(), "untitled:Untitled-1");
    let mut editor = Editor::new(&folder, json!({}));
    let file = json!({"uri": uri, "languageId": "stella", "version": 0, "text": "a = b\n"});
    editor.client.notify("textDocument/didOpen", json!({"textDocument": file}));
    assert_eq!(editor.errors(uri, 0)[0]["code"], "undefined_variable");
}
