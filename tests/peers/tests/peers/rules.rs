//! A refusal reaches each client as a tool error that names its rule, and nothing runs.

use serde_json::json;

use crate::client::{Call, Client};
use crate::script;
use crate::server::Server;
use crate::site::{READER, Site};
use crate::transcript::{as_executed, assert_same_answers, payload};

const RULE: &str = "agents.reader.deny.tools.filesystem[0]";

pub(crate) fn denied_call(client: Client) {
    let site = Site::new();
    let forbidden = site.path("files/forbidden.txt");
    let write = Call::new("write_file", json!({"path": forbidden, "content": "text"}));
    let read = script::calls(client, Server::Filesystem, &site).remove(0);
    let calls = [write, read].map(|call| call.executed(READER, "filesystem"));

    let through = client.follow(&site, (site.lazy_gateway(&[]), calls.into()));

    let refusal = &through.answers[0];
    assert_eq!(refusal["result"]["isError"], true, "{refusal}");
    assert_eq!(payload(refusal)["error"]["code"], "DENIED_BY_POLICY");
    assert_eq!(payload(refusal)["error"]["rule"], RULE);
    assert!(!forbidden.exists());
    let direct = Server::Filesystem.baseline(client);
    assert_same_answers(&through.answers[1..], &[as_executed(&direct.answers[0])]);

    let executions = site.audit().into_iter().filter(|line| line["operation"] == "execute_tool");
    let audited: Vec<_> = executions
        .map(|line| json!([line["agent_id"], line["metadata"]["tool"], line["decision"]]))
        .collect();
    assert_eq!(
        audited,
        [json!([READER, "write_file", "DENY"]), json!([READER, "read_text_file", "ALLOW"])]
    );
}
