//! server-everything on a loopback port.

use std::fs::{self, File};
use std::io::{self, BufRead as _, BufReader};
use std::process::{Child, Command, Stdio};
use std::thread;

use serde_json::{Value, json};

use crate::installed;
use crate::site::Site;

pub(crate) struct Listener {
    process: Child,
    url: String,
}

impl Listener {
    pub(crate) fn streamable_http(site: &Site) -> Self {
        Self::start(site, "streamableHttp", "mcp")
    }

    pub(crate) fn sse(site: &Site) -> Self {
        Self::start(site, "sse", "sse")
    }

    /// Without a `type`: the gateway has to find the transport out.
    pub(crate) fn entry(&self) -> Value {
        json!({"url": self.url})
    }

    /// For a client, which has to be told.
    pub(crate) fn typed_entry(&self, transport: &str) -> Value {
        json!({"url": self.url, "type": transport})
    }

    fn start(site: &Site, transport: &str, path: &str) -> Self {
        let log = site.path(&format!("{transport}.log"));
        let mut process = site
            .confine(&mut Command::new(installed::node()))
            .arg("--import")
            .args([installed::source("node/loopback.ts"), installed::node_server("everything")])
            .arg(transport)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(&log).unwrap())
            .spawn()
            .unwrap();
        let mut output = BufReader::new(process.stdout.take().unwrap());
        let port: u16 = (&mut output)
            .lines()
            .find_map(|line| line.unwrap().strip_prefix("loopback port ")?.parse().ok())
            .unwrap_or_else(|| panic!("the server ended: {}", fs::read_to_string(log).unwrap()));
        // It logs each request, and must not meet a full or closed pipe.
        thread::spawn(move || io::copy(&mut output, &mut io::sink()));
        Self { process, url: format!("http://127.0.0.1:{port}/{path}") }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
