//! Lets a connection's first request have a query longer than hyper's limit of 64 KiB.
//!
//! Older SDKs put a whole template in the query. The API closes its connection after each reply, so
//! each of its requests is a first one.

use std::io::{self, Cursor};

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, BufReader};

/// The largest template, with every byte escaped, and room for parameters.
const MAX_LINE: u64 = 2 << 20;
const LIFTED_ABOVE: usize = 60_000;

/// A query that was taken out of its request's URL.
#[derive(Clone)]
pub struct LongQuery(pub String);

/// Reads the request line, and returns a stream that starts with it again, less any long query.
pub(super) async fn lift<S: AsyncRead + AsyncWrite + Unpin>(
    stream: S,
) -> io::Result<(impl AsyncRead + AsyncWrite + Unpin + use<S>, Option<LongQuery>)> {
    let (reader, writer) = tokio::io::split(stream);
    let (mut reader, mut line) = (BufReader::new(reader), Vec::new());
    (&mut reader).take(MAX_LINE).read_until(b'\n', &mut line).await?;

    let (start, end) =
        (line.iter().position(|&it| it == b'?'), line.iter().rposition(|&it| it == b' '));
    let query = match start.zip(end) {
        Some((start, end)) if end > start + LIFTED_ABOVE => {
            let query: Vec<_> = line.drain(start..end).skip(1).collect();
            Some(LongQuery(String::from_utf8(query).map_err(io::Error::other)?))
        }
        _ => None,
    };
    Ok((tokio::io::join(Cursor::new(line).chain(reader), writer), query))
}
