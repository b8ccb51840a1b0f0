//! Two replicas behind nginx, which sends each request to the next.

use std::net::TcpListener;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{installed, script};
use crate::harness::{LEGACY, MODERN, Site, Web, records, wait_until};

/// The `upstream` and `location` are those that the manual shows.
fn configuration(port: u16, replicas: [&str; 2]) -> String {
    let manual = std::fs::read_to_string(installed("docs/replicas.md")).unwrap();
    let shown = manual.split("```nginx\n").nth(1).unwrap().split("```").next().unwrap();
    let shown = shown.replace("10.0.0.1:8080", replicas[0]).replace("10.0.0.2:8080", replicas[1]);
    let shown = shown.replace("listen 80;", &format!("listen 127.0.0.1:{port};"));
    let folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path .;"));
    let folders = folders.concat();
    format!(
        "daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {folders} {shown} }}"
    )
}

#[test]
#[ignore = "needs nginx, and the official TypeScript and Python clients"]
fn the_official_clients_work_through_a_round_robin_balancer_and_outlive_a_replica() {
    let site = Site::new();
    site.add_protocol_server("fx");
    let mut replicas = ["one", "two"].map(|name| {
        (site.http(&[]).env("MRTR_SECRET", "s".repeat(32)))
            .env("GATEWAY_STATE_DIR", site.path(name))
            .env("GATEWAY_AUDIT_LOG", site.path(name).join("audit"))
            .serve()
    });
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    site.save(
        "nginx.conf",
        configuration(port, replicas.each_ref().map(|replica| replica.address())),
    );
    let arguments = ["-p", ".", "-c", "nginx.conf", "-e", "stderr"];
    let _nginx = site.launch(&installed("target/peers/bin/nginx"), &arguments).spawn();
    let front = Web::at(&format!("http://127.0.0.1:{port}"));
    wait_until("nginx", || front.try_send("GET", "/readyz", &[], "").is_some());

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
