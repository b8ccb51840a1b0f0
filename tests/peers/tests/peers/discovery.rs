//! The default surface, used as with the Python gateway: no flags, and `agent_id` in each call.

use serde_json::{Value, json};

use crate::client::{Call, Client, Era, Program};
use crate::script;
use crate::server::Server;
use crate::site::{ADMIN, READER, Site};
use crate::transcript::{as_executed, assert_same_answers, assert_same_tools, names, payload};

/// Definitions inside a result bypass the client's model of a tool, so they are compared with what
/// a client lists that drops no field and offers servers no capability.
const FAITHFUL: Client = Client(Program::TypeScript1, Era::Legacy);

pub(crate) fn discovery_surface(client: Client) {
    let site = Site::new();
    let mut calls = vec![Call::new("list_servers", json!({"agent_id": ADMIN}))];
    for server in Server::ALL {
        let name = server.name();
        calls.push(Call::new("get_server_tools", json!({"agent_id": ADMIN, "server": name})));
        let script = script::calls(client, server, &site);
        calls.extend(script.into_iter().map(|call| call.executed(ADMIN, name)));
    }
    let query = "convert a time between timezones";
    calls.push(Call::new("search_tools", json!({"agent_id": ADMIN, "query": query})));

    let through = client.follow(&site, (site.lazy_gateway(&[]), calls));

    assert_eq!(
        through.tool_names(),
        ["list_servers", "get_server_tools", "search_tools", "execute_tool", "execute_read_tool"]
    );
    let mut answers = through.answers.into_iter();
    let servers = payload(&answers.next().unwrap());
    assert_eq!(names(servers.as_array().unwrap()), Server::ALL.map(Server::name));
    for server in Server::ALL {
        let mut tools = tools_in(&answers.next().unwrap());
        // The Inspector offers roots, and server-everything then lists this too.
        tools.retain(|tool| client.0 != Program::Inspector || tool["name"] != "get-roots-list");
        assert_same_tools(&tools, &server.baseline(FAITHFUL).tools);
        let direct = server.baseline(client);
        let executed: Vec<_> = answers.by_ref().take(direct.answers.len()).collect();
        assert_same_answers(&executed, &Vec::from_iter(direct.answers.iter().map(as_executed)));
    }
    let mut best = tools_in(&answers.next().unwrap()).remove(0);
    assert_eq!(best.as_object_mut().unwrap().remove("server").unwrap(), "time");
    let mut expected = Server::Time.baseline(FAITHFUL).tools;
    expected.retain(|tool| tool["name"] == "convert_time");
    assert_same_tools(&[best], &expected);
}

/// Programs written for the Python gateway read `result.data`, and pass `None` for what is unset.
pub(crate) fn fastmcp_data(client: Client) {
    let site = Site::new();
    let filter = json!({
        "agent_id": READER, "server": "filesystem",
        "names": "read_text_file, write_file", "pattern": null, "max_schema_tokens": null,
    });
    let calls = vec![
        Call::new("list_servers", json!({"agent_id": READER, "include_metadata": true})),
        Call::new("get_server_tools", filter),
    ];

    let through = client.follow(&site, (site.lazy_gateway(&[]), calls));

    let (servers, tools) = (&through.answers[0]["data"], &through.answers[1]["data"]);
    assert_eq!(names(servers.as_array().unwrap()), ["filesystem"]);
    assert_eq!(servers[0]["transport"], "stdio");
    assert_eq!(names(tools["tools"].as_array().unwrap()), ["read_text_file"]);
    assert_eq!(tools["returned"], 1);
}

fn tools_in(answer: &Value) -> Vec<Value> {
    let payload = payload(answer);
    assert_eq!(payload, answer["result"]["structuredContent"]);
    payload["tools"].as_array().unwrap().clone()
}
