//! `/metrics`, in Prometheus's text format.

mod calls;
mod traffic;

use std::fmt::{Display, Write as _};
use std::sync::atomic::Ordering::Relaxed;

pub use self::calls::Metrics;
pub(crate) use self::traffic::{MethodLabel, Traffic};
use crate::service::Shared;

pub(crate) fn page(shared: &Shared) -> String {
    let mut page = Page::default();
    shared.metrics.write(&mut page);
    shared.traffic.write(&mut page);
    let gauges = [
        (
            "gateway_http_requests_in_flight",
            "Requests at work, streams included.",
            shared.traffic.in_flight.load(Relaxed),
        ),
        ("gateway_http_streams", "Open event streams.", shared.traffic.streams.load(Relaxed)),
        ("gateway_http_sessions", "Legacy sessions in memory.", shared.sessions.count()),
    ];
    for (name, help, value) in gauges {
        page.family(name, "gauge", help);
        page.sample(name, "", value);
    }
    page.family("gateway_server_up", "gauge", "0 if the server has failed, else 1.");
    for server in shared.gateway.status().servers().iter().filter(|server| !server.turned_off) {
        let up = u8::from(server.word() != "failed");
        page.sample("gateway_server_up", &labels([("server", &server.name)]), up);
    }
    page.0
}

#[derive(Default)]
struct Page(String);

impl Page {
    fn family(&mut self, name: &str, kind: &str, help: &str) {
        let _ = writeln!(self.0, "# HELP {name} {help}\n# TYPE {name} {kind}");
    }

    fn sample(&mut self, name: &str, labels: &str, value: impl Display) {
        let _ = match labels {
            "" => writeln!(self.0, "{name} {value}"),
            _ => writeln!(self.0, "{name}{{{labels}}} {value}"),
        };
    }
}

fn labels<const N: usize>(pairs: [(&str, &str); N]) -> String {
    let pairs = pairs.map(|(name, value)| {
        let value = value.replace('\\', r"\\").replace('"', "\\\"").replace(char::is_control, " ");
        format!("{name}=\"{value}\"")
    });
    pairs.join(",")
}
