//! server-everything, or the gateway, on a loopback port.

use std::fs::{self, File};
use std::io::{self, BufRead as _, BufReader};
use std::process::{Child, Command, Stdio};
use std::thread;

use serde_json::{Value, json};

use crate::installed;
use crate::site::{ADMIN, Site};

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

    /// `gateway-http`, at the endpoint of one server.
    pub(crate) fn gateway(site: &Site, server: &str) -> Self {
        let mut command = Command::new(installed::gateway().with_file_name("gateway-http"));
        site.confine(&mut command).args(["--port", "0", "--agent", ADMIN]);
        let mut process = command.stderr(Stdio::piped()).spawn().unwrap();
        let output = process.stderr.take().unwrap();
        let url = announced(output, "Listening on ").expect("the gateway ended");
        Self { process, url: format!("{url}/{server}") }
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
        let port = announced(process.stdout.take().unwrap(), "loopback port ")
            .unwrap_or_else(|| panic!("the server ended: {}", fs::read_to_string(log).unwrap()));
        Self { process, url: format!("http://127.0.0.1:{port}/{path}") }
    }
}

/// The rest of the first line that begins with `start`.
fn announced(output: impl io::Read + Send + 'static, start: &str) -> Option<String> {
    let mut output = BufReader::new(output);
    let found =
        (&mut output).lines().find_map(|line| Some(line.ok()?.strip_prefix(start)?.to_owned()));
    // It goes on logging, and must not meet a full or closed pipe.
    thread::spawn(move || io::copy(&mut output, &mut io::sink()));
    found
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
