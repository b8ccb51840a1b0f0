//! A variable that an installed client gives the gateway is no mistake where this shell lacks it.

use gateway_clients::{GatewayFiles, Plan};
use gateway_config::Launch;
use gateway_core::policy::Severity;
use gateway_core::policy::syntax::quoted;
use gateway_core::{Configuration, FileKind};
use gateway_process::Setup;

use super::report::Finding;
use super::server::Checked;

pub(super) fn excuse_their_variables(
    setup: &Setup,
    configuration: &Configuration,
    servers: &mut [Checked<'_>],
) {
    let mut unset = servers
        .iter_mut()
        .filter_map(|server| match &server.entry.launch {
            Launch::Unusable(why) => Some((why.unset_variable()?, server.findings.first_mut()?)),
            _ => None,
        })
        .peekable();
    let Some(file) = unset.peek().and(configuration.path(FileKind::Servers)) else { return };
    let files = GatewayFiles::in_folder(setup.environment.cwd());
    let given =
        Plan::new(&setup.environment, files, &setup.state_dir()).variables_from_clients(&file);
    for (variable, finding) in unset {
        if let Some((name, client)) = given.iter().find(|it| it.0 == variable) {
            let message = format!(
                "{client} gives the gateway {}, which this shell lacks, so it was not started",
                quoted(name)
            );
            let fix = format!(
                "none is needed in {client}; to try the server here, set {name} for this command"
            );
            *finding = Finding::new(Severity::Note, "client_variable", message, fix);
        }
    }
}
