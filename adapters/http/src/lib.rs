//! JSON-RPC at `/rpc` and MCP at `/mcp`, for programs on this computer that know a token.

mod access;
mod rpc;

use http::{Request, StatusCode};
use hyper::body::Incoming;
use jsonrpsee::server::{HttpBody, HttpResponse};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use std::convert::Infallible;
use std::time::Duration;
use stockflow_api::limits::REQUEST_BYTES;
use stockflow_workspace::Session;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

/// An MCP session takes its unsaved models with it, so it must outlast a person's break.
const IDLE_SESSION: Duration = Duration::from_secs(24 * 60 * 60);

/// How long to wait when the system has no room for another connection.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Serves until it is dropped.
///
/// An MCP session has its own models. Requests that belong to no session share `session`'s.
pub async fn serve(session: Session, listener: TcpListener, token: String) {
    // Host is checked in `access`, for both protocols alike.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_max_request_body_bytes(REQUEST_BYTES);
    let mut sessions = LocalSessionManager::default();
    sessions.session_config.keep_alive = Some(IDLE_SESSION);
    let server = stockflow_mcp::Server::new(session.clone());
    let mcp =
        StreamableHttpService::new(move || Ok(server.for_new_client()), sessions.into(), config);
    let service = tower::service_fn(move |request: Request<Incoming>| {
        let refusal = access::refusal(request.headers(), &token);
        let session = session.clone();
        let mcp = mcp.clone();
        async move {
            Ok::<_, Infallible>(match (refusal, request.uri().path()) {
                (Some(refusal), _) => refusal,
                (None, "/mcp") => mcp.handle(request).await.map(HttpBody::new),
                (None, "/rpc" | "/") => rpc::handle(session, request).await,
                _ => plain(StatusCode::NOT_FOUND, "There are /rpc and /mcp."),
            })
        }
    });
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        match listener.accept().await {
            Ok((stream, _)) => {
                let _ = stream.set_nodelay(true);
                connections.spawn(jsonrpsee::server::serve(stream, service.clone()));
            }
            Err(error) => {
                tracing::warn!("{error}");
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

fn plain(status: StatusCode, text: &'static str) -> HttpResponse {
    let mut response = HttpResponse::new(text.into());
    *response.status_mut() = status;
    response
}
