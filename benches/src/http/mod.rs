//! What `gateway-http` costs: revalidating a catalog, checking tokens and quotas, holding streams
//! open, and standing beside a tool that hangs.

mod costs;
mod hanging;
mod issuer;
mod link;
mod redis;
mod service;

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use self::issuer::Issuer;
pub(crate) use self::link::{Link, post};
use self::redis::Redis;
pub(crate) use self::service::Service;
use crate::echo;
use crate::error::Error;
use crate::meter::Meter;
use crate::setup::{AGENT, Setup};

const STATIC_TOKEN: &str = "the-token-of-the-benchmark";
const AUDIENCE: &str = "bench";
/// Copies of the built-in `repo` server, which has four tools.
const REPOS: usize = 25;
const STREAMS: usize = 1000;

/// Each figure by name, from `samples` requests of each kind.
pub(crate) fn run(
    binary: &Path,
    samples: usize,
    warn: impl Fn(&str),
) -> Result<Vec<(String, f64)>, Error> {
    let issuer = Issuer::start()?;
    let of_one = of_one_gateway(&start(binary, &issuer)?, &issuer, samples)?;
    let redis = Redis::start()?;
    if redis.is_none() {
        warn("redis-server is not on the PATH, so the figures with Redis are left out.");
    }
    let costs = costs::run(binary, &issuer, redis.as_ref(), samples)?;
    Ok(of_one.into_iter().map(|(name, figure)| (name.to_owned(), figure)).chain(costs).collect())
}

fn of_one_gateway(
    gateway: &Service,
    issuer: &Issuer,
    samples: usize,
) -> Result<Vec<(&'static str, f64)>, Error> {
    let address = &gateway.address;
    let mut link = Link::open(address)?;

    let last_repo = format!("\"repo{}\"", REPOS - 1);
    let catalog = link.expect(200, &last_repo, &link::get("/catalog", Some(STATIC_TOKEN), ""))?;
    let held = format!("if-none-match: {}\r\n", catalog.header("etag"));
    let unchanged = link.expect(304, "", &link::get("/catalog", Some(STATIC_TOKEN), &held))?;
    let fetch = link::get("/catalog", Some(STATIC_TOKEN), "");
    let revalidate = link::get("/catalog", Some(STATIC_TOKEN), &held);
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
        link.echo(Some(token.map_or(STATIC_TOKEN, String::as_str)), number).map(drop)
    })?;

    let meter = Meter::of(gateway.pid());
    let before = meter.resident_mib();
    let listen = post(
        "subscriptions/listen",
        Some(STATIC_TOKEN),
        &json!({"notifications": {"toolsListChanged": true}}),
    );
    let streams =
        (0..STREAMS.min(samples)).map(|_| Link::open(address)?.stream("acknowledged", &listen));
    let streams = streams.collect::<Result<Vec<_>, _>>()?;
    let memory = before
        .zip(meter.resident_mib())
        .map(|(before, after)| [("MiB before the streams", before), ("MiB with them open", after)]);

    let open_streams = streams.len();
    drop(streams);
    let [usual, beside_hanging] = hanging::p99s(address, samples)?;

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

/// Every JWT, whatever its roles, is of the one agent.
fn rules() -> Value {
    let identity = json!({"roles": [{"role": "*", "agent": AGENT}]});
    json!({"agents": {AGENT: {"allow": {"servers": ["*"]}}}, "identity": identity})
}

fn start(binary: &Path, issuer: &Issuer) -> Result<Service, Error> {
    let repos = (0..REPOS).map(|number| (format!("repo{number}"), json!({"builtin": "repo"})));
    let servers = repos.chain([("echo".to_owned(), echo::entry(0)?)]).collect();
    let settings = json!({"auth": {"tokens": [{"token": STATIC_TOKEN, "agent": AGENT}]}});
    let setup = Setup { servers, rules: rules(), settings };
    Service::start(binary, &setup, &[], &issuer.variables(AUDIENCE))
}
