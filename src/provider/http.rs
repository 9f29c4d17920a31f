//! Setting up the HTTP client for a model, and the headers that go with each request.

use std::error::Error as _;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{NoProxy, Proxy};

use super::protocol::protocol_of;
use crate::config::{Credentials, Target};
use crate::error::{ConfigError, KeyError, Result};

pub(super) fn headers(target: &Target, credentials: &Credentials) -> Result<HeaderMap> {
    let protocol = protocol_of(target.api);
    let mut headers = HeaderMap::new();
    set_header(&mut headers, "content-type", "application/json")?;
    for (name, value) in protocol.fixed_headers() {
        set_header(&mut headers, name, value)?;
    }
    if let Some(key) = &credentials.key {
        match protocol.key_header() {
            Some(name) if !credentials.is_bearer => set_header(&mut headers, name, key)?,
            _ => set_header(&mut headers, "authorization", &format!("Bearer {key}"))?,
        }
    }
    // The user's own come last, so that they replace any of the above.
    for (name, value) in &credentials.headers {
        set_header(&mut headers, name, value)?;
    }
    Ok(headers)
}

fn set_header(headers: &mut HeaderMap, name: &str, value: &str) -> Result<()> {
    let invalid = KeyError::InvalidHeader { header: name.to_owned() };
    let Ok(name) = HeaderName::try_from(name) else { return Err(invalid.into()) };
    let Ok(mut value) = HeaderValue::try_from(value) else { return Err(invalid.into()) };
    value.set_sensitive(true);
    headers.insert(name, value);
    Ok(())
}

/// Whether a proxy is set that requests to this model may go through. Those to this machine never do.
pub(super) fn may_use_proxy(target: &Target) -> bool {
    !target.is_loopback() && (target.proxy.url.is_some() || target.proxy.is_in_environment)
}

/// A client that follows no redirect, so that no key goes astray, and that leaves all retrying to its caller.
pub(super) fn client(target: &Target) -> Result<reqwest::blocking::Client> {
    build_client(target).map_err(|error| {
        let cause = error.source().map(ToString::to_string);
        ConfigError::ConnectionSetup { host: target.host().to_owned(), cause }.into()
    })
}

fn build_client(target: &Target) -> reqwest::Result<reqwest::blocking::Client> {
    let mut builder = reqwest::blocking::Client::builder()
        .user_agent(concat!("pisess/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .timeout(target.patience);
    if target.is_loopback() {
        builder = builder.no_proxy();
        if target.base_url.scheme() == "http" {
            // Loading the system's root certificates is slow, and fails where it has none.
            builder = builder.tls_certs_only([]);
        }
    } else if let Some(url) = &target.proxy.url {
        let exceptions = target.proxy.exceptions.as_deref().and_then(NoProxy::from_string);
        builder = builder.proxy(Proxy::all(url)?.no_proxy(exceptions));
    }
    builder.build()
}
