//! `login` and `logout`.

use std::io::{self, Write as _};
use std::process::ExitCode;

use anyhow::{Context as _, anyhow, ensure};
use gateway_core::proxy::oauth::{Login, LoginError};
use gateway_core::{Caller, Gateway, ServerLogin};
use gateway_process::{Log, Setup};
use tokio::io::{AsyncBufReadExt as _, BufReader};

use super::printable;
use crate::args::Whose;
use crate::browser::Browser;

fn find(setup: &Setup, whose: &Whose, log: &Log) -> anyhow::Result<(Gateway, ServerLogin)> {
    let gateway = setup.start_briefly(setup.configuration(), log, |gateway| gateway)?;
    let caller = whose.subject.iter().fold(Caller::default(), Caller::subject);
    let caller = whose.tenant.iter().fold(caller, Caller::tenant);
    let login =
        gateway.login(&caller, &whose.server).map_err(|error| anyhow!("{}", error.message()))?;
    ensure!(
        login.subject == whose.subject,
        "All callers share one login at {}. For one each, give it \"isolation\": \"subject\" in the settings.",
        whose.server
    );
    Ok((gateway, login))
}

pub(crate) async fn login(
    setup: &Setup,
    whose: &Whose,
    no_browser: bool,
    log: &Log,
) -> anyhow::Result<ExitCode> {
    let (gateway, ServerLogin { server, account, .. }) = find(setup, whose, log)?;
    let failed = |why: LoginError| {
        anyhow!("Cannot log in to {server}: {}.", printable(&gateway.redact(&why.to_string())))
    };
    let login = account.login().await.map_err(failed)?;
    let browser = Browser::find(setup).filter(|_| !no_browser);
    let opened = browser.is_some_and(|browser| browser.open(login.url()).is_ok());
    let lead = if opened { "Your browser has been sent to" } else { "In a browser, open" };
    writeln!(
        io::stderr(),
        "{lead}:\n\n  {}\n\nIf the browser is on another machine, it ends at an address that does \
         not load. Paste that address here.",
        login.url()
    )
    .map_err(|why| anyhow!("Cannot show the address to log in at: {why}."))?;
    tokio::select! {
        outcome = login.wait() => outcome,
        Some(outcome) = pasted(&login) => outcome,
    }
    .map_err(failed)?;
    writeln!(io::stdout(), "Logged in to {server}.")?;
    Ok(ExitCode::SUCCESS)
}

/// `None` if stdin ends first.
async fn pasted(login: &Login) -> Option<Result<(), LoginError>> {
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    loop {
        match login.finish(&lines.next_line().await.ok()??).await {
            Err(LoginError::UnknownAttempt) => {
                let _ =
                    writeln!(io::stderr(), "That is not this login's address. Paste all of it.");
            }
            outcome => return Some(outcome),
        }
    }
}

pub(crate) async fn logout(setup: &Setup, whose: &Whose, log: &Log) -> anyhow::Result<ExitCode> {
    let (_gateway, ServerLogin { server, account, .. }) = find(setup, whose, log)?;
    match account.logout().await.with_context(|| format!("Cannot log out of {server}"))? {
        true => writeln!(io::stdout(), "Logged out of {server}.")?,
        false => writeln!(io::stdout(), "There was no login at {server}.")?,
    }
    Ok(ExitCode::SUCCESS)
}
