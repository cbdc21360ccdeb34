//! A connection with one message on each line.

use crate::Message;
use jsonrpsee::types::ErrorCode;
use std::io;
use stockflow_api::limits::REQUEST_BYTES;
use stockflow_workspace::Session;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};

/// Answers one client's requests until it hangs up.
pub async fn serve(
    session: Session,
    input: impl AsyncRead + Unpin,
    mut output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let (mut requests, mut answers) = crate::connect(session)?;
    let read = async move {
        let mut input = BufReader::new(input);
        while let Some(message) = next_message(&mut input).await? {
            requests.send(message).await?;
        }
        io::Result::Ok(())
    };
    let write = async {
        while let Some(line) = answers.recv().await {
            output.write_all((line + "\n").as_bytes()).await?;
            output.flush().await?;
        }
        Ok(())
    };
    tokio::try_join!(read, write).map(drop)
}

/// A line that is too long is refused, and the client keeps its connection and so its models.
async fn next_message(
    input: &mut BufReader<impl AsyncRead + Unpin>,
) -> io::Result<Option<Message>> {
    let mut is_too_long = false;
    loop {
        let mut line = Vec::new();
        let length = input.take(REQUEST_BYTES as u64).read_until(b'\n', &mut line).await?;
        if length == REQUEST_BYTES && !line.ends_with(b"\n") {
            is_too_long = true;
        } else if is_too_long {
            return Ok(Some(Message::refused(ErrorCode::OversizedRequest)));
        } else if length == 0 {
            return Ok(None);
        } else if !line.trim_ascii().is_empty() {
            return Ok(Some(Message::parse(&line)));
        }
    }
}
