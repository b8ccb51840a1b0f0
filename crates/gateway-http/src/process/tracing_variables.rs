//! OpenTelemetry's own variables.

use anyhow::Context as _;
use axum::http::{HeaderMap, HeaderName};
use gateway_process::Setup;

use crate::Otlp;

pub(super) fn exporter(setup: &Setup) -> anyhow::Result<Option<Otlp>> {
    let under = |base: &str| format!("{}/v1/traces", base.trim_end_matches('/'));
    let whole = setup.var("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").map(str::to_owned);
    let Some(endpoint) = whole.or_else(|| setup.var("OTEL_EXPORTER_OTLP_ENDPOINT").map(under))
    else {
        return Ok(None);
    };
    let endpoint = url::Url::parse(&endpoint).ok().filter(|url| url.scheme().starts_with("http"));
    let endpoint =
        endpoint.context("The OTLP endpoint must be a URL such as http://localhost:4318.")?;
    let header = |pair: &str| {
        let (name, value) = pair.split_once('=')?;
        let value: Vec<u8> = percent_encoding::percent_decode_str(value.trim()).collect();
        Some((HeaderName::try_from(name.trim()).ok()?, value.try_into().ok()?))
    };
    let pairs = setup.var("OTEL_EXPORTER_OTLP_HEADERS").into_iter().flat_map(|all| all.split(','));
    let headers: Option<HeaderMap> = pairs.map(header).collect();
    let headers =
        headers.context("OTEL_EXPORTER_OTLP_HEADERS must look like name=value,name=value.")?;
    Ok(Some(Otlp::start(
        endpoint,
        headers,
        setup.var("OTEL_SERVICE_NAME").unwrap_or("gateway-http"),
    )?))
}
