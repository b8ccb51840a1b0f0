//! A client with a gateway of its own, which all its requests share.

use std::collections::HashMap;
use std::io::{BufRead as _, BufReader, Write as _};
use std::process::{ChildStdin, ChildStdout, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;

use anyhow::{Context as _, Result, bail, ensure};
use parking_lot::{Mutex, RwLock};
use serde_json::Value;

use super::{Event, Leaving, Link, PATIENCE, cancellation, handshake, read};
use crate::findings::{Check, Findings};
use crate::plan::Profile;
use crate::processes::Process;
use crate::site::Site;

pub(crate) struct Gateway {
    profile: &'static Profile,
    site: Arc<Site>,
    findings: Arc<Findings>,
    current: RwLock<(Process, Arc<Pipes>)>,
}

struct Pipes {
    input: Mutex<Option<ChildStdin>>,
    /// The requests that have no answer yet, cancelled ones included. `None` once the output ends.
    open: Mutex<Option<HashMap<u64, Sender<Value>>>>,
    vanished: AtomicBool,
}

impl Gateway {
    pub(super) fn start(
        profile: &'static Profile,
        site: &Arc<Site>,
        findings: &Arc<Findings>,
    ) -> Result<Self> {
        let current = RwLock::new(launch(profile, site, findings)?);
        Ok(Self { profile, site: site.clone(), findings: findings.clone(), current })
    }

    pub(super) fn link(&self) -> impl Link {
        Lane { gateway: self, request: None }
    }

    pub(crate) fn pid(&self) -> u32 {
        self.current.read().0.0.id()
    }

    /// Closes its input, upon which it must exit.
    pub(crate) fn stop(&self) {
        let (process, pipes) = &mut *self.current.write();
        self.hang_up(process, pipes);
    }

    fn hang_up(&self, process: &mut Process, pipes: &Pipes) {
        pipes.input.lock().take();
        let status = process.ended();
        if !status.is_some_and(|status| status.success()) {
            let name = self.profile.name;
            self.findings.fail(
                Check::Processes,
                format_args!("{name} left, and its gateway's exit is {status:?}"),
            );
        }
    }

    fn vanish_and_return(&self, how: Leaving) -> Result<()> {
        let mut current = self.current.write();
        let (process, pipes) = &mut *current;
        pipes.vanished.store(true, SeqCst);
        match how {
            Leaving::Kill => process.kill(),
            _ => self.hang_up(process, pipes),
        }
        *current = launch(self.profile, &self.site, &self.findings)?;
        Ok(())
    }
}

fn launch(
    profile: &'static Profile,
    site: &Site,
    findings: &Arc<Findings>,
) -> Result<(Process, Arc<Pipes>)> {
    let mut command = site.gateway("agent-mcp-gateway", profile.name)?;
    command.args(["--agent", profile.agent]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut process = Process::start(&mut command)?;
    let (input, output) = (process.0.stdin.take(), process.0.stdout.take().context("no pipe")?);
    let pipes = Arc::new(Pipes {
        input: input.into(),
        open: Some(HashMap::new()).into(),
        vanished: false.into(),
    });
    let (reader, findings) = (pipes.clone(), findings.clone());
    thread::spawn(move || reader.follow(output, profile, &findings));
    if !profile.is_modern() {
        let [initialize, initialized] = handshake(profile);
        let answer = pipes.request(0, &initialize).recv_timeout(PATIENCE)?;
        ensure!(
            answer["result"]["protocolVersion"] == profile.revision,
            "the handshake gave {answer}"
        );
        pipes.write(&initialized);
    }
    Ok((process, pipes))
}

impl Pipes {
    /// A failure shows as the end of the output.
    fn write(&self, message: &Value) {
        let line = message.to_string() + "\n";
        let _ = self.input.lock().as_mut().map(|input| input.write_all(line.as_bytes()));
    }

    fn request(&self, id: u64, request: &Value) -> Receiver<Value> {
        let (sender, receiver) = mpsc::channel();
        self.open.lock().as_mut().map(|open| open.insert(id, sender));
        self.write(request);
        receiver
    }

    fn follow(&self, output: ChildStdout, profile: &Profile, findings: &Findings) {
        let (mut output, mut line) = (BufReader::with_capacity(1 << 16, output), String::new());
        while output.read_line(&mut line).is_ok_and(|read| read > 0) && !self.vanished.load(SeqCst)
        {
            if let Err(error) = read(findings, &line).and_then(|message| self.deliver(message)) {
                findings.fail(Check::Answers, format_args!("{}: {error}", profile.name));
            }
            line.clear();
        }
        self.open.lock().take();
    }

    fn deliver(&self, message: Value) -> Result<()> {
        let (mut open, params) = (self.open.lock(), &message["params"]);
        let open = open.as_mut().context("the output has ended")?;
        let about = match message["method"].as_str() {
            None => {
                let waiting = message["id"].as_u64().and_then(|id| open.remove(&id));
                let waiting =
                    waiting.with_context(|| format!("no request lacks this answer: {message}"))?;
                // Its request may have been cancelled just now.
                let _ = waiting.send(message);
                return Ok(());
            }
            Some("notifications/progress") => params["progressToken"].as_u64(),
            Some("elicitation/create") => crate::caller::asked_about(params),
            Some(_) => return Ok(()),
        };
        let waiting = about.and_then(|id| open.get(&id));
        let waiting =
            waiting.with_context(|| format!("this belongs to no open request: {message}"))?;
        let _ = waiting.send(message);
        Ok(())
    }
}

struct Lane<'a> {
    gateway: &'a Gateway,
    /// Until it is answered or given up.
    request: Option<(u64, Arc<Pipes>, Receiver<Value>)>,
}

impl Link for Lane<'_> {
    fn send(&mut self, id: u64, request: &Value) -> Result<()> {
        let pipes = self.gateway.current.read().1.clone();
        let messages = pipes.request(id, request);
        self.request = Some((id, pipes, messages));
        Ok(())
    }

    fn receive(&mut self) -> Result<Event> {
        let Some((_, pipes, messages)) = &self.request else { return Ok(Event::End) };
        match messages.recv_timeout(PATIENCE) {
            Ok(message) => {
                self.request.take_if(|_| message.get("method").is_none());
                Ok(Event::Message(message))
            }
            Err(_) if pipes.vanished.load(SeqCst) => Ok(Event::Vanished),
            Err(RecvTimeoutError::Timeout) => bail!("no answer came"),
            Err(RecvTimeoutError::Disconnected) => bail!("the gateway closed its output"),
        }
    }

    fn respond(&mut self, response: &Value) -> Result<()> {
        self.request.iter().for_each(|(_, pipes, _)| pipes.write(response));
        Ok(())
    }

    fn leave(&mut self, how: Leaving) -> Result<()> {
        let (id, pipes, _) = self.request.take().context("no request is open")?;
        if how != Leaving::Cancel {
            return self.gateway.vanish_and_return(how);
        }
        pipes.write(&cancellation(id));
        Ok(())
    }
}
