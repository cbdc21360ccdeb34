//! JSON-RPC by POST and over a WebSocket.

use crate::plain;
use http::{HeaderValue, Method, Request, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use jsonrpsee::core::BoxError;
use jsonrpsee::server::http::response;
use jsonrpsee::server::{HttpBody, HttpResponse};
use jsonrpsee::types::ErrorCode;
use soketto::connection::Error::MessageTooLarge;
use soketto::handshake::http::{Server as Handshake, is_upgrade_request};
use stockflow_api::limits::REQUEST_BYTES;
use stockflow_rpc::Message;
use stockflow_workspace::Session;
use tokio::io::BufStream;
use tokio_util::compat::TokioAsyncReadCompatExt;

pub(crate) async fn handle(session: Session, request: Request<Incoming>) -> HttpResponse {
    if is_upgrade_request(&request) {
        return upgrade(session, request);
    } else if request.method() != Method::POST {
        let mut refusal = plain(StatusCode::METHOD_NOT_ALLOWED, "Use POST or a WebSocket.");
        refusal.headers_mut().insert(header::ALLOW, HeaderValue::from_static("POST"));
        return refusal;
    }
    let Ok(body) = Limited::new(request.into_body(), REQUEST_BYTES).collect().await else {
        return response::too_large(REQUEST_BYTES as u32);
    };
    match stockflow_rpc::answer(&session, Message::parse(&body.to_bytes())).await {
        Some(answer) => response::ok_response(answer),
        None => plain(StatusCode::NO_CONTENT, ""),
    }
}

fn upgrade(session: Session, request: Request<Incoming>) -> HttpResponse {
    let mut handshake = Handshake::new();
    let Ok(response) = handshake.receive_request(&request) else {
        return plain(StatusCode::BAD_REQUEST, "That is not a WebSocket handshake of version 13.");
    };
    tokio::spawn(async move {
        if let Err(error) = converse(session, handshake, request).await {
            tracing::debug!("a WebSocket ended: {error}");
        }
    });
    response.map(|()| HttpBody::empty())
}

async fn converse(
    session: Session,
    handshake: Handshake,
    request: Request<Incoming>,
) -> Result<(), BoxError> {
    let socket = BufStream::new(TokioIo::new(hyper::upgrade::on(request).await?));
    let mut builder = handshake.into_builder(socket.compat());
    builder.set_max_message_size(REQUEST_BYTES);
    let (mut sender, mut receiver) = builder.finish();
    let (mut requests, mut answers) = stockflow_rpc::connect(session)?;
    let receive = async {
        loop {
            let mut text = Vec::new();
            let message = match receiver.receive_data(&mut text).await {
                Ok(_) => Message::parse(&text),
                Err(MessageTooLarge { .. }) => Message::refused(ErrorCode::OversizedRequest),
                Err(error) => return Err(error.into()),
            };
            requests.send(message).await?;
        }
    };
    let send = async {
        while let Some(answer) = answers.recv().await {
            sender.send_text_owned(answer).await?;
            sender.flush().await?;
        }
        Ok(())
    };
    tokio::select! {
        outcome = receive => outcome,
        outcome = send => outcome,
    }
}
