//! A client gets through `gateway-http` what it gets from the server itself.

use crate::client::Client;
use crate::listener::Listener;
use crate::script;
use crate::server::Server;
use crate::site::Site;
use crate::transcript::{assert_same_answers, assert_same_tools};

pub(crate) fn over_http(client: Client) {
    let (site, server) = (Site::new(), Server::Everything);
    site.list_servers([(server.name(), server.entry(&site))]);
    let gateway = Listener::gateway(&site, server.name());

    let through =
        client.follow(&site, (gateway.typed_entry("http"), script::calls(client, server, &site)));

    let mut direct = server.baseline(client);
    assert_same_answers(&through.answers, &direct.answers);
    // Clients share the server, so it is offered elicitation and sampling, and no roots.
    let mut listed = through.tools;
    for tools in [&mut listed, &mut direct.tools] {
        let by_capability = ["elicitation", "sampling", "roots"];
        tools.retain(|tool| {
            !by_capability.iter().any(|word| tool["name"].as_str().unwrap().contains(word))
        });
    }
    assert_same_tools(&listed, &client.expected_listing(direct.tools));
}
