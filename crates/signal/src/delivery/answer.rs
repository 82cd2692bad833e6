//! What a server has answered.

use reqwest::Response;

/// The status, the headers and the start of the body.
#[derive(Debug, Default)]
pub struct Answer {
    /// Such as `HTTP/1.1 200 OK`.
    pub status_line: String,
    pub status: u16,
    /// The HTTP library keeps no letter case, so each name is written as in `Content-Type`.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Answer {
    /// Reads the body until it ends or passes `max_bytes`. After an error, it has what came before.
    pub(super) async fn read(
        mut response: Response,
        max_bytes: usize,
    ) -> (Self, reqwest::Result<()>) {
        let header =
            |(name, value): (&reqwest::header::HeaderName, &reqwest::header::HeaderValue)| {
                (title_case(name.as_str()), String::from_utf8_lossy(value.as_bytes()).into_owned())
            };
        let mut answer = Self {
            status_line: format!("{:?} {}", response.version(), response.status()),
            status: response.status().as_u16(),
            headers: response.headers().iter().map(header).collect(),
            body: Vec::new(),
        };
        while answer.body.len() <= max_bytes {
            match response.chunk().await {
                Ok(Some(chunk)) => answer.body.extend_from_slice(&chunk),
                end => return (answer, end.map(drop)),
            }
        }
        (answer, Ok(()))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(its, _)| its.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }
}

fn title_case(name: &str) -> String {
    let pairs = ['-'].into_iter().chain(name.chars()).zip(name.chars());
    pairs.map(|(before, c)| if before == '-' { c.to_ascii_uppercase() } else { c }).collect()
}
