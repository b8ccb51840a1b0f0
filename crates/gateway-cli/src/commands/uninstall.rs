//! `uninstall`.

use std::path::PathBuf;
use std::process::ExitCode;

use gateway_process::Setup;

use super::install::Target;
use super::planning::{listed, notes_text, print};

pub(crate) fn run(setup: &Setup, target: &Target) -> anyhow::Result<ExitCode> {
    let Target { client, how, .. } = *target;
    let mut plan = how.plan(setup)?;
    let Some(undone) = plan.uninstall(&target.install(PathBuf::new()))? else {
        let state = setup.state_dir();
        print(&[format!(
            "Nothing to undo: {} records no such installation for {client}.\nGive the same --project or --file as to `install`.\n",
            state.display()
        )])?;
        return Ok(ExitCode::SUCCESS);
    };
    let changes = how.finish(plan)?;
    let (mut notes, file) = (undone.notes, undone.server_file.display());
    if !undone.restored.is_empty() {
        notes
            .push(format!("{client} gets back {}, as they were before.", listed(&undone.restored)));
    }
    notes.push(match undone.only_in_gateway.as_slice() {
        [] => format!("{file} stays as it is."),
        others => format!("{file} stays as it is. It also has {}.", listed(others)),
    });
    notes.push(if how.dry_run {
        "Nothing was written.".into()
    } else {
        format!("Restart {client}.")
    });
    print(&[changes, notes_text(&notes)])?;
    Ok(ExitCode::SUCCESS)
}
