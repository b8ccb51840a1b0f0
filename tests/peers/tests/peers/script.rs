//! The calls made to each server: reads, writes, every kind of content, and failures.

use std::sync::LazyLock;
use std::time::SystemTime;

use serde_json::{Value, json};

use crate::client::{Call, Client, Program};
use crate::server::Server;
use crate::site::Site;
use crate::transcript::Transcript;

/// A tool, its arguments, and a text that the answer must hold.
type Step = (&'static str, Value, &'static str);

pub(crate) fn calls(client: Client, server: Server, site: &Site) -> Vec<Call> {
    let steps = steps(client, server, site).into_iter();
    steps.map(|(tool, arguments, _)| Call::new(tool, arguments)).collect()
}

/// Without this, a server that failed in the same way on both paths would pass.
pub(crate) fn assert_followed(client: Client, server: Server, site: &Site, seen: &Transcript) {
    for ((tool, _, expected), answer) in steps(client, server, site).iter().zip(&seen.answers) {
        assert!(answer.to_string().contains(expected), "{tool} lacks {expected:?}: {answer}");
        assert!(seen.tool_names().contains(tool), "{server:?} does not list {tool}");
    }
}

fn steps(client: Client, server: Server, site: &Site) -> Vec<Step> {
    let mut steps = match server {
        Server::Everything => everything(),
        Server::Filesystem => filesystem(site),
        Server::Git => git(site),
        Server::Memory => memory(),
        Server::Time => time(),
    };
    // The Inspector starts itself and the servers anew for each call.
    if client.0 == Program::Inspector {
        steps.truncate(2);
    }
    steps
}

fn everything() -> Vec<Step> {
    let annotated = json!({"messageType": "error", "includeImage": true});
    vec![
        ("get-tiny-image", json!({}), "image/png"),
        ("get-structured-content", json!({"location": "Chicago"}), "humidity"),
        ("echo", json!({"message": "\"né\"\\\n\t\u{2028}你好 🦀"}), "你好 🦀"),
        ("echo", json!({"message": "long ".repeat(100_000) + "end"}), "long end"),
        ("get-sum", json!({"a": 0.1, "b": 0.2}), "0.30000000000000004"),
        ("get-annotated-message", annotated, "audience"),
        ("get-resource-links", json!({"count": 2}), "resource_link"),
        ("get-resource-reference", json!({"resourceId": 0}), "Invalid resourceId"),
    ]
}

fn filesystem(site: &Site) -> Vec<Step> {
    let [notes, new] = ["files/notes.txt", "files/new.txt"].map(|name| site.path(name));
    let edits = json!([{"oldText": "one", "newText": "two"}]);
    vec![
        ("read_text_file", json!({"path": notes}), "zweite Zeile, 第三"),
        ("read_text_file", json!({"path": new}), "ENOENT"),
        ("write_file", json!({"path": new, "content": "one\n"}), "Successfully wrote"),
        ("edit_file", json!({"path": new, "edits": edits}), "+two"),
        ("read_media_file", json!({"path": new}), "dHdvCg=="),
        ("list_directory", json!({"path": site.path("files")}), "[FILE] new.txt"),
    ]
}

fn git(site: &Site) -> Vec<Step> {
    let repository = site.path("files");
    vec![
        ("git_log", json!({"repo_path": repository}), "Add notes"),
        ("git_show", json!({"repo_path": repository, "revision": "absent"}), "did not resolve"),
        ("git_add", json!({"repo_path": repository, "files": ["draft.txt"]}), "staged"),
        ("git_diff_staged", json!({"repo_path": repository}), "+not yet committed"),
    ]
}

fn memory() -> Vec<Step> {
    let ada = json!({"name": "Ada", "entityType": "person", "observations": ["writes programs"]});
    let about_nobody = json!([{"entityName": "Nobody", "contents": ["is absent"]}]);
    vec![
        ("create_entities", json!({"entities": [ada]}), "writes programs"),
        ("search_nodes", json!({"query": "programs"}), "Ada"),
        ("add_observations", json!({"observations": about_nobody}), "not found"),
        ("read_graph", json!({}), "Ada"),
    ]
}

fn time() -> Vec<Step> {
    // The answer holds today's date in the source zone, so take one that is far from midnight.
    static ZONE_AT_NOON: LazyLock<String> = LazyLock::new(|| {
        let hour = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() / 3600 % 24;
        format!("Etc/GMT{:+}", hour.cast_signed() - 12)
    });
    let conversion = json!({"source_timezone": *ZONE_AT_NOON, "time": "09:00", "target_timezone": "Asia/Kathmandu"});
    vec![
        ("convert_time", conversion, ":45:00+05:45"),
        ("get_current_time", json!({"timezone": "Nowhere/Else"}), "Invalid timezone"),
    ]
}
