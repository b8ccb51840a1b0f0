//! Progress reaches the client whole and in order, over each transport behind the gateway.

use serde_json::json;

use crate::client::{Call, Client};
use crate::listener::Listener;
use crate::server::Server;
use crate::site::{ADMIN, Site};
use crate::transcript::assert_same_answers;

pub(crate) fn progress(client: Client) {
    let site = Site::new();
    let (http, sse) = (Listener::streamable_http(&site), Listener::sse(&site));
    let stdio = Server::Everything.entry(&site);
    site.list_servers([("stdio", stdio.clone()), ("http", http.entry()), ("sse", sse.entry())]);
    let arguments = json!({"duration": 0.03, "steps": 3});
    let call = Call { progress: true, ..Call::new("trigger-long-running-operation", arguments) };
    let plans = vec![
        (stdio, vec![call.clone()]),
        (site.lazy_gateway(&["--agent", ADMIN, "--server", "stdio"]), vec![call.clone()]),
        (site.lazy_gateway(&[]), vec![call.clone().executed(ADMIN, "stdio")]),
        (site.lazy_gateway(&[]), vec![call.clone().executed(ADMIN, "http")]),
        (site.lazy_gateway(&[]), vec![call.executed(ADMIN, "sse")]),
    ];

    let transcripts = client.follow_all(&site, plans);

    let (direct, others) = transcripts.split_first().unwrap();
    assert_eq!(direct.progress, [1.0, 2.0, 3.0].map(|step| (step, Some(3.0))));
    for through in others {
        assert_eq!(through.progress, direct.progress);
        assert_same_answers(&through.answers, &direct.answers);
    }
}
