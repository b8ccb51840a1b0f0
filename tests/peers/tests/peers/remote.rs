//! A server at a URL gives through the gateway what it gives a client that connects to that URL.

use serde_json::Value;

use crate::client::{Client, Program};
use crate::listener::Listener;
use crate::script;
use crate::server::Server;
use crate::site::{ADMIN, Site};
use crate::transcript::{assert_same_answers, assert_same_tools};

pub(crate) fn streamable_http_server(client: Client) {
    let site = Site::new();
    let listener = Listener::streamable_http(&site);
    compare(client, &site, &listener, listener.typed_entry("http"));
}

pub(crate) fn sse_server(client: Client) {
    let site = Site::new();
    let listener = Listener::sse(&site);
    let direct = match client.0 {
        // It has no such transport.
        Program::Rmcp => Server::Everything.entry(&site),
        _ => listener.typed_entry("sse"),
    };
    compare(client, &site, &listener, direct);
}

fn compare(client: Client, site: &Site, listener: &Listener, direct: Value) {
    site.list_servers([("remote", listener.entry())]);
    let gateway = site.gateway(&["--agent", ADMIN, "--server", "remote"]);
    let plans = [direct, gateway].map(|to| (to, script::calls(client, Server::Everything, site)));

    let [direct, through] = client.follow_all(site, plans.into()).try_into().unwrap();

    script::assert_followed(client, Server::Everything, site, &direct);
    assert_same_answers(&through.answers, &direct.answers);
    assert_same_tools(&through.tools, &client.expected_listing(direct.tools));
}
