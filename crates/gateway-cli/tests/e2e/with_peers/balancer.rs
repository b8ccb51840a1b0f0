//! Two replicas behind nginx, which sends each request to the next.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{installed, script};
use crate::harness::{LEGACY, MODERN, Site, records};

#[test]
#[ignore = "needs nginx, and the official TypeScript and Python clients"]
fn the_official_clients_work_through_a_round_robin_balancer_and_outlive_a_replica() {
    let site = Site::new();
    site.add_protocol_server("fx");
    let mut replicas = ["one", "two"].map(|name| site.replica(name).serve());
    let nginx = site.balance(&replicas);
    let front = &nginx.web;

    let calls =
        vec![json!({"name": "test_tool_with_progress", "arguments": {}, "progress": true}); 6];
    let server = json!({"url": format!("{}/mcp/fx", front.origin), "type": "http"});
    let plans =
        json!(["legacy", "auto"].map(|era| json!({"server": server, "era": era, "calls": calls})));
    let python = installed("tests/peers/python/mcp_driver.py").display().to_string();
    for driver in [
        site.node(&[&script("sdk2-driver.ts")]),
        site.launch(&installed("target/peers/current/bin/python"), &[&python]),
    ] {
        let transcripts = driver.run(&plans.to_string()).exits(0).json();
        for (seen, protocol) in transcripts.as_array().unwrap().iter().zip([LEGACY, MODERN]) {
            let texts = seen["answers"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| &it["result"]["content"][0]["text"]);
            assert_eq!(texts.collect::<Vec<_>>(), ["Done."; 6], "{seen}");
            assert_eq!(
                (&seen["protocol"], seen["progress"].as_array().unwrap().len()),
                (&json!(protocol), 18)
            );
        }
    }
    let is_call = |record: &Value| record["operation"] == "tools/call";
    let served = ["one", "two"]
        .map(|name| records(&site.path(name).join("audit")).into_iter().filter(is_call).count());
    assert!(served[0] + served[1] == 24 && served.iter().all(|count| *count >= 8), "{served:?}");

    let tag = front.get("/catalog").header("etag").to_owned();
    let revalidate = || front.send("GET", "/catalog", &[("if-none-match", &tag)], "").status;
    assert_eq!([revalidate(), revalidate()], [304; 2]);

    replicas[0].process.signal(Signal::TERM);
    assert!(replicas[0].process.wait().success());
    for _ in 0..4 {
        front.execute("fx", "echo", json!({})).is(200).message().ok();
    }
}
