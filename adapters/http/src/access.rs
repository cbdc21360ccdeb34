//! Who may be served.

use crate::plain;
use constant_time_eq::constant_time_eq;
use http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use jsonrpsee::server::HttpResponse;
use std::net::IpAddr;

/// A web page can make a browser send requests here, but not with a local Host and Origin.
pub(crate) fn refusal(headers: &HeaderMap, token: &str) -> Option<HttpResponse> {
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    if !text(header::HOST).is_some_and(is_local) || !text(header::ORIGIN).is_none_or(is_local) {
        return Some(plain(StatusCode::FORBIDDEN, "Host and Origin must name this computer."));
    }
    if let Some((scheme, given)) = text(header::AUTHORIZATION).and_then(|text| text.split_once(' '))
        && scheme.eq_ignore_ascii_case("bearer")
        && constant_time_eq(given.trim().as_bytes(), token.as_bytes())
    {
        return None;
    }
    let mut refusal =
        plain(StatusCode::UNAUTHORIZED, "Send the header `Authorization: Bearer TOKEN`.");
    refusal.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    Some(refusal)
}

fn is_local(address: &str) -> bool {
    let Ok(uri) = address.parse::<Uri>() else { return false };
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
