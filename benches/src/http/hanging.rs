//! What a tool that hangs at its limit does to another tool of the same server.

use serde_json::json;

use super::STATIC_TOKEN;
use super::link::{self, Link};
use crate::error::Error;

/// The default of `max_concurrent`.
const SLOTS: usize = 256;
const ROUNDS: usize = 10;
const HANGING: &str = r#"gateway_tool_in_flight{server="echo",tool="hang"}"#;

/// The p99 of `echo` in µs: alone, and while `hang` is full and refuses a call before each.
pub(super) fn p99s(address: &str, samples: usize) -> Result<[f64; 2], Error> {
    let hang = json!({"name": "echo__hang", "arguments": {"number": 0}});
    let hang = link::post("tools/call", Some(STATIC_TOKEN), &hang);
    let mut link = Link::open(address)?;
    let mut times = [const { Vec::new() }; 2];
    for _ in 0..ROUNDS {
        for (hanging, times) in [0, SLOTS].into_iter().zip(&mut times) {
            let held = (0..hanging).map(|_| Link::open(address)?.stream("", &hang));
            let _held = held.collect::<Result<Vec<_>, _>>()?;
            link.wait_for_gauge(HANGING, hanging)?;
            for number in 0..samples {
                if hanging > 0 {
                    link.expect(200, "BULKHEAD_FULL", &hang)?;
                }
                times.push(link.echo(Some(STATIC_TOKEN), number)?);
            }
        }
    }
    Ok(times.map(|times| super::percentile(times, 99)))
}
