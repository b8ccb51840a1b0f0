//! A server at a URL gives, through the gateway, what it gives directly over stdio.

use crate::client::Client;
use crate::listener::Listener;
use crate::script;
use crate::server::Server;
use crate::site::{ADMIN, Site};
use crate::transcript::{assert_same_answers, assert_same_tools};

pub(crate) fn streamable_http_server(client: Client) {
    compare(client, Listener::streamable_http);
}

pub(crate) fn sse_server(client: Client) {
    compare(client, Listener::sse);
}

fn compare(client: Client, listen: fn(&Site) -> Listener) {
    let site = Site::new();
    let listener = listen(&site);
    site.list_servers([("remote", listener.entry())]);
    let gateway = site.gateway(&["--agent", ADMIN, "--server", "remote"]);

    let through = client.follow(&site, (gateway, script::calls(client, Server::Everything, &site)));

    let direct = Server::Everything.baseline(client);
    assert_same_answers(&through.answers, &direct.answers);
    assert_same_tools(&through.tools, &direct.tools);
}
