//! Bringing about each fault, and seeing that it has had its effect.

use std::fs;
use std::io::{Read as _, Seek as _, SeekFrom};
use std::sync::atomic::Ordering::SeqCst;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use serde_json::json;

use crate::caller::{Caller, Moment, Outcome, Request};
use crate::client::Leaving;
use crate::findings::Check;
use crate::plan::{CLIENTS, Call, Fault, File, Kind, Mishap, Route, Server};
use crate::processes::{Process, wait_for};
use crate::run::Run;
use crate::scripts::plain;
use crate::{http, secrets, site};

/// How long a broken file, or an absent process, is left so.
const OUTAGE: Duration = Duration::from_millis(200);

pub(crate) fn happened(fault: Fault) -> String {
    format!("faults: {fault:?}")
}

/// `call` is the one that the fault replaces, and gives it its details.
pub(crate) fn inflict(run: &Run, fault: Fault, mut call: Call) {
    call.kind = Kind::Fault;
    let outcome = match fault {
        Fault::Server(Server::Web, Mishap::Crash) => crash_web(run, call),
        Fault::Server(server, mishap) => befall(run, Call { server, ..call }, mishap),
        Fault::Reloaded(file) => reload(run, file, &mut run.changes.lock()),
        Fault::Broken(file) => break_file(run, file, call),
        Fault::CredentialRotated => rotate(run),
        Fault::ClientHangsUp => vanish(run, call, Leaving::HangUp),
        Fault::GatewayKilled => vanish(run, call, Leaving::Kill),
        Fault::RedisRestarted => restart_redis(run, 0),
        Fault::RedisEmptied => restart_redis(run, 1),
    };
    match outcome {
        Ok(()) => run.findings.saw(&happened(fault)),
        Err(error) => run.findings.fail(Check::Coverage, format_args!("{fault:?}: {error:#}")),
    }
    // What is here does not stay until the end.
    secrets::search_files(&run.findings, "state", &run.site.root.join("state"));
}

/// Makes the call until `attempt` says that it got through, since another fault may be in its way.
fn insist(
    run: &Run,
    mut call: Call,
    mut attempt: impl FnMut(&mut Caller<'_>, &mut Call) -> bool,
) -> Result<()> {
    let mut caller = Caller::new(run, run.client(call.client)?);
    let through = wait_for(|| {
        let is_through = attempt(&mut caller, &mut call);
        call.number = run.spare_number();
        is_through.then_some(())
    });
    through.context("its call never reached the server")
}

fn befall(run: &Run, call: Call, mishap: Mishap) -> Result<()> {
    insist(run, call, |caller, call| {
        let request = plain(call, "write", json!({"mishap": format!("{mishap:?}")}));
        caller.request(call, &request);
        run.site.in_work(&site::mishap_mark(call.id())).exists()
    })
}

fn crash_web(run: &Run, call: Call) -> Result<()> {
    let mut web = run.web.lock();
    befall(run, Call { server: Server::Web, ..call }, Mishap::Crash)?;
    web.ended().context("it did not exit")?;
    sleep(OUTAGE);
    *web = Process::web(&run.site)?;
    Ok(())
}

fn vanish(run: &Run, call: Call, how: Leaving) -> Result<()> {
    // A gateway that starts on a broken file has no good version to keep.
    let _files = run.changes.lock();
    let client =
        CLIENTS.iter().find(|client| client.route == Route::Fickle).context("no client")?;
    insist(run, Call { client, ..call }, |caller, call| {
        let request =
            Request { leaves: Some((Moment::MidCall, how)), ..plain(call, "hold", json!({})) };
        caller.request(call, &request).0 == Outcome::Unanswered
    })
}

/// Makes a change, and waits for every gateway's log to tell of it.
fn noticed(run: &Run, words: &str, change: impl FnOnce() -> Result<()>) -> Result<()> {
    let mut logs = Vec::new();
    for (name, _) in run.lasting_gateways() {
        let mut log = fs::File::open(run.site.log(&name))?;
        log.seek(SeekFrom::End(0))?;
        logs.push((name, log));
    }
    change()?;
    for (name, mut log) in logs {
        let mut news = Vec::new();
        let told = wait_for(|| {
            log.read_to_end(&mut news).ok()?;
            String::from_utf8_lossy(&news).contains(words).then_some(())
        });
        told.with_context(|| format!("{name} never logged {words:?}"))?;
    }
    Ok(())
}

fn started(run: &Run, server: Server, edition: u64) -> Result<()> {
    let mark = run.site.in_work(&site::start_mark(server, edition));
    wait_for(|| mark.exists().then_some(()))
        .context("the server was not started with its new secret")
}

fn reload(run: &Run, file: File, changes: &mut u64) -> Result<()> {
    *changes += 1;
    let edition = if file == File::Rules { run.rules.load(SeqCst) + 1 } else { *changes };
    let words = format!("reloaded {}", run.site.path(file).display());
    noticed(run, &words, || run.site.save(file, edition))?;
    match file {
        File::Servers => started(run, Server::Alpha, edition)?,
        File::Rules => run.rules.store(edition, SeqCst),
        File::Settings => {}
    }
    Ok(())
}

fn break_file(run: &Run, file: File, mut call: Call) -> Result<()> {
    let (mut changes, path) = (run.changes.lock(), run.site.path(file));
    let text = run.site.text(file, *changes);
    noticed(run, "NOT reloaded", || {
        Ok(match call.dice.below(4) {
            0 => fs::write(path, format!("{text:.*}", text.len() / 2)),
            1 => fs::write(
                path,
                format!(
                    r#"{{"agents": {{"ann": {{"allow": {{"servers": ["*"]}}}}}} "{}"}}"#,
                    site::web_secret()
                ),
            ),
            2 => fs::write(path, b"\xc3\x28\x00\x01"),
            _ => fs::remove_file(path),
        }?)
    })?;
    sleep(OUTAGE);
    reload(run, file, &mut changes)
}

fn rotate(run: &Run) -> Result<()> {
    let mut changes = run.changes.lock();
    *changes += 1;
    run.site.save_credential(*changes)?;
    started(run, Server::Beta, *changes)
}

/// With the data that it had, or with that of the next folder, which is empty.
fn restart_redis(run: &Run, step: u64) -> Result<()> {
    let (process, data) = &mut *run.redis.lock();
    process.kill();
    let missed = store_is(run, "away");
    sleep(OUTAGE);
    *data += step;
    *process = Process::redis(&run.site, *data)?;
    missed.and(store_is(run, "up"))
}

pub(crate) fn store_is(run: &Run, state: &str) -> Result<()> {
    for replica in &run.replicas {
        let says_so = || {
            let (_, body) = http::fetch(replica.address, "GET /readyz", "").ok()?;
            body.contains(&format!(r#""store":"{state}""#)).then_some(())
        };
        if wait_for(says_so).is_none() {
            bail!("{} never found Redis {state}", replica.name);
        }
    }
    Ok(())
}
