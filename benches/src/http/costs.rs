//! What a JWT, a quota and Redis each add to a call.

use std::path::Path;
use std::time::Duration;

use serde_json::json;

use super::issuer::Issuer;
use super::link::{Link, post};
use super::redis::Redis;
use super::service::Service;
use super::{AUDIENCE, percentile, rules};
use crate::echo;
use crate::error::Error;
use crate::meter::Meter;
use crate::setup::{AGENT, Setup};

/// Each gateway has this many turns, after one that warms it up.
const ROUNDS: usize = 10;

struct Case<'a> {
    name: &'static str,
    service: Service,
    token: Option<&'a str>,
    has_quota: bool,
}

pub(super) fn run(
    binary: &Path,
    issuer: &Issuer,
    redis: Option<&Redis>,
    samples: usize,
) -> Result<Vec<(String, f64)>, Error> {
    let (jwt, calls) = (issuer.token(AUDIENCE, 0)?, (ROUNDS + 1) * samples);
    let cases = start(binary, issuer, &jwt, redis, calls)?;
    for case in &cases {
        case.turn(samples)?;
    }
    let pids = cases.iter().map(|case| case.service.pid()).chain(redis.map(Redis::pid));
    let meters: Vec<_> = pids.map(Meter::of).collect();
    let before: Vec<_> = meters.iter().map(Meter::cpu_seconds).collect();
    let mut times = vec![Vec::new(); cases.len()];
    for _ in 0..ROUNDS {
        for (case, times) in cases.iter().zip(&mut times) {
            times.extend(case.turn(samples)?);
        }
    }

    let names = cases.iter().map(|case| case.name);
    let p50s = names.clone().zip(times);
    let p50s = p50s.map(|(name, times)| (format!("call p50 {name}, µs"), percentile(times, 50)));
    let cpus = names.chain(["in Redis itself"]).zip(meters.iter().zip(before));
    let cpus = cpus.filter_map(|(name, (meter, before))| {
        let each = (meter.cpu_seconds()? - before?) / (ROUNDS * samples) as f64;
        Some((format!("CPU per call {name}, µs"), each * 1e6))
    });
    let figures = p50s.chain(cpus).collect();

    redis.map(|redis| redis.expect_count(calls)).transpose()?;
    let one_more = json!({"name": "echo__echo", "arguments": {"number": 0}});
    for case in cases.iter().filter(|case| case.has_quota) {
        let request = post("tools/call", case.token, &one_more);
        Link::open(&case.service.address)?.expect(200, "RATE_LIMITED", &request)?;
    }
    Ok(figures)
}

/// A quota has room for exactly `calls`.
fn start<'a>(
    binary: &Path,
    issuer: &Issuer,
    jwt: &'a str,
    redis: Option<&Redis>,
    calls: usize,
) -> Result<Vec<Case<'a>>, Error> {
    let with_jwt = |name, has_quota: bool, more: &[(&str, &str)]| -> Result<Case<'a>, Error> {
        let quota = json!({"per": "subject", "limit": calls, "window_ms": 86_400_000});
        let settings = json!({"quotas": Vec::from_iter(has_quota.then_some(quota))});
        let setup = Setup { rules: rules(), settings, ..Setup::of(echo::entry(0)?) };
        let variables = [&issuer.variables(AUDIENCE)[..], more].concat();
        let service = Service::start(binary, &setup, &[], &variables)?;
        Ok(Case { name, service, token: Some(jwt), has_quota })
    };
    let setup = Setup { rules: rules(), ..Setup::of(echo::entry(0)?) };
    let service = Service::start(binary, &setup, &["--agent", AGENT], &[])?;
    let mut cases = vec![
        Case { name: "with defaults", service, token: None, has_quota: false },
        with_jwt("with a JWT", false, &[])?,
        with_jwt("with a JWT and a quota in memory", true, &[])?,
    ];
    if let Some(redis) = redis {
        let (url, key) = (redis.url(), "0123456789abcdef".repeat(4));
        let shared = [("REDIS_URL", &*url), ("MRTR_SECRET", &*key)];
        let case = with_jwt("with a JWT and a quota in Redis", true, &shared)?;
        Link::open(&case.service.address)?.wait_for_gauge("gateway_store_up", 1)?;
        cases.push(case);
    }
    Ok(cases)
}

impl Case<'_> {
    fn turn(&self, samples: usize) -> Result<Vec<Duration>, Error> {
        let mut link = Link::open(&self.service.address)?;
        (0..samples).map(|number| link.echo(self.token, number)).collect()
    }
}
