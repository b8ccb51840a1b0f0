//! The sentence model that the settings choose, if the binary has the `semantic` feature.

use std::fmt;
use std::sync::Arc;

use gateway_core::retrieval::Embedder;
use gateway_core::{Configuration, Gateway, config};
use tracing::{info, warn};

use crate::setup::Setup;

/// Takes each line of a download's progress.
type Report<'a> = &'a mut (dyn FnMut(String) + Send);
type Loader = dyn FnOnce(Report<'_>) -> anyhow::Result<Arc<dyn Embedder>> + Send;

/// A model that is yet to be loaded.
pub struct Model(Box<Loader>);

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").finish_non_exhaustive()
    }
}

impl Model {
    /// Whoever built the binary with the feature wants the model, unless the settings say no.
    pub fn chosen(setup: &Setup, configuration: &Configuration) -> anyhow::Result<Option<Self>> {
        let usual =
            if cfg!(feature = "semantic") { config::Model::Default } else { config::Model::Off };
        match configuration.settings().search.model.clone().unwrap_or(usual) {
            config::Model::Off => Ok(None),
            choice => loader(setup, choice).map(|loader| Some(Self(loader))),
        }
    }

    /// For a command, whose user waits and watches stderr.
    pub fn load_now(self) -> anyhow::Result<Arc<dyn Embedder>> {
        use std::io::Write as _;
        self.0(&mut |line| drop(writeln!(std::io::stderr(), "{line}")))
    }

    /// Until it has loaded, or if it fails to, `gateway` searches by words alone.
    pub(crate) fn load_in_background(self, gateway: Gateway) {
        let runtime = tokio::runtime::Handle::current();
        std::thread::spawn(move || match self.0(&mut |line| info!("{line}")) {
            Ok(embedder) => {
                let _context = runtime.enter();
                gateway.use_embedder(embedder);
                info!("The search model is loaded.");
            }
            Err(why) => warn!("search goes on by words alone: {why:#}"),
        });
    }
}

#[cfg(not(feature = "semantic"))]
fn loader(_: &Setup, _: config::Model) -> anyhow::Result<Box<Loader>> {
    anyhow::bail!(
        "the settings choose a `search.model`, but this binary was built without one. Install it \
         with `--features semantic`, or remove the setting"
    )
}

#[cfg(feature = "semantic")]
fn loader(setup: &Setup, choice: config::Model) -> anyhow::Result<Box<Loader>> {
    use gateway_core::retrieval::model::{DEFAULT_MODEL, Hub, SentenceModel};

    const MODELS: &str = ".cache/agent-mcp-gateway/models";
    const BYTES_PER_REPORT: u64 = 20_000_000;

    let name = match choice {
        config::Model::Folder(folder) => {
            return Ok(Box::new(move |_| Ok(Arc::new(SentenceModel::from_folder(folder)?))));
        }
        config::Model::Named(name) => name,
        _ => DEFAULT_MODEL.to_owned(),
    };
    let hub = Hub::new(setup.under_home(MODELS)).with_system_proxy();
    let hub = setup.var("HF_ENDPOINT").into_iter().fold(hub, Hub::with_endpoint);
    let hub = setup.var("HF_TOKEN").into_iter().fold(hub, Hub::with_token);
    let hub = if setup.is_on("HF_HUB_OFFLINE") { hub.offline() } else { hub };
    Ok(Box::new(move |report| {
        let mut reported = None;
        let model = SentenceModel::from_hub(&name, &hub, |progress| {
            let step = (progress.file, progress.bytes / BYTES_PER_REPORT);
            if reported.replace(step) != Some(step) {
                let megabytes = |bytes: u64| bytes.div_ceil(1_000_000);
                let total = progress.total.map(|total| format!(" of {}", megabytes(total)));
                let (done, total) = (megabytes(progress.bytes), total.unwrap_or_default());
                report(format!("Downloading {name}: {}, {done}{total} MB", progress.file));
            }
        });
        Ok(Arc::new(model?))
    }))
}
