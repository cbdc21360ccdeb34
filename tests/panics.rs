//! A panic fails only its own request.
//!
//! No input is known to cause one, so the servers run in this process, with a listener to changes that panics.

use crate::cli::TANK;
use crate::support::{Caller, Client, Folder, Protocol};
use serde_json::{Value, json};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use stockflow_api::STACK_SIZE;
use stockflow_workspace::live::Cause;
use stockflow_workspace::{Service, Session};

/// Runs a server on a thread of its own.
fn serve(service: &Arc<Service>, server: impl AsyncFnOnce(Session) + Send + 'static) {
    let session = Session::new(service.clone());
    std::thread::spawn(move || {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime
            .enable_all()
            .thread_stack_size(STACK_SIZE)
            .build()
            .unwrap()
            .block_on(server(session))
    });
}

fn assert_survives(service: &Service, mut call: impl FnMut(&str, Value) -> Value) {
    let edit = |equation| json!({"name": "rate", "equation": equation});
    call("open_model", json!({"filepath": "model.stmx"}));
    let fault = service.subscribe(|events| {
        assert!(events.iter().all(|event| event.cause != Cause::Command), "on purpose")
    });
    let error = call("update_aux", edit("0.75"))["error"].take();
    assert_eq!(error["code"], "internal_error");
    assert_eq!(error["message"], "internal error: on purpose");
    drop(fault);
    assert_eq!(call("update_aux", edit("0"))["error_count"], 0);
    assert_eq!(call("simulate", json!({}))["series"][0]["summary"]["final"], 100.0);
    assert_eq!(call("save_model", json!({"filepath": "model.stmx"})).get("error"), None);
}

#[test]
fn each_protocol_outlives_a_panic() {
    for protocol in Protocol::ALL {
        let folder = Folder::with_model(TANK);
        let service = Service::new(&folder.path("")).unwrap();
        let (near, far) = UnixStream::pair().unwrap();
        far.set_nonblocking(true).unwrap();
        serve(&service, async move |session| {
            let (input, output) = tokio::net::UnixStream::from_std(far).unwrap().into_split();
            match protocol {
                Protocol::Mcp => stockflow_mcp::serve(session, input, output).await.unwrap(),
                Protocol::Rpc => stockflow_rpc::serve(session, input, output).await.unwrap(),
                Protocol::Lsp => _ = stockflow_lsp::serve(session, input, output).await,
            }
        });
        let client = Client::over(near.try_clone().unwrap(), near, protocol == Protocol::Lsp);
        let mut caller = Caller::new(client, protocol);
        assert_survives(&service, |name, arguments| caller.call(name, arguments));
    }
}

#[test]
fn http_outlives_a_panic() {
    let folder = Folder::with_model(TANK);
    let service = Service::new(&folder.path("")).unwrap();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    listener.set_nonblocking(true).unwrap();
    serve(&service, async move |session| {
        let listener = tokio::net::TcpListener::from_std(listener).unwrap();
        stockflow_http::serve(session, listener, crate::http::TOKEN.into()).await
    });
    assert_survives(&service, |name, arguments| {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": name, "params": arguments});
        let mut answer = crate::http::rpc(&address, &request.to_string()).unwrap();
        let failure = answer.get("error").map(|error| json!({"error": error["data"]}));
        failure.unwrap_or_else(|| answer["result"].take())
    });
}
