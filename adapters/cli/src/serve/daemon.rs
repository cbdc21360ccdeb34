//! The one process that holds a root's database for all its clients.

use super::address::{Address, FAREWELL};
use super::{Request, block_on, stopped};
use parking_lot::{Condvar, Mutex};
use std::fs::{File, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;
use stockflow_api::{Error, STACK_SIZE};
use stockflow_workspace::Service;

/// An editor that restarts its server within this time finds everything still loaded.
const LINGER: Duration = Duration::from_secs(3);

pub struct Daemon {
    address: Address,
    _lock: File,
    clients: Arc<Clients>,
}

/// How many there are, or `None` once no more are taken.
type Clients = (Mutex<Option<usize>>, Condvar);

/// The hidden command that clients start.
pub fn run(service: Arc<Service>) -> Result<ExitCode, Error> {
    if let Some(daemon) = Daemon::claim(service)? {
        daemon.wait(LINGER);
    }
    Ok(ExitCode::SUCCESS)
}

impl Daemon {
    /// Starts to take clients, unless the root has a daemon already.
    pub(super) fn claim(service: Arc<Service>) -> Result<Option<Daemon>, Error> {
        let start = || {
            let address = Address::enter(&service.root())?;
            let lock = File::create(&address.lock)?;
            match lock.try_lock() {
                Err(TryLockError::Error(error)) => return Err(error),
                // The last daemon may have removed the file since it was opened here.
                Ok(())
                    if address.lock.metadata().map(|metadata| metadata.ino()).ok()
                        == Some(lock.metadata()?.ino()) => {}
                _ => return Ok(None),
            }
            // With the lock in hand, any socket there is a dead daemon's.
            let _ = std::fs::remove_file(&address.socket);
            let listener = UnixListener::bind(&address.socket)?;
            let clients = Arc::new((Mutex::new(Some(0)), Condvar::new()));
            let counted = clients.clone();
            std::thread::spawn(move || {
                listener
                    .incoming()
                    .flatten()
                    .for_each(|stream| admit(stream, service.clone(), counted.clone()))
            });
            Ok(Some(Daemon { address, _lock: lock, clients }))
        };
        start().map_err(stopped)
    }

    /// Does the process's own serving, and then stays for as long as others need it.
    pub(super) fn run_beside(
        self,
        serve: impl FnOnce() -> Result<ExitCode, Error>,
    ) -> Result<ExitCode, Error> {
        let outcome = serve();
        self.wait(Duration::ZERO);
        outcome
    }

    fn wait(self, linger: Duration) {
        let (count, changed) = &*self.clients;
        let mut count = count.lock();
        loop {
            changed.wait_while(&mut count, |count| *count != Some(0));
            if changed.wait_for(&mut count, linger).timed_out() && *count == Some(0) {
                break;
            }
        }
        *count = None;
        let _ = [&self.address.socket, &self.address.lock].map(std::fs::remove_file);
    }
}

fn admit(stream: UnixStream, service: Arc<Service>, clients: Arc<Clients>) {
    let add = move |change: isize| {
        let mut count = clients.0.lock();
        clients.1.notify_all();
        count.as_mut().map(|count| *count = count.saturating_add_signed(change)).is_some()
    };
    let work = move || {
        if add(1) {
            let outcome =
                std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| serve(&stream, service)));
            let reason = outcome.map_or("an internal error".into(), |served| {
                served.err().map_or(String::new(), |error| error.to_string())
            });
            let _ = stream
                .set_nonblocking(false)
                .and_then(|()| (&stream).write_all(&[&[FAREWELL], reason.as_bytes()].concat()));
            let _ = stream.shutdown(std::net::Shutdown::Both);
            add(-1);
        }
    };
    if let Err(error) = std::thread::Builder::new().stack_size(STACK_SIZE).spawn(work) {
        tracing::error!("a client cannot be served: {error}");
    }
}

fn serve(mut stream: &UnixStream, service: Arc<Service>) -> io::Result<()> {
    // The client sends nothing more until it has been answered.
    let request: Request =
        serde_json::Deserializer::from_reader(io::BufReader::new(stream.take(1 << 16)))
            .into_iter()
            .next()
            .ok_or(io::ErrorKind::UnexpectedEof)??;
    stream.write_all(b"\n")?;
    stream.set_nonblocking(true)?;
    block_on(async {
        let half = || tokio::net::UnixStream::from_std(stream.try_clone()?);
        // A plain half would shut the socket when it is dropped, before the farewell.
        request.serve(service, half()?, KeptOpen(half()?)).await
    })
}

struct KeptOpen(tokio::net::UnixStream);

impl tokio::io::AsyncWrite for KeptOpen {
    fn poll_write(
        mut self: std::pin::Pin<&mut Self>,
        context: &mut std::task::Context<'_>,
        bytes: &[u8],
    ) -> std::task::Poll<io::Result<usize>> {
        std::pin::Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(
        self: std::pin::Pin<&mut Self>,
        _: &mut std::task::Context<'_>,
    ) -> std::task::Poll<io::Result<()>> {
        std::task::Poll::Ready(Ok(()))
    }

    fn poll_shutdown(
        self: std::pin::Pin<&mut Self>,
        context: &mut std::task::Context<'_>,
    ) -> std::task::Poll<io::Result<()>> {
        self.poll_flush(context)
    }
}
