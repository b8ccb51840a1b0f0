//! Redis, nginx and Prometheus as processes on loopback, set up by the files in `deploy/`.

use rustix::process::Signal;

use super::installed;
use crate::harness::{Client, Launch, Service, Site, Web, free_port, wait_until};

pub(super) fn deployed(file: &str) -> String {
    std::fs::read_to_string(installed(&format!("deploy/{file}"))).unwrap()
}

/// The same file, with these replicas in the place of the containers.
fn deployed_for(file: &str, [one, two]: &[Service; 2]) -> String {
    deployed(file).replace("gateway-1:8080", one.address()).replace("gateway-2:8080", two.address())
}

/// A server that is ended when this is dropped.
pub(super) struct Listening {
    pub(super) web: Web,
    _process: Client,
}

impl Site {
    pub(super) fn peer(&self, program: &str, args: &[&str]) -> Launch {
        self.launch(&installed(&format!("target/peers/bin/{program}")), args)
    }

    /// A `gateway-http` that shares no file with another but the three.
    pub(super) fn replica(&self, name: &str) -> Launch {
        (self.http(&[]).env("MRTR_SECRET", "s".repeat(32)))
            .env("GATEWAY_STATE_DIR", self.path(name))
            .env("GATEWAY_AUDIT_LOG", self.path(name).join("audit"))
    }

    pub(super) fn balance(&self, replicas: &[Service; 2]) -> Listening {
        let address = format!("127.0.0.1:{}", free_port());
        let servers = deployed_for("nginx.conf", replicas)
            .replace("listen 80;", &format!("listen {address};"));
        let kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let folders = kinds.map(|kind| format!("{kind}_temp_path .;")).concat();
        self.save(
            "nginx.conf",
            format!("daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {folders} {servers} }}"),
        );
        listen(
            self.peer("nginx", &["-p", ".", "-c", "nginx.conf", "-e", "stderr"]),
            &address,
            "/readyz",
        )
    }

    pub(super) fn scrape(&self, replicas: &[Service; 2]) -> Listening {
        let address = format!("127.0.0.1:{}", free_port());
        self.save("prometheus.yml", deployed_for("prometheus.yml", replicas).replace("15s", "1s"));
        self.save("alerts.yml", deployed("alerts.yml"));
        let listen_on = format!("--web.listen-address={address}");
        let arguments = ["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", &listen_on];
        listen(self.peer("prometheus", &arguments), &address, "/-/ready")
    }
}

fn listen(command: Launch, address: &str, probe: &str) -> Listening {
    let (process, web) = (command.spawn(), Web::at(&format!("http://{address}")));
    wait_until(address, || web.try_send("GET", probe, &[], "").is_some_and(|it| it.status == 200));
    Listening { web, _process: process }
}

pub(super) struct Redis<'s> {
    site: &'s Site,
    port: String,
    process: Client,
}

impl<'s> Redis<'s> {
    /// `settings` are flags, divided by spaces.
    pub(super) fn start(site: &'s Site, settings: &str) -> Self {
        Self::start_at(site, free_port().to_string(), settings)
    }

    fn start_at(site: &'s Site, port: String, settings: &str) -> Self {
        let flags = format!("--bind 127.0.0.1 --port {port} --logfile redis.log {settings}");
        let process = site.peer("redis-server", &Vec::from_iter(flags.split_whitespace())).spawn();
        let redis = Self { site, port, process };
        wait_until("Redis", || redis.ask("ping") == "PONG");
        redis
    }

    pub(super) fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    pub(super) fn ask(&self, words: &str) -> String {
        let url = self.url();
        let arguments = Vec::from_iter(["-u", &url].into_iter().chain(words.split(' ')));
        self.site.peer("redis-cli", &arguments).run("").stdout.trim().to_owned()
    }

    pub(super) fn signal(&self, signal: Signal) {
        self.process.signal(signal);
    }

    pub(super) fn restart(&mut self, settings: &str) {
        self.process.wait_without_reading();
        *self = Self::start_at(self.site, self.port.clone(), settings);
    }
}
