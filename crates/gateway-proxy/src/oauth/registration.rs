//! Who we are to an authorization server.

use reqwest::Method;
use reqwest::header::CONTENT_TYPE;
use serde_json::{Value, json};

use super::discovery::{Discovered, Issuer, lists, parse};
use super::error::printable;
use super::record::{Authority, Client, Record};
use super::web::{Web, read};
use super::{Account, LoginError};
use crate::transport::http::client::is_loopback;

const BASIC: &str = "client_secret_basic";
const POST: &str = "client_secret_post";

impl Account {
    /// A pre-registered client, else a metadata document, else a registration.
    pub(super) async fn authority(
        &self,
        web: &Web,
        found: &Discovered,
        record: &Record,
        redirect_uri: Option<&str>,
    ) -> Result<Authority, LoginError> {
        let (options, issuer) = (&self.0.options, &found.issuer);
        let known = |id: &String| Client {
            id: id.clone(),
            secret: None,
            secret_in_form: prefers_form(issuer),
        };
        let takes_documents = issuer.client_id_metadata_document_supported == Some(true);
        let client = if let Some(id) = &options.client_id {
            if record.authority.as_ref().is_some_and(|earlier| earlier.issuer != issuer.issuer) {
                return Err(LoginError::unusable(format!(
                    "it now names the authorization server {:?}, and the configured client \
                     belongs to another; if that is intended, log out first",
                    printable(&issuer.issuer)
                )));
            }
            known(id)
        } else if let Some(url) = options.client_metadata_url.as_ref().filter(|_| takes_documents) {
            known(url)
        } else {
            // Without working tokens, the issuer may have forgotten the client, and would say so
            // only in the browser.
            let reusable = record.authority.as_ref().filter(|earlier| {
                record.tokens.as_ref().is_some_and(|tokens| !tokens.has_expired())
                    && earlier.issuer == issuer.issuer
                    && earlier.redirect_uri.as_deref() == redirect_uri
            });
            match reusable {
                Some(earlier) => earlier.client.clone(),
                None => register(web, issuer, redirect_uri).await?,
            }
        };
        web.check(&parse(&issuer.token_endpoint)?).await?;
        Ok(Authority {
            issuer: issuer.issuer.clone(),
            token_endpoint: issuer.token_endpoint.clone(),
            revocation_endpoint: issuer.revocation_endpoint.clone(),
            resource: found.resource.clone(),
            redirect_uri: redirect_uri.map(str::to_owned),
            client,
        })
    }
}

fn prefers_form(issuer: &Issuer) -> bool {
    let methods = &issuer.token_endpoint_auth_methods_supported;
    lists(methods, POST) && !lists(methods, BASIC)
}

/// Dynamic registration (RFC 7591).
async fn register(
    web: &Web,
    issuer: &Issuer,
    redirect_uri: Option<&str>,
) -> Result<Client, LoginError> {
    const ADVICE: &str = "register a client there, and give its `clientId` under `oauth`";
    let Some((endpoint, redirect_uri)) = issuer.registration_endpoint.as_ref().zip(redirect_uri)
    else {
        let why = format!("its authorization server takes only clients that it knows: {ADVICE}");
        return Err(LoginError::unusable(why));
    };
    let methods = &issuer.token_endpoint_auth_methods_supported;
    let method = ["none", BASIC, POST].into_iter().find(|method| lists(methods, method));
    let grants = &issuer.grant_types_supported;
    let refreshes = grants.is_none() || lists(grants, "refresh_token");
    let grants = ["authorization_code"].into_iter().chain(refreshes.then_some("refresh_token"));
    let metadata = json!({
        "client_name": "agent-mcp-gateway",
        "application_type": if is_loopback(&parse(redirect_uri)?) { "native" } else { "web" },
        "redirect_uris": [redirect_uri],
        "response_types": ["code"],
        "grant_types": grants.collect::<Vec<_>>(),
        "token_endpoint_auth_method": method.unwrap_or("none"),
    });
    let endpoint = parse(endpoint)?;
    let response = web.send(Method::POST, &endpoint, |request| {
        request.header(CONTENT_TYPE, "application/json").body(metadata.to_string())
    });
    let (status, body) = read(response.await?).await?;
    let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
    let text = |key| answer.get(key).and_then(Value::as_str).filter(|text| !text.is_empty());
    let Some(id) = text("client_id").filter(|_| status.is_success()) else {
        let said = text("error_description").or(text("error")).map(printable);
        let said = said.unwrap_or_else(|| format!("HTTP {status}"));
        let why = format!("its authorization server did not register us ({said}): {ADVICE}");
        return Err(LoginError::unusable(why));
    };
    let method = text("token_endpoint_auth_method").or(method);
    Ok(Client {
        id: id.to_owned(),
        secret: text("client_secret")
            .filter(|_| text("token_endpoint_auth_method") != Some("none"))
            .map(str::to_owned),
        secret_in_form: method != Some(BASIC) && (method == Some(POST) || prefers_form(issuer)),
    })
}
