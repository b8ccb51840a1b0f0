//! What `gateway-http` costs: revalidating a catalog, checking tokens, holding streams open, and
//! standing beside a tool that hangs.

mod hanging;
mod issuer;
mod link;

use std::io::{BufRead as _, BufReader};
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use serde_json::{Value, json};

use self::issuer::Issuer;
use self::link::Link;
use crate::contender::Contender;
use crate::echo::echo_text;
use crate::error::Error;
use crate::meter::Meter;

const STATIC_TOKEN: &str = "the-token-of-the-benchmark";
const AUDIENCE: &str = "bench";
/// Copies of the built-in `repo` server, which has four tools.
const REPOS: usize = 25;
const STREAMS: usize = 1000;

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

/// Each figure by name, from `samples` requests of each kind.
pub(crate) fn run(binary: &Path, samples: usize) -> Result<Vec<(&'static str, f64)>, Error> {
    let (folder, issuer) = (tempfile::tempdir()?, Issuer::start()?);
    let (gateway, address) = start(binary, folder.path(), &issuer)?;
    let mut link = Link::open(&address)?;

    let catalog = link.expect(200, "\"tools\"", &link::get("/catalog", STATIC_TOKEN, ""))?;
    let held = format!("if-none-match: {}\r\n", catalog.header("etag"));
    let unchanged = link.expect(304, "", &link::get("/catalog", STATIC_TOKEN, &held))?;
    let fetch = link::get("/catalog", STATIC_TOKEN, "");
    let revalidate = link::get("/catalog", STATIC_TOKEN, &held);
    let [cold, revalidated] = medians(samples, |kind, _| {
        let (status, request) = if kind == 0 { (200, &fetch) } else { (304, &revalidate) };
        link.expect(status, "", request).map(drop)
    })?;
    // Apart, because parsing empties the processor's caches and so slows whatever comes next.
    let [parsed] = medians(samples, |_, _| {
        let body = link.expect(200, "", &fetch)?.body;
        std::hint::black_box(serde_json::from_str::<Value>(&body).map_err(io::Error::other)?);
        Ok(())
    })?;

    let tokens = (0..=samples)
        .map(|number| issuer.token(AUDIENCE, number))
        .collect::<Result<Vec<_>, _>>()?;
    let [by_static, by_jwt, by_new_jwt] = medians(samples, |kind, number| {
        let token = [None, tokens.last(), tokens.get(number)].into_iter().nth(kind).flatten();
        let call = json!({"name": "echo__echo", "arguments": {"number": number}});
        let request = link::post("tools/call", token.map_or(STATIC_TOKEN, String::as_str), &call);
        link.expect(200, &echo_text(number as u64), &request).map(drop)
    })?;

    let meter = Meter::of(gateway.0.id());
    let before = meter.resident_mib();
    let listen = link::post(
        "subscriptions/listen",
        STATIC_TOKEN,
        &json!({"notifications": {"toolsListChanged": true}}),
    );
    let streams =
        (0..STREAMS.min(samples)).map(|_| Link::open(&address)?.stream("acknowledged", &listen));
    let streams = streams.collect::<Result<Vec<_>, _>>()?;
    let memory = before
        .zip(meter.resident_mib())
        .map(|(before, after)| [("MiB before the streams", before), ("MiB with them open", after)]);

    let open_streams = streams.len();
    drop(streams);
    let [usual, beside_hanging] = hanging::p99s(&address, samples)?;

    let saved = |part: f64, whole: f64| 100.0 * (1.0 - part / whole);
    let figures = [
        ("catalog, bytes", catalog.size as f64),
        ("revalidation, bytes", unchanged.size as f64),
        ("bytes saved, %", saved(unchanged.size as f64, catalog.size as f64)),
        ("catalog fetched, µs", cold),
        ("catalog fetched and parsed, µs", parsed),
        ("revalidation, µs", revalidated),
        ("time saved over a fetch, %", saved(revalidated, cold)),
        ("time saved over a fetch and its parsing, %", saved(revalidated, parsed)),
        ("call with a static token, µs", by_static),
        ("call with the same JWT again, µs", by_jwt),
        ("call with a new JWT, µs", by_new_jwt),
        ("p99 of a call, µs", usual),
        ("p99 while another tool hangs at its limit, µs", beside_hanging),
        ("that as a share of the usual, %", 100.0 * beside_hanging / usual),
        ("open streams", open_streams as f64),
    ];
    Ok(figures.into_iter().chain(memory.into_iter().flatten()).collect())
}

/// The median time in µs of each kind of request. They take turns, so that all meet the same noise.
fn medians<const KINDS: usize>(
    samples: usize,
    mut request: impl FnMut(usize, usize) -> Result<(), Error>,
) -> Result<[f64; KINDS], Error> {
    let mut times = [const { Vec::new() }; KINDS];
    for number in 0..samples {
        for (kind, times) in times.iter_mut().enumerate() {
            let began = Instant::now();
            request(kind, number)?;
            times.push(began.elapsed());
        }
    }
    Ok(times.map(|times| percentile(times, 50)))
}

/// In µs.
fn percentile(mut times: Vec<Duration>, percent: usize) -> f64 {
    times.sort_unstable();
    times.get(times.len() * percent / 100).map_or(0.0, |time| time.as_secs_f64() * 1e6)
}

/// Returns the address that it listens on.
fn start(binary: &Path, folder: &Path, issuer: &Issuer) -> Result<(Running, String), Error> {
    let mut command = Contender::Gateway(binary.to_owned()).prepare(folder)?;
    let echo =
        json!({"command": std::env::current_exe()?.to_string_lossy(), "args": [crate::echo::FLAG]});
    let repos = (0..REPOS).map(|number| (format!("repo{number}"), json!({"builtin": "repo"})));
    let servers = Value::from_iter(repos.chain([("echo".to_owned(), echo)]));
    let identity = json!({"roles": [{"role": "*", "agent": "bench"}]});
    for (name, content) in [
        ("mcp.json", json!({"mcpServers": servers})),
        (
            "rules.json",
            json!({"agents": {"bench": {"allow": {"servers": ["*"]}}}, "identity": identity}),
        ),
        ("settings.json", json!({"auth": {"tokens": [{"token": STATIC_TOKEN, "agent": "bench"}]}})),
    ] {
        fs::write(folder.join(name), content.to_string())?;
    }
    command
        .args(["--port", "0"])
        .envs([("OAUTH_ISSUER", &*issuer.url), ("OAUTH_AUDIENCE", AUDIENCE)]);
    let mut gateway = Running(command.stderr(Stdio::piped()).spawn()?);
    let mut log = BufReader::new(gateway.0.stderr.take().ok_or(Error::Closed)?);
    let address = |line: String| {
        Some(line.strip_prefix("Listening on http://")?.strip_suffix("/mcp")?.to_owned())
    };
    let address =
        (&mut log).lines().map_while(Result::ok).find_map(address).ok_or(Error::Closed)?;
    thread::spawn(move || io::copy(&mut log, &mut io::sink()));
    Ok((gateway, address))
}
