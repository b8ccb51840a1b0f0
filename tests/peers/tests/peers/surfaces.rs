//! The surfaces on which a client sees the servers' own tools.

use serde_json::Value;

use crate::client::{Client, Era, Program};
use crate::script;
use crate::server::Server;
use crate::site::{ADMIN, Site};
use crate::transcript::{assert_same_answers, assert_same_tools};

pub(crate) fn direct_surface(client: Client) {
    let (mut calls, mut tools, mut answers) = (Vec::new(), Vec::new(), Vec::new());
    let site = Site::new();
    site.choose_direct_surface();
    for server in Server::ALL {
        let (name, direct) = (server.name(), server.baseline(client));
        calls.extend(
            script::calls(client, server, &site).into_iter().map(|call| call.prefixed(name)),
        );
        let listing = client.expected_listing(direct.tools);
        tools.extend(listing.into_iter().map(|tool| prefixed(name, tool)));
        answers.extend(direct.answers);
    }

    let gateway = if client.0 == Program::Inspector {
        // It calls only what a new gateway's first list holds, and that omits a slow starter
        // unless its tools are saved.
        Server::ALL.into_iter().for_each(|server| site.save_tools(server));
        site.lazy_gateway(&["--agent", ADMIN])
    } else {
        site.gateway(&["--agent", ADMIN])
    };

    let through = client.follow(&site, (gateway, calls));

    assert_same_answers(&through.answers, &answers);
    assert_same_tools(&through.tools, &tools);
}

pub(crate) fn one_server_surface(client: Client) {
    let site = Site::new();
    let plans = Server::ALL.map(|server| {
        let gateway = site.lazy_gateway(&["--agent", ADMIN, "--server", server.name()]);
        (gateway, script::calls(client, server, &site))
    });

    let transcripts = client.follow_all(&site, plans.into());

    for (server, through) in Server::ALL.into_iter().zip(transcripts) {
        let direct = server.baseline(client);
        assert_same_answers(&through.answers, &direct.answers);
        assert_same_tools(&through.tools, &client.expected_listing(direct.tools));
        // The client gets the era that it asks for, whichever the server speaks.
        let modern = through.protocol.as_deref() == Some("2026-07-28");
        assert_eq!(modern, client.1 == Era::Auto, "{:?}", through.protocol);
    }
}

fn prefixed(server: &str, mut tool: Value) -> Value {
    tool["name"] = format!("{server}__{}", tool["name"].as_str().unwrap()).into();
    tool
}
