//! Lets a connection's first request have a query longer than hyper's limit of 64 KiB.
//!
//! Older SDKs put a whole template in the query. The API closes its connection after each reply, so
//! each of its requests is a first one.

use std::io::{self, Cursor};
use std::sync::Arc;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, BufReader};

use super::reply::Problem;
use crate::budget::{API_REQUESTS, SMALL_REQUEST, Share};

/// The largest template, with every byte escaped, and room for parameters.
const MAX_LINE: usize = 2 << 20;

/// A query that was taken out of its request's URL. `None` if there was no room for it.
#[derive(Clone)]
pub struct LongQuery(Option<Arc<(Vec<u8>, Share)>>);

impl LongQuery {
    pub fn bytes(&self) -> Result<&[u8], Problem> {
        self.0.as_ref().map(|it| &*it.0).ok_or_else(Problem::too_many_large_requests)
    }
}

/// Reads the request line, and returns a stream that starts with it again, less any long query.
pub(super) async fn lift<S: AsyncRead + AsyncWrite + Unpin>(
    stream: S,
) -> io::Result<(impl AsyncRead + AsyncWrite + Unpin + use<S>, Option<LongQuery>)> {
    let (reader, writer) = tokio::io::split(stream);
    let (mut reader, mut line) = (BufReader::new(reader), Vec::new());
    let (mut memory, mut length) = (Some(API_REQUESTS.empty_share()), 0);
    while let more @ 1.. =
        (&mut reader).take(SMALL_REQUEST as u64).read_until(b'\n', &mut line).await?
    {
        length += more;
        if line.ends_with(b"\n") || length >= MAX_LINE {
            break;
        }
        memory.take_if(|it| !it.grow_to(length));
        if memory.is_none() {
            // Its two ends still make a request, which can then be told why it is refused.
            line = [&line[..SMALL_REQUEST / 2], &line[line.len() - SMALL_REQUEST / 2..]].concat();
        }
    }

    let (start, end) =
        (line.iter().position(|&it| it == b'?'), line.iter().rposition(|&it| it == b' '));
    let query = match start.zip(end) {
        // One that is past the limit, or has no query, is left for hyper to refuse.
        Some((start, end)) if start < end && length > SMALL_REQUEST && line.ends_with(b"\n") => {
            let query = line[start + 1..end].to_vec();
            line = [&line[..start], &line[end..]].concat();
            Some(LongQuery(memory.map(|memory| Arc::new((query, memory)))))
        }
        _ if memory.is_none() => return Err(io::Error::other("no room for the request line")),
        _ => None,
    };
    Ok((tokio::io::join(Cursor::new(line).chain(reader), writer), query))
}
