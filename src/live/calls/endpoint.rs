//! A URL with its method, headers and body, checked once. No error here quotes any of them.

use base64::prelude::{BASE64_STANDARD, Engine};
use http_body_util::Full;
use hyper::body::Bytes;
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::{Method, Request, Uri};
use percent_encoding::percent_decode_str;
use url::{Position, Url};

use super::transport::Transport;
use crate::spelling::BadValue;

/// Stands for the request's number in a command, a URL, a header's value or a body.
pub const NUMBER: &str = "{n}";
/// Each request under way has its own copy of such a body.
const LARGEST_NUMBERED_BODY: usize = 1 << 20;

pub struct Endpoint {
    pub transport: Transport,
    method: Method,
    /// As it was written, if it has a number in it.
    numbered_url: Option<String>,
    first_target: Uri,
    headers: HeaderMap,
    has_numbered_header: bool,
    /// The pieces between which the number goes.
    body: Vec<Bytes>,
}

fn parse(url: &str, number: u64) -> Result<(Url, Uri), BadValue> {
    let url = Url::parse(&url.replace(NUMBER, &number.to_string()));
    let url = url.ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("the URL must look like http://HOST:PORT/PATH, or the same with https")?;
    let target = url[Position::BeforePath..Position::AfterQuery].parse();
    Ok((url, target.map_err(|_| "the URL is too long, or has a character that must be escaped")?))
}

impl Endpoint {
    pub fn new(
        text: &str,
        method: Option<&str>,
        headers: &[String],
        body: Option<&[u8]>,
    ) -> Result<Self, BadValue> {
        let (url, first_target) = parse(text, 1)?;
        if url[..Position::BeforePath] != parse(text, 2)?.0[..Position::BeforePath] {
            return Err("in a URL, {n} can only be in the path or the query".into());
        }
        let method = method.unwrap_or(if body.is_some() { "POST" } else { "GET" }).to_uppercase();
        let method: Method =
            method.parse().map_err(|_| "--method must be one word, such as PUT")?;
        let mut all = HeaderMap::new();
        for (place, line) in (1..).zip(headers) {
            let added =
                parse_header(line).and_then(|(name, value)| all.try_append(name, value).ok());
            added.ok_or(format!("--header number {place} must be one line, NAME: VALUE"))?;
        }
        if all.contains_key(header::CONTENT_LENGTH) {
            return Err("leave out the header Content-Length, which the body decides".into());
        }
        // hyper gives an empty body no length, and a server may require one with these methods.
        if [Method::POST, Method::PUT, Method::PATCH].contains(&method)
            && body.is_none_or(<[u8]>::is_empty)
            && !all.contains_key(header::TRANSFER_ENCODING)
        {
            all.insert(header::CONTENT_LENGTH, 0.into());
        }
        for (name, value) in usual_headers(&url) {
            let value = value.parse().map_err(|_| "the URL's host cannot be sent in a header")?;
            all.entry(name).or_insert(value);
        }
        Ok(Self {
            transport: Transport::to(&url)?,
            method,
            numbered_url: text.contains(NUMBER).then(|| text.into()),
            first_target,
            headers: all,
            has_numbered_header: headers.iter().any(|line| line.contains(NUMBER)),
            body: pieces(Bytes::copy_from_slice(body.unwrap_or_default()))?,
        })
    }

    /// None if the number makes the URL too long.
    pub fn request(&self, number: u64) -> Option<Request<Full<Bytes>>> {
        let mut request = Request::new(Full::new(match &self.body[..] {
            [whole] => whole.clone(),
            pieces => pieces.join(number.to_string().as_bytes()).into(),
        }));
        *request.uri_mut() = match &self.numbered_url {
            Some(url) => parse(url, number).ok()?.1,
            None => self.first_target.clone(),
        };
        *request.method_mut() = self.method.clone();
        *request.headers_mut() = self.headers.clone();
        if self.has_numbered_header {
            for value in request.headers_mut().values_mut() {
                let text = str::from_utf8(value.as_bytes()).ok()?;
                let numbered = text.replace(NUMBER, &number.to_string());
                *value = HeaderValue::from_bytes(numbered.as_bytes()).ok()?;
            }
        }
        Some(request)
    }
}

fn parse_header(line: &str) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = line.split_once(':')?;
    Some((name.trim().parse().ok()?, HeaderValue::from_bytes(value.trim().as_bytes()).ok()?))
}

fn usual_headers(url: &Url) -> impl Iterator<Item = (HeaderName, String)> {
    let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    let basic = BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(&login)));
    let always = [
        (header::HOST, url[Position::BeforeHost..Position::AfterPort].into()),
        (header::USER_AGENT, concat!("poolbench/", env!("CARGO_PKG_VERSION")).into()),
    ];
    always
        .into_iter()
        .chain((login != ":").then(|| (header::AUTHORIZATION, format!("Basic {basic}"))))
}

fn pieces(mut body: Bytes) -> Result<Vec<Bytes>, &'static str> {
    // Other bytes can spell the mark by chance.
    let is_numbered = str::from_utf8(&body).is_ok_and(|text| text.contains(NUMBER));
    if is_numbered && body.len() > LARGEST_NUMBERED_BODY {
        return Err("a body with {n} in it is past the limit of 1 MB");
    }
    let mut pieces = Vec::new();
    while is_numbered && let Some(at) = memchr::memmem::find(&body, NUMBER.as_bytes()) {
        pieces.push(body.split_to(at + NUMBER.len()).slice(..at));
    }
    pieces.push(body);
    Ok(pieces)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_small_body_of_text_is_numbered() {
        let count = |body: Vec<u8>| pieces(body.into()).map(|pieces| pieces.len());
        assert_eq!(count(b"a{n}b".into()), Ok(2));
        assert_eq!(count(b"\xff{n}b".into()), Ok(1));
        assert_eq!(count(vec![b'a'; 2 << 20]), Ok(1));
        assert!(count(b"{n}".repeat(1 << 20)).is_err());
    }
}
