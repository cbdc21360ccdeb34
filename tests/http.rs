//! `stockflow serve --listen`.

use crate::cli::TANK;
use crate::support::{Client, Folder, xmile};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use tokio_util::compat::TokioAsyncReadCompatExt;

pub const TOKEN: &str = "secret";

struct Server {
    process: Child,
    address: String,
}

impl Server {
    fn start(folder: &Folder) -> Server {
        let mut command = folder.command(&["serve", "--listen", "127.0.0.1:0"]);
        let mut process =
            command.env("STOCKFLOW_TOKEN", TOKEN).stderr(Stdio::piped()).spawn().unwrap();
        let line =
            BufReader::new(process.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Server { process, address: line.rsplit('/').next().unwrap().into() }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn credentials(address: &str) -> String {
    format!("Host: {address}\r\nAuthorization: Bearer {TOKEN}")
}

/// The whole response.
fn post(address: &str, path: &str, headers: &str, body: &str) -> String {
    let (mut stream, mut answer) = (std::net::TcpStream::connect(address).unwrap(), String::new());
    let usual = "Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\nConnection: close";
    let head =
        format!("POST {path} HTTP/1.1\r\n{headers}\r\n{usual}\r\nContent-Length: {}", body.len());
    stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
    stream.read_to_string(&mut answer).map(|_| answer).unwrap()
}

pub fn rpc(address: &str, message: &str) -> Option<Value> {
    let response = post(address, "/rpc", &credentials(address), message);
    let (_, body) = response.split_once("\r\n\r\n").unwrap();
    (!response.starts_with("HTTP/1.1 204")).then(|| serde_json::from_str(body).unwrap())
}

#[test]
fn it_needs_the_token_and_a_local_host_and_origin() {
    let folder = Folder::with_model(TANK);
    let mut agent = Client::mcp(&folder);
    agent.call("open_model", json!({"filepath": "model.stmx"}));
    agent.call("update_aux", json!({"name": "rate", "equation": "0.125"}));
    let server = Server::start(&folder);
    let (address, good) = (&server.address, credentials(&server.address));
    let call =
        r#"{"jsonrpc":"2.0","id":1,"method":"open_model","params":{"filepath":"model.stmx"}}"#;
    assert_eq!(post(address, "/rpc", &good, call).contains("0.125"), cfg!(unix));
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello});
    assert!(post(address, "/mcp", &good, &hello.to_string()).contains("serverInfo"));
    for (headers, status) in [
        (good.replace(TOKEN, "guess"), 401),
        (format!("Host: {address}"), 401),
        (good.replace(address, "other.test"), 403),
        (format!("{good}\r\nOrigin: http://other.test"), 403),
    ] {
        for path in ["/rpc", "/mcp"] {
            let response = post(address, path, &headers, call);
            assert!(response.starts_with(&format!("HTTP/1.1 {status}")), "{headers}");
        }
    }
    assert_eq!(folder.run(&["serve", "--listen", "0.0.0.0:0"]).status, 2);
}

#[test]
fn posts_follow_json_rpc() {
    let folder = Folder::new();
    let server = Server::start(&folder);
    for (message, wanted) in crate::rpc::EXCHANGES {
        let answer = rpc(&server.address, message);
        assert_eq!(
            answer.map_or(String::new(), |own| crate::rpc::outline(&own)),
            *wanted,
            "{message}"
        );
    }
}

type Socket = tokio_util::compat::Compat<tokio::net::TcpStream>;

async fn websocket(server: &Server) -> (soketto::Sender<Socket>, soketto::Receiver<Socket>) {
    let stream = tokio::net::TcpStream::connect(&server.address).await.unwrap();
    let mut handshake = soketto::handshake::Client::new(stream.compat(), &server.address, "/rpc");
    let token = format!("Bearer {TOKEN}");
    let headers =
        [soketto::handshake::client::Header { name: "Authorization", value: token.as_bytes() }];
    handshake.set_headers(&headers).handshake().await.unwrap();
    handshake.into_builder().finish()
}

#[tokio::test]
async fn a_websocket_follows_json_rpc_and_outlasts_a_request_past_the_limit() {
    let folder = Folder::new();
    let server = Server::start(&folder);
    let (mut sender, mut receiver) = websocket(&server).await;
    let too_long = "x".repeat(stockflow_api::limits::REQUEST_BYTES + 1);
    for (message, wanted) in
        [(too_long.as_str(), "null: -32007")].iter().chain(crate::rpc::EXCHANGES)
    {
        sender.send_text(message).await.unwrap();
        sender.flush().await.unwrap();
        if !wanted.is_empty() {
            let mut answer = Vec::new();
            let next = receiver.receive_data(&mut answer);
            tokio::time::timeout(crate::support::PATIENCE, next).await.unwrap().unwrap();
            assert_eq!(crate::rpc::outline(&serde_json::from_slice(&answer).unwrap()), *wanted);
        }
    }
}

#[tokio::test]
async fn a_websocket_subscribes_reports_progress_and_cancels() {
    let folder = Folder::new();
    folder.write("model.stmx", xmile("stop=900000000", "wave = SMTH3(SIN(TIME), 9)"));
    let server = Server::start(&folder);
    let (mut sender, mut receiver) = websocket(&server).await;
    // Each is sent over several lines, and then the words are awaited.
    for (mut message, awaited) in [
        (json!({"method": "open_model", "params": {"filepath": "model.stmx"}}), None),
        (json!({"id": -1, "method": "subscribe_changes"}), Some(r#""id":-1,"result""#)),
        (
            json!({"method": "add_aux", "params": {"name": "x", "equation": "1"}}),
            Some(r#""cause":"command""#),
        ),
        (json!({"id": 2, "method": "simulate", "params": {"_progress": true}}), Some("$/progress")),
        (json!({"method": "$/cancelRequest", "params": {"id": 2}}), Some(r#""code":"cancelled""#)),
    ] {
        message["jsonrpc"] = "2.0".into();
        sender.send_text(format!("{message:#}")).await.unwrap();
        sender.flush().await.unwrap();
        let mut received = Vec::new();
        while awaited.is_some_and(|words| !String::from_utf8_lossy(&received).contains(words)) {
            let next = receiver.receive_data(&mut received);
            tokio::time::timeout(crate::support::PATIENCE, next).await.unwrap().unwrap();
        }
    }
}
