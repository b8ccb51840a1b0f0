//! The sessions of legacy clients.
//!
//! An id holds its client's handshake, sealed to the caller, so any replica with the key can
//! take the session up. What is kept here can therefore be forgotten at any quiet moment.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use axum::http::StatusCode;
use gateway_core::proxy::wire::{Json, ObjectBuilder};
use gateway_core::{Caller, Gateway, Session};
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::answer::Refusal;

const MAX_SESSIONS: usize = 10_000;
const IDLE_LIMIT: Duration = Duration::from_secs(30 * 60);
const SWEEP: Duration = Duration::from_secs(60);
/// Keeps an id well within the 4 KiB that proxies commonly allow a response's headers.
const MAX_CAPABILITY_BYTES: usize = 1024;
const NONCE_BYTES: usize = 16;

type Table = HashMap<Box<str>, Entry>;

pub(crate) struct Sessions(Arc<Mutex<Table>>);

struct Entry {
    /// `None` once the client has ended it.
    kept: Option<Arc<Kept>>,
    used: Instant,
}

/// Whom a session belongs to, and at which endpoint.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Owner {
    pub(super) caller: Caller,
    pub(super) server: Option<String>,
}

/// A session on this replica. It is in use while anything but the table holds it.
pub(super) struct Kept {
    pub(super) session: Session,
    owner: Owner,
    /// Whether it began here or has had its `GET` stream here.
    pub(super) at_home: AtomicBool,
    /// Dropping this ends that stream.
    pub(super) stream: Mutex<Option<oneshot::Sender<()>>>,
}

impl Sessions {
    pub(crate) fn start() -> Self {
        let table = Arc::new(Mutex::new(Table::new()));
        let weak = Arc::downgrade(&table);
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(SWEEP).await;
                let Some(table) = weak.upgrade() else { break };
                table.lock().retain(|_, entry| entry.in_use() || entry.used.elapsed() < IDLE_LIMIT);
            }
        });
        Self(table)
    }

    pub(crate) fn count(&self) -> usize {
        self.0.lock().values().filter(|entry| entry.kept.is_some()).count()
    }

    /// Keeps `session` if it has shaken hands, and returns its id.
    pub(super) fn begin(
        &self,
        gateway: &Gateway,
        owner: &Owner,
        session: Session,
    ) -> Option<String> {
        let mut contents = vec![0; NONCE_BYTES];
        getrandom::fill(&mut contents).ok()?;
        contents.extend(portable(&session.handshake()?)?.as_str().as_bytes());
        let id = gateway.seal(&owner.purpose(), &owner.caller, &contents);
        insert(&mut self.0.lock(), &id, Kept::new(session, owner, true));
        Some(id)
    }

    /// The session with this id, taken up through `fresh` if it is not here.
    /// `None` if the id is another caller's, or was sealed with another key.
    pub(super) fn find(
        &self,
        gateway: &Gateway,
        owner: &Owner,
        id: &str,
        fresh: impl FnOnce() -> Session,
    ) -> Result<Option<Arc<Kept>>, Refusal> {
        let mut table = self.0.lock();
        if let Some(entry) = table.get_mut(id) {
            let Some(kept) = &entry.kept else {
                let message = "This session was ended. Send `initialize` to begin another.";
                return Err(Refusal::new(StatusCode::NOT_FOUND, message));
            };
            if kept.owner == *owner {
                entry.used = Instant::now();
                return Ok(Some(kept.clone()));
            }
        }
        let contents = gateway.unseal(&owner.purpose(), &owner.caller, id).unwrap_or_default();
        let handshake = contents.get(NONCE_BYTES..).map(|json| Json::parse(json.to_vec()));
        let Some(Ok(handshake)) = handshake else {
            return Ok(None);
        };
        let kept = Kept::new(fresh(), owner, false);
        kept.session.resume(handshake);
        insert(&mut table, id, kept.clone());
        Ok(Some(kept))
    }

    pub(super) fn end(&self, id: &str) {
        if let Some(entry) = self.0.lock().get_mut(id) {
            *entry = Entry { kept: None, used: Instant::now() };
        }
    }
}

/// A full table gives up the tenth that has been idle longest, so that this is rare.
fn insert(table: &mut Table, id: &str, kept: Arc<Kept>) {
    if table.len() >= MAX_SESSIONS {
        let idle = table.iter().filter(|(_, entry)| !entry.in_use());
        let mut idle: Vec<_> = idle.map(|(id, entry)| (entry.used, id.clone())).collect();
        idle.sort_unstable_by_key(|(used, _)| *used);
        for (_, id) in idle.iter().take(MAX_SESSIONS / 10) {
            table.remove(id);
        }
    }
    // Those in use each hold a connection or a detached request, which have limits of their own.
    table.insert(id.into(), Entry { kept: Some(kept), used: Instant::now() });
}

/// `handshake` with as many of its capabilities as fit in an id.
fn portable(handshake: &Json) -> Option<Json> {
    let mut members = handshake.raw().get("capabilities")?.object()?.members().to_vec();
    members.sort_by_key(|member| member.value().as_str().len());
    let mut kept = ObjectBuilder::default();
    let mut size = 0;
    for member in &members {
        // An escaped character takes up to six bytes.
        size += member.key().len() * 6 + member.value().as_str().len() + 4;
        if size > MAX_CAPABILITY_BYTES {
            break;
        }
        kept.member(member);
    }
    let mut portable = ObjectBuilder::default();
    portable.raw("protocolVersion", handshake.raw().get("protocolVersion")?);
    Some(portable.raw("capabilities", kept.build().raw()).build())
}

impl Owner {
    /// The `1` is the version of an id's contents: a nonce, then the handshake as JSON.
    fn purpose(&self) -> String {
        format!("session/1/{}", self.server.as_deref().unwrap_or_default())
    }
}

impl Kept {
    fn new(session: Session, owner: &Owner, at_home: bool) -> Arc<Self> {
        let (owner, at_home) = (owner.clone(), at_home.into());
        Arc::new(Self { session, owner, at_home, stream: Mutex::default() })
    }
}

impl Entry {
    fn in_use(&self) -> bool {
        self.kept.as_ref().is_some_and(|kept| Arc::strong_count(kept) > 1)
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        if let Some(kept) = &self.kept {
            kept.session.close();
        }
    }
}
