//! Notifications of problems and of changes, in the models below the root.

use jsonrpsee::core::{RegisterMethodError, SubscriptionResult};
use jsonrpsee::{Methods, PendingSubscriptionSink, RpcModule, SubscriptionSink};
use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use std::path::Path;
use std::sync::Arc;
use stockflow_api::Encoding;
use stockflow_workspace::Service;
use stockflow_workspace::live::Feed;
use tokio::sync::{Notify, mpsc};

/// A subscriber that falls this many changes behind is dropped, so that it cannot fill the memory.
const BACKLOG: usize = 100_000;

pub(crate) fn methods(service: Arc<Service>) -> Result<Methods, RegisterMethodError> {
    let mut module = RpcModule::from_arc(service);
    module.register_subscription(
        "subscribe_diagnostics",
        "diagnostics",
        "unsubscribe_diagnostics",
        |_, pending, service, _| diagnostics(pending, service),
    )?;
    module.register_subscription(
        "subscribe_changes",
        "changes",
        "unsubscribe_changes",
        |_, pending, service, _| changes(pending, service),
    )?;
    Ok(module.into())
}

/// A file that an editor has open outside the root is not shown.
async fn send(
    sink: &SubscriptionSink,
    root: &Path,
    path: &Path,
    mut notice: Value,
) -> SubscriptionResult {
    let Ok(file) = path.strip_prefix(root) else { return Ok(()) };
    notice["file"] = file.to_string_lossy().into();
    Ok(sink.send(to_raw_value(&notice)?).await?)
}

async fn diagnostics(
    pending: PendingSubscriptionSink,
    service: Arc<Service>,
) -> SubscriptionResult {
    let root = service.root();
    let feed = Arc::new(Feed::new(service.clone(), Encoding::Characters));
    let wake = Arc::new(Notify::new());
    let waker = wake.clone();
    let _subscription = service.subscribe(move |_| waker.notify_one());
    feed.follow(&root);
    let sink = pending.accept().await?;
    loop {
        let feed = feed.clone();
        let (sender, mut reports) = mpsc::unbounded_channel();
        tokio::task::spawn_blocking(move || {
            feed.news(&[], |report| _ = sender.send(report))
                .inspect_err(|error| tracing::error!("{error}"))
        });
        while let Some(report) = reports.recv().await {
            let notice = json!({ "version": report.version, "issues": report.problems });
            send(&sink, &root, &report.path, notice).await?;
        }
        tokio::select! {
            () = wake.notified() => {}
            () = sink.closed() => return Ok(()),
        }
    }
}

async fn changes(pending: PendingSubscriptionSink, service: Arc<Service>) -> SubscriptionResult {
    let root = service.root();
    let (sender, mut backlog) = mpsc::channel(BACKLOG);
    let _subscription = service.subscribe(move |events| {
        for event in events {
            let _ = sender.try_send(event.clone());
        }
    });
    tokio::task::spawn_blocking(move || service.follow_contents(&service.root())).await?;
    let sink = pending.accept().await?;
    while backlog.len() < BACKLOG {
        let event = tokio::select! {
            Some(event) = backlog.recv() => event,
            () = sink.closed() => return Ok(()),
        };
        let notice = json!({ "cause": event.cause, "version": event.version });
        send(&sink, &root, &event.path, notice).await?;
    }
    Err("the subscriber fell too far behind".into())
}
