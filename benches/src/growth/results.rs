//! Large results: their time, the memory that they take, and how much of it stays.

use std::time::{Duration, Instant};
use std::{env, io, thread};

use serde_json::{Value, json};

use super::{Bench, Figure, REPEATS, median_ms, ready};
use crate::client::text_of;
use crate::echo;
use crate::error::Error;
use crate::http::{Link, Service, post};
use crate::meter::Meter;
use crate::round::SETTLE;
use crate::session::Session;
use crate::setup::{AGENT, Setup};

const SECRET: &str = "s3cret-0f-the-benchmark";
const MIB: f64 = 1024.0 * 1024.0;

#[derive(Clone, Copy)]
pub(super) enum Text {
    Plain,
    /// Lines, some of which hold a secret of the gateway's.
    Leaky,
}

pub(super) fn stdio(bench: &Bench, bytes: usize, text: Text) -> Result<Vec<Figure>, Error> {
    bench.session(&setup()?, move |Session { client, pid, .. }| {
        ready(client)?;
        measure(*pid, bytes, text, |call| client.ask("tools/call", call))
    })
}

pub(super) fn http(bench: &Bench, bytes: usize, text: Text) -> Result<Vec<Figure>, Error> {
    let binary = bench.gateway.with_file_name(format!("gateway-http{}", env::consts::EXE_SUFFIX));
    let service = Service::start(&binary, &setup()?, &["--agent", AGENT], &[])?;
    // It stays open while memory is read, as a client's would.
    let mut link = Link::open(&service.address)?;
    link.echo(None, 0)?;
    measure(service.pid(), bytes, text, |call| {
        let response = link.expect(200, "", &post("tools/call", None, call))?;
        let mut answer = serde_json::from_str::<Value>(&response.body).unwrap_or_default();
        Ok((answer.get_mut("result").map(Value::take).unwrap_or_default(), response.arrived))
    })
}

/// The gateway has a secret to look for, whether or not the result holds it.
fn setup() -> io::Result<Setup> {
    echo::entry_with(echo::SECRET_VARIABLE, SECRET).map(Setup::of)
}

/// `ask` gives a call's result, and when its last byte came.
fn measure(
    pid: u32,
    bytes: usize,
    text: Text,
    mut ask: impl FnMut(&Value) -> Result<(Value, Instant), Error>,
) -> Result<Vec<Figure>, Error> {
    let (tool, expected) = match text {
        Text::Plain => ("echo__blob", echo::blob_text(bytes)),
        Text::Leaky => ("echo__leak", echo::leak_text(bytes, SECRET).replace(SECRET, "[REDACTED]")),
    };
    let call = json!({"name": tool, "arguments": {"bytes": bytes}});
    let meter = Meter::of(pid);
    let idle = meter.data_mib();
    // More than one, since an allocator may give back the first and keep the later ones.
    let time = median_ms(REPEATS, || -> Result<Duration, Error> {
        let sent = Instant::now();
        let (result, arrived) = ask(&call)?;
        if text_of(&result) != expected {
            let sent = result.to_string().chars().take(400).collect();
            return Err(Error::WrongAnswer { expected: "the whole text, redacted", sent });
        }
        Ok(arrived - sent)
    })?;
    let peak = meter.peak_data_mib();
    thread::sleep(SETTLE);
    let over_idle = |mib: Option<f64>| Some(mib? - idle?);
    Ok(vec![
        ("one result, ms", time),
        ("peak over idle, in results", over_idle(peak).map(|mib| mib * MIB / bytes as f64)),
        ("kept afterwards, MiB", over_idle(meter.data_mib())),
    ])
}
