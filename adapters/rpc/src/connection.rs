//! A client that stays, and so can subscribe, be told of progress and cancel.

use crate::dispatch::dispatch;
use crate::message::{Call, Message};
use jsonrpsee::Methods;
use jsonrpsee::types::{ErrorCode, ErrorObject, Response, ResponseSuccess};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use std::collections::VecDeque;
use std::io;
use stockflow_api::Control;
use stockflow_workspace::Session;
use tokio::sync::mpsc::{Receiver, Sender, channel};
use tokio::task::JoinSet;

const CANCEL: &str = "$/cancelRequest";
/// The messages that may wait in each direction.
const QUEUE: usize = 256;

/// Takes a client's messages ahead of the answers, so that a cancellation reaches running work.
pub struct Requests {
    inbox: Sender<Message>,
    /// The calls of every message that may be unanswered, by their ids.
    recent: VecDeque<Vec<(Value, Control)>>,
}

pub(crate) struct Connection {
    pub outbox: Sender<String>,
    subscriptions: Methods,
    /// A new subscription's notifications wait here until its answer has been sent.
    streams: Vec<Receiver<Box<RawValue>>>,
}

/// Starts to answer messages in their order. The receiver has all that the client is to be sent.
///
/// Dropping the `Requests` lets the work finish, and dropping the receiver cancels it.
pub fn connect(session: Session) -> io::Result<(Requests, Receiver<String>)> {
    let subscriptions =
        crate::subscriptions::methods(session.service.clone()).map_err(io::Error::other)?;
    let (inbox, messages) = channel(QUEUE);
    let (outbox, answers) = channel(QUEUE);
    let connection = Connection { outbox: outbox.clone(), subscriptions, streams: Vec::new() };
    tokio::spawn(async move {
        tokio::select! {
            () = connection.serve(session, messages) => {}
            () = outbox.closed() => {}
        }
    });
    Ok((Requests { inbox, recent: VecDeque::new() }, answers))
}

impl Requests {
    pub async fn send(&mut self, message: Message) -> io::Result<()> {
        let calls = message.calls.iter().flatten();
        let controls =
            calls.clone().filter_map(|call| Some((call.id.clone()?, call.control.clone())));
        self.recent.push_front(controls.collect());
        // Besides those in the queue, there are this message and the one that is running.
        self.recent.truncate(QUEUE + 2);
        for call in calls.filter(|call| call.method == CANCEL) {
            for (id, control) in self.recent.iter().flatten() {
                if call.parameters.get("id") == Some(id) {
                    control.cancel();
                }
            }
        }
        self.inbox.send(message).await.map_err(io::Error::other)
    }
}

impl Connection {
    async fn serve(mut self, session: Session, mut messages: Receiver<Message>) {
        let mut forwarders = JoinSet::new();
        while let Some(message) = messages.recv().await {
            if let Some(answer) = dispatch(&session, Some(&mut self), message).await {
                let _ = self.outbox.send(answer).await;
            }
            while forwarders.try_join_next().is_some() {}
            for mut stream in self.streams.drain(..) {
                let outbox = self.outbox.clone();
                forwarders.spawn(async move {
                    while let Some(notice) = stream.recv().await {
                        let _ = outbox.send(notice.get().into()).await;
                    }
                });
            }
        }
    }

    /// Answers a method that is not a command.
    pub async fn call(&mut self, call: Call) -> Result<Value, ErrorObject<'static>> {
        if call.method == CANCEL {
            return Ok(Value::Null);
        }
        let request =
            json!({ "jsonrpc": "2.0", "id": 0, "method": call.method, "params": call.parameters });
        let internal = |_| ErrorCode::InternalError;
        let answered = self.subscriptions.raw_json_request(&request.to_string(), QUEUE).await;
        let (response, stream) = answered.map_err(internal)?;
        self.streams.push(stream);
        let response: Response<Value> = serde_json::from_str(response.get()).map_err(internal)?;
        Ok(ResponseSuccess::try_from(response)?.result)
    }
}
