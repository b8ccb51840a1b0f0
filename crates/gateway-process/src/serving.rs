//! The life of a gateway that serves clients, on either transport.

use anyhow::bail;
use gateway_core::{Builder, Configuration, Gateway};
use tokio::runtime::{Handle, RuntimeFlavor};
use tracing::{error, warn};

use crate::summary::{self, ServerReport};
use crate::{Log, Model, Setup, Signal, Signals};

/// A running gateway that follows its files and the process's signals.
#[derive(Debug)]
pub struct Serving {
    gateway: Gateway,
    signals: Signals,
    report: ServerReport,
}

impl Serving {
    /// Says what `program` will run on, and starts it. `adjust` has the last word on how.
    pub fn start(
        program: &str,
        setup: &Setup,
        configuration: Configuration,
        log: &Log,
        adjust: impl FnOnce(Builder) -> Builder,
    ) -> anyhow::Result<Self> {
        let signals = Signals::listen()?;
        if Handle::current().runtime_flavor() == RuntimeFlavor::CurrentThread {
            crate::memory::share_one_heap();
        }
        let audit = setup.audit_log(&configuration);
        summary::files_and_agents(program, setup, &configuration, &audit);
        if let Err(problem) = configuration.check() {
            error!("{problem}\nNothing is granted until this is mended.");
        }
        let model = Model::chosen(setup, &configuration);
        let mut builder = setup.builder(configuration, audit).lazy(is_lazy(setup)).watch(true);
        if let Some((signing, others)) = setup.sealing_keys()?.split_first() {
            builder =
                others.iter().copied().fold(builder.sealing_key(*signing), Builder::accepted_key);
        }
        if builder.is_own_descendant() {
            bail!(
                "This gateway was started by one that uses the same server file. It does not \
                 launch itself: remove this entry from that file, or give it another file with \
                 --config."
            );
        }
        let gateway = log.start(adjust(builder));
        match model {
            Ok(Some(model)) => model.load_in_background(gateway.clone()),
            Ok(None) => {}
            Err(why) => warn!("search goes on by words alone: {why}"),
        }
        Ok(Self { report: ServerReport::new(gateway.clone()), gateway, signals })
    }

    /// The gateway.
    pub fn gateway(&self) -> &Gateway {
        &self.gateway
    }

    /// Reloads on SIGHUP and reports on the servers, until the process is asked to stop.
    pub async fn until_stopped(&mut self) {
        let stopped = async {
            while let Signal::Reload = self.signals.next().await {
                // What does not load has been logged.
                let _ = self.gateway.reload().await;
            }
        };
        let reporting = async {
            self.report.follow().await;
            std::future::pending().await
        };
        tokio::select! {
            () = stopped => {}
            () = reporting => {}
            () = crate::memory::tidy() => {}
        }
    }

    /// Ends every server.
    pub async fn finish(&mut self) {
        self.report.print_news();
        self.gateway.shutdown().await;
    }
}

fn is_lazy(setup: &Setup) -> bool {
    match setup.var("GATEWAY_INIT_STRATEGY").map(str::to_lowercase).as_deref() {
        Some("lazy") => true,
        Some("eager") | None => false,
        Some(other) => {
            warn!("GATEWAY_INIT_STRATEGY={other} is ignored: it takes eager or lazy.");
            false
        }
    }
}
