//! An entry with a URL.

use std::collections::BTreeMap;

use gateway_policy::syntax::{Node, quoted};

use super::Launch;
use super::entry::{EntryReader, unexpanded};
use super::fields::{Problem, members, string};
use crate::variables::VariableError;

/// Transports reached over HTTP, spelt in lower case and without separators.
pub(super) const HTTP_TRANSPORTS: [&str; 5] =
    ["http", "remote", "sse", "streamable", "streamablehttp"];
const UNSUPPORTED_TRANSPORTS: [&str; 4] = ["grpc", "websocket", "ws", "wss"];

impl EntryReader<'_, '_> {
    pub(super) fn remote(&mut self, node: &Node) -> Result<Launch, Problem> {
        const HELP: &str = "use an address that starts with http:// or https://, or a `command`";
        let written = string(node).map_err(Problem::malformed)?;
        if !written.contains("://") && !written.contains("${") {
            return Err(Problem::unusable(node, "the URL has no scheme", HELP).malformed());
        }
        let mut sse = false;
        if let Some((transport, name)) = self.fields.transport() {
            if UNSUPPORTED_TRANSPORTS.contains(&name.as_str()) {
                let message = format!("the transport {} is not supported", quoted(&name));
                return Err(Problem::unusable(transport, message, "use `http`, `sse` or `stdio`"));
            }
            if !HTTP_TRANSPORTS.contains(&name.as_str()) {
                let message = "this transport does not go with a URL, and is ignored";
                self.reader.warn(
                    transport.offset(),
                    message,
                    "write `http` or `sse`, or remove it",
                );
            }
            sse = name == "sse";
        }
        let url = self.text(node)?.trim().to_owned();
        self.secrets.add_embedded(&url);
        let scheme = url.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
        if !matches!(scheme.as_deref(), Some("http" | "https")) {
            return Err(Problem::unusable(node, "the URL's scheme is not supported", HELP));
        }
        Ok(Launch::Remote { url, headers: self.headers()?, sse })
    }

    fn headers(&mut self) -> Result<Vec<(String, String)>, Problem> {
        let mut found = Vec::new();
        for node in members(self.fields.get("http_headers"))? {
            string(node)?;
            found.push((node, node.key(), self.text(node)?));
        }
        for node in members(self.fields.get("env_http_headers"))? {
            found.push((node, node.key(), self.variable_named_by(node)?));
        }
        if let Some(node) = self.fields.first(&["bearer_token_env_var"]) {
            found.push((
                node,
                "Authorization",
                format!("Bearer {}", self.variable_named_by(node)?),
            ));
        }
        for node in members(self.fields.get("headers")).map_err(Problem::malformed)? {
            found.push((node, node.key(), self.text(node)?));
        }

        // Names are case-insensitive, and the last of a name counts.
        let mut headers = BTreeMap::new();
        for (node, name, value) in found {
            let value = value.trim();
            self.secrets.add_named(name, value);
            check_header(node, name, value)?;
            headers.insert(name.to_ascii_lowercase(), (name.to_owned(), value.to_owned()));
        }
        Ok(headers.into_values().collect())
    }

    fn variable_named_by(&mut self, node: &Node) -> Result<String, Problem> {
        let name = string(node)?;
        let reference = format!("${{{name}}}");
        self.variables.expand(&reference, &mut self.secrets).map_err(|error| match error {
            // The name is not repeated, since people put the token itself here.
            VariableError::Unset(_) => {
                let message = format!("the variable that {} names is not set", quoted(node.key()));
                let help = "set it where the gateway starts".into();
                Problem { message, help, ..unexpanded(node, &error) }
            }
            _ => unexpanded(node, &error),
        })
    }
}

fn check_header(node: &Node, name: &str, value: &str) -> Result<(), Problem> {
    let is_token = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
    if name.is_empty() || !name.chars().all(is_token) {
        let help = "a header's name has no spaces or colons";
        return Err(Problem::unusable(node, "a header's name is not valid", help));
    }
    if value.contains(|c: char| c.is_control() && c != '\t') {
        let message = format!("the header {} holds a control character", quoted(name));
        return Err(Problem::unusable(node, message, "keep its value to one line"));
    }
    Ok(())
}
