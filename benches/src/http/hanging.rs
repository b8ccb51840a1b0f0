//! What a tool that hangs at its limit does to another tool of the same server.

use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::json;

use super::STATIC_TOKEN;
use super::link::{self, Link};
use crate::echo::echo_text;
use crate::error::Error;

/// The default of `max_concurrent`.
const SLOTS: usize = 256;
const ROUNDS: usize = 10;

/// The p99 of `echo` in µs: alone, and while `hang` is full and refuses a call before each.
pub(super) fn p99s(address: &str, samples: usize) -> Result<[f64; 2], Error> {
    let call = |tool, number| {
        let params = json!({"name": tool, "arguments": {"number": number}});
        link::post("tools/call", STATIC_TOKEN, &params)
    };
    let (mut link, hang) = (Link::open(address)?, call("echo__hang", 0));
    let mut times = [const { Vec::new() }; 2];
    for _ in 0..ROUNDS {
        for (hanging, times) in [0, SLOTS].into_iter().zip(&mut times) {
            let held = (0..hanging).map(|_| Link::open(address)?.stream("", &hang));
            let _held = held.collect::<Result<Vec<_>, _>>()?;
            wait_until_hanging(&mut link, hanging)?;
            for number in 0..samples {
                if hanging > 0 {
                    link.expect(200, "BULKHEAD_FULL", &hang)?;
                }
                let (request, text) = (call("echo__echo", number), echo_text(number as u64));
                let began = Instant::now();
                link.expect(200, &text, &request)?;
                times.push(began.elapsed());
            }
        }
    }
    Ok(times.map(|times| super::percentile(times, 99)))
}

fn wait_until_hanging(link: &mut Link, count: usize) -> Result<(), Error> {
    const GAUGE: &str = r#"gateway_tool_in_flight{server="echo",tool="hang"} "#;
    let mut page = String::new();
    for _ in 0..1000 {
        page = link.expect(200, "", &link::get("/metrics", STATIC_TOKEN, ""))?.body;
        if page.lines().find_map(|line| line.strip_prefix(GAUGE)?.parse().ok()).unwrap_or(0)
            == count
        {
            return Ok(());
        }
        sleep(Duration::from_millis(20));
    }
    Err(Error::WrongAnswer { expected: "another number of calls in flight", sent: page })
}
