//! Checking a base URL, and bringing it into the form that Pi stores.

use std::net::IpAddr;

use reqwest::Url;

use super::setting::SettingSource;
use crate::error::{ConfigError, Result};
use crate::session::limits::Api;

/// What a user may have pasted after the base URL.
const ENDPOINT_PATHS: [&str; 3] = ["/chat/completions", "/messages", "/responses"];

/// No error quotes the URL, since a pasted one may hold a key.
pub(super) fn parse(url: &str, source: &SettingSource) -> Result<Url> {
    let named_by = source.to_string();
    let url = match Url::parse(url) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => url,
        _ => return Err(ConfigError::UrlNotHttp { named_by }.into()),
    };
    if url.query().is_some() || url.fragment().is_some() {
        return Err(ConfigError::UrlWithQuery { named_by }.into());
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(ConfigError::UrlWithLogin { named_by }.into());
    }
    Ok(url)
}

/// A typed URL as Pi would store it: with a version segment, except for Anthropic's protocol, which adds its own.
pub(super) fn with_version(mut url: Url, api: Api) -> Url {
    let pasted = url.path().trim_end_matches('/');
    let base = ENDPOINT_PATHS.iter().find_map(|endpoint| pasted.strip_suffix(endpoint)).unwrap_or(pasted);
    let path = if api == Api::Anthropic {
        base.trim_end_matches("/v1").to_owned()
    } else if base.split('/').any(is_version) {
        base.replace("/v1/v1", "/v1")
    } else if api == Api::Google {
        format!("{base}/v1beta")
    } else {
        format!("{base}/v1")
    };
    url.set_path(&path);
    url
}

/// Whether a segment of a path is such as `v1` or `v1beta`.
fn is_version(segment: &str) -> bool {
    matches!(segment.as_bytes(), [b'v', b'0'..=b'9', ..])
}

pub(super) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.is_loopback())
}
