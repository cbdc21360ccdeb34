//! The client's side of the daemon: it only passes bytes on.

use super::address::{Address, FAREWELL};
use super::{Protocol, Request, stopped};
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::{Duration, Instant};
use stockflow_api::Error;

const PATIENCE: Duration = Duration::from_secs(20);

pub(super) fn attach(root: &Path, request: &Request, first: Vec<u8>) -> Result<ExitCode, Error> {
    let stream = connect(root, request).map_err(stopped)?;
    if matches!(request.protocol, Protocol::Http { .. }) {
        return pass_on(stream, io::stderr()).map_err(stopped);
    }
    let mut to_daemon = stream.try_clone().map_err(stopped)?;
    std::thread::spawn(move || {
        // `io::copy` would splice, and so hold the pipe's lock against the client's own writes.
        let mut input = io::Cursor::new(first).chain(io::stdin().lock());
        let mut buffer = vec![0; 1 << 16];
        while let Ok(count @ 1..) = input.read(&mut buffer)
            && to_daemon.write_all(&buffer[..count]).is_ok()
        {}
        to_daemon.shutdown(std::net::Shutdown::Write)
    });
    pass_on(stream, io::stdout()).map_err(stopped)
}

fn pass_on(mut stream: UnixStream, mut output: impl Write) -> io::Result<ExitCode> {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(count @ 1..) = stream.read(&mut buffer) {
        let end = memchr::memchr(FAREWELL, &buffer[..count]);
        output.write_all(&buffer[..end.unwrap_or(count)])?;
        output.flush()?;
        if let Some(end) = end {
            let mut reason = buffer[end + 1..count].to_vec();
            let _ = stream.read_to_end(&mut reason);
            return if reason.is_empty() {
                Ok(ExitCode::SUCCESS)
            } else {
                Err(io::Error::other(String::from_utf8_lossy(&reason)))
            };
        }
    }
    Err(io::Error::other(
        "the daemon died, and with it any edits that were not saved or in an editor",
    ))
}

/// Of daemons that start at once only one gets the lock, and one that is ending answers nobody.
fn connect(root: &Path, request: &Request) -> io::Result<UnixStream> {
    let program = std::env::current_exe()?;
    let address = Address::enter(root)?;
    let start = Instant::now();
    let greeting = serde_json::to_string(request)? + "\n";
    let mut daemon = None::<Child>;
    let greet = || {
        let mut stream = UnixStream::connect(&address.socket)?;
        stream.write_all(greeting.as_bytes())?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.read_exact(&mut [0])?;
        stream.set_read_timeout(None).map(|()| stream)
    };
    loop {
        match greet() {
            Ok(stream) => return Ok(stream),
            Err(error) if start.elapsed() > PATIENCE => {
                return Err(io::Error::other(format!("the daemon cannot be reached: {error}")));
            }
            Err(_) => {}
        }
        if daemon.as_mut().is_none_or(|child| !matches!(child.try_wait(), Ok(None))) {
            let mut command = Command::new(&program);
            command
                .arg("daemon")
                .arg("--root")
                .arg(root)
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            // It must outlive this client, even if that is stopped with its whole group.
            daemon = Some(command.process_group(0).spawn()?);
        }
        std::thread::sleep(Duration::from_micros(500).max(start.elapsed() / 20));
    }
}
