//! The protocol beyond plain calls, on both transports and across eras.

mod input;
mod notices;
mod prompts_and_resources;
mod tasks;

use serde_json::{Value, json};

use crate::harness::{Client, Fixture, LEGACY, MODERN, Service, Site};

/// A site whose server `fx` is `protocol-server`, and the way that clients reach its gateway.
struct Stage {
    site: Site,
    fixture: Fixture,
    service: Option<Service>,
    over_http: bool,
    client_era: &'static str,
    server_era: &'static str,
}

/// Runs `test` for each transport, and each era of client and server.
fn on_every_stage(test: impl Fn(&mut Stage)) {
    for over_http in [false, true] {
        for client_era in [LEGACY, MODERN] {
            for server_era in [LEGACY, MODERN] {
                eprintln!("over HTTP: {over_http}; client: {client_era}; server: {server_era}");
                test(&mut Stage::new(over_http, client_era, server_era));
            }
        }
    }
}

impl Stage {
    fn new(over_http: bool, client_era: &'static str, server_era: &'static str) -> Self {
        let site = Site::new();
        let fixture = site.add_protocol_server("fx");
        let stage = Self { site, fixture, service: None, over_http, client_era, server_era };
        stage.server_settings(json!({}));
        stage
    }

    fn server_settings(&self, mut settings: Value) {
        settings["protocol"] = json!(self.server_era);
        self.site.settings(json!({"servers": {"*": settings}}));
    }

    fn connect(&mut self, capabilities: Value) -> Client {
        let mut client = match self.over_http {
            true => {
                Client::over_http(self.service.get_or_insert_with(|| self.site.serve()), "/mcp")
            }
            false => self.site.gateway(&[]).spawn(),
        };
        client.capabilities = capabilities;
        client.handshake(self.client_era).result();
        client
    }
}
