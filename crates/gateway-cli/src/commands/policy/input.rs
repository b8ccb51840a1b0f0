//! The files and servers that the workbench looks at.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::Context as _;
use futures_util::future::{OptionFuture, join_all};
use gateway_core::config::{Canary, Source, VariantFile, load_rules};
use gateway_core::policy::Policy;
use gateway_core::policy::syntax::MAX_BYTES;
use gateway_core::policy::workbench::{Inventory, StandIns};
use gateway_core::{Caller, FileKind, Gateway, Tool};
use gateway_process::{Log, Setup};

/// The rules that a gateway would use, with its stand-ins. No other file need be there.
pub(super) fn rules(setup: &Setup) -> anyhow::Result<Policy> {
    let source = source(setup, FileKind::Rules)?.context("there is no rules file")?;
    Ok(load_rules(&source)?.with_stand_ins(stand_ins(setup)?))
}

/// The variants and versions that a gateway would have. A broken file is an error, since any answer
/// that left it out could be a false all-clear.
pub(super) fn stand_ins(setup: &Setup) -> anyhow::Result<StandIns> {
    let variants = source(setup, FileKind::Variants)?;
    let variants =
        variants.map(|file| VariantFile::parse(&file, &setup.environment)).transpose()?;
    let canaries =
        source(setup, FileKind::Settings)?.as_ref().map(Canary::parse_all).transpose()?;
    Ok(variants.unwrap_or_default().stand_ins(&canaries.unwrap_or_default()))
}

fn source(setup: &Setup, kind: FileKind) -> anyhow::Result<Option<Source>> {
    let file = setup.files().into_iter().find(|file| file.kind() == kind);
    Ok(file.map(|file| file.read()).transpose()?.flatten())
}

/// A file, a pipe such as `<(git show …)`, or stdin for `-`.
pub(super) fn read(setup: &Setup, path: &Path) -> anyhow::Result<Source> {
    let read = |stream: &mut dyn Read| Source::from_stream(path, stream, MAX_BYTES);
    let source = match path == Path::new("-") {
        true => read(&mut io::stdin()),
        false => File::open(setup.environment.expand_path(path)).and_then(|mut it| read(&mut it)),
    };
    source.with_context(|| format!("cannot read {}", path.display()))
}

/// The configured servers, which `with_tools` are started and asked; and why any could not be.
pub(super) async fn inventory(
    setup: &Setup,
    log: &Log,
    with_tools: bool,
) -> anyhow::Result<(Inventory, Vec<String>)> {
    let configuration = setup.configuration();
    configuration.check()?;
    // With no audit log: the owner is asking, and the records would name an agent.
    let gateway = Gateway::builder().configuration(configuration).state_dir(setup.state_dir());
    let gateway = log.start(gateway.lazy(true));
    let (status, owner) = (gateway.status(), Caller::unrestricted());
    let lists = status.servers().iter().map(|server| {
        let starts = with_tools && !server.turned_off;
        let tools = starts.then(|| gateway.live_tools(&owner, &server.name));
        async move { (&server.name, OptionFuture::from(tools).await.transpose()) }
    });
    let (mut inventory, mut failures) = (Inventory::default(), Vec::new());
    for (server, tools) in join_all(lists).await {
        inventory.add_server(server);
        failures.extend(tools.as_ref().err().map(ToString::to_string));
        for tool in tools.ok().flatten().unwrap_or_default() {
            inventory.add_tool(server, tool.name(), argument_names(&tool));
        }
    }
    gateway.shutdown().await;
    Ok((inventory, failures))
}

fn argument_names(tool: &Tool) -> Option<Vec<String>> {
    let definition: serde_json::Value = serde_json::from_str(tool.definition().as_str()).ok()?;
    Some(definition.pointer("/inputSchema/properties")?.as_object()?.keys().cloned().collect())
}
