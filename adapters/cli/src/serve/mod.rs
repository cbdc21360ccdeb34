//! `stockflow lsp`, `mcp` and `serve`: each attaches to its root's daemon, or else serves by itself.

#[cfg(unix)]
mod address;
#[cfg(unix)]
mod attach;
#[cfg(unix)]
pub mod daemon;

use serde::{Deserialize, Serialize};
use std::io::{self, BufRead, Read};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use stockflow_api::{Error, ErrorCode, STACK_SIZE};
use stockflow_workspace::{Service, Session};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

#[derive(clap::Args)]
pub struct Sharing {
    /// Serve from this process alone, and share nothing with the root's other clients
    #[arg(long)]
    private: bool,
    /// Accepted because editors pass it
    #[arg(long, hide = true)]
    stdio: bool,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Serve JSON-RPC at /rpc and MCP at /mcp over HTTP instead, as in 127.0.0.1:8765. The token is STOCKFLOW_TOKEN, or else a new one
    #[arg(long, value_name = "ADDRESS", value_parser = loopback)]
    listen: Option<SocketAddr>,
    #[command(flatten)]
    sharing: Sharing,
}

fn loopback(text: &str) -> Result<SocketAddr, &'static str> {
    let full = if text.contains(':') {
        text.replace("localhost", "127.0.0.1")
    } else {
        format!("127.0.0.1:{text}")
    };
    full.parse()
        .ok()
        .filter(|address: &SocketAddr| address.ip().is_loopback())
        .ok_or("give a loopback address and a port, as in 127.0.0.1:8765")
}

#[derive(Serialize, Deserialize)]
enum Protocol {
    Lsp,
    Mcp,
    Rpc,
    /// It lasts as long as the connection, on which it says where it listens.
    Http {
        address: SocketAddr,
        token: String,
    },
}

/// What a client asks for, with the parts of its environment that the daemon's may lack.
#[derive(Serialize, Deserialize)]
struct Request {
    protocol: Protocol,
    templates: PathBuf,
}

impl Request {
    fn new(protocol: Protocol) -> Request {
        let templates = stockflow_workspace::template_folder();
        Request { protocol, templates: std::path::absolute(&templates).unwrap_or(templates) }
    }

    async fn serve(
        self,
        service: Arc<Service>,
        input: impl AsyncRead + Send + Unpin + 'static,
        mut output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> io::Result<()> {
        let mut session = Session::new(service);
        session.templates = self.templates;
        match self.protocol {
            Protocol::Lsp => stockflow_lsp::serve(session, input, output).await?,
            Protocol::Mcp => stockflow_mcp::serve(session, input, output).await?,
            Protocol::Rpc => stockflow_rpc::serve(session, input, output).await?,
            Protocol::Http { address, token } => {
                let listener = tokio::net::TcpListener::bind(address).await?;
                output
                    .write_all(
                        format!("listening on http://{}\n", listener.local_addr()?).as_bytes(),
                    )
                    .await?;
                output.flush().await?;
                let mut input = input;
                tokio::select! {
                    () = stockflow_http::serve(session, listener, token) => {}
                    _ = input.read_u8() => {}
                }
            }
        }
        Ok(())
    }
}

pub fn lsp(root: Option<&Path>, sharing: &Sharing) -> Result<ExitCode, Error> {
    // Editors start a server in any folder, and say in their first message where the project is.
    let (first, folder) = first_message().map_err(stopped)?;
    let service = match root {
        Some(root) => Service::new(root)?,
        None => Service::new(folder.as_deref().unwrap_or(".".as_ref()))
            .unwrap_or_else(|_| Service::without_root()),
    };
    run(service, Request::new(Protocol::Lsp), sharing, first)
}

fn first_message() -> io::Result<(Vec<u8>, Option<PathBuf>)> {
    let mut input = io::stdin().lock().take(stockflow_api::limits::REQUEST_BYTES as u64);
    let mut head = String::new();
    while input.read_line(&mut head)? > "\r\n".len() {}
    let length = head.lines().find_map(|line| {
        line.to_ascii_lowercase().strip_prefix("content-length:")?.trim().parse().ok()
    });
    let mut body = Vec::new();
    input.take(length.unwrap_or(0)).read_to_end(&mut body)?;
    Ok(([head.as_bytes(), &body].concat(), stockflow_lsp::project_folder(&body)))
}

pub fn mcp(service: Arc<Service>, sharing: &Sharing) -> Result<ExitCode, Error> {
    run(service, Request::new(Protocol::Mcp), sharing, Vec::new())
}

pub fn serve(
    service: Arc<Service>,
    Arguments { listen, sharing }: Arguments,
) -> Result<ExitCode, Error> {
    let token = || {
        std::env::var("STOCKFLOW_TOKEN")
            .ok()
            .filter(|token| !token.trim().is_empty())
            .unwrap_or_else(|| {
                let token = uuid::Uuid::new_v4().simple().to_string();
                eprintln!("token: {token}");
                token
            })
    };
    let request = Request::new(
        listen.map_or(Protocol::Rpc, |address| Protocol::Http { address, token: token() }),
    );
    #[cfg(unix)]
    if !sharing.private
        && let Some(daemon) = daemon::Daemon::claim(service.clone())?
    {
        return daemon.run_beside(|| serve_here(service, request, Vec::new()));
    }
    run(service, request, &sharing, Vec::new())
}

/// `first` is what has been read of standard input already.
fn run(
    service: Arc<Service>,
    request: Request,
    #[cfg_attr(not(unix), allow(unused_variables))] sharing: &Sharing,
    first: Vec<u8>,
) -> Result<ExitCode, Error> {
    #[cfg(unix)]
    if !sharing.private && service.root().is_dir() {
        return attach::attach(&service.root(), &request, first);
    }
    serve_here(service, request, first)
}

fn serve_here(service: Arc<Service>, request: Request, first: Vec<u8>) -> Result<ExitCode, Error> {
    // Freeing a large model takes time, and the process is about to end.
    std::mem::forget(service.clone());
    let outcome = block_on(async {
        match request.protocol {
            Protocol::Http { .. } => {
                let (input, _never_written) = tokio::io::duplex(1);
                request.serve(service, input, tokio::io::stderr()).await
            }
            _ => {
                request
                    .serve(
                        service,
                        AsyncReadExt::chain(io::Cursor::new(first), tokio::io::stdin()),
                        tokio::io::stdout(),
                    )
                    .await
            }
        }
    });
    outcome.map(|()| ExitCode::SUCCESS).map_err(stopped)
}

fn block_on(server: impl Future<Output = io::Result<()>>) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .thread_stack_size(STACK_SIZE)
        .build()?;
    let outcome = runtime.block_on(server);
    // A read of standard input cannot be cancelled, so it is not waited for.
    runtime.shutdown_background();
    outcome
}

fn stopped(error: io::Error) -> Error {
    Error::new(
        ErrorCode::IoError,
        format!("the server stopped: {error}"),
        "Start it again. To see more, give `--private` and set STOCKFLOW_LOG=debug.",
    )
}
