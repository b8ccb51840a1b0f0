//! A remote MCP server that behaves well, except where a test says otherwise.

mod http;
mod mcp;

use std::ops::Deref;
use std::sync::Arc;

use gateway_proxy::wire::Revision;
pub(crate) use http::{Feed, Request, Response, Site};
pub(crate) use mcp::{Mcp, Style, notification, tools};
use parking_lot::{Mutex, MutexGuard};
use tokio_rustls::TlsAcceptor;

use crate::support::{LEGACY, MODERN, Proxy};

/// Each era with each way of answering.
pub(crate) const KINDS: [(Revision, Style); 5] = [
    (MODERN, Style::Json),
    (MODERN, Style::Events),
    (LEGACY, Style::Json),
    (LEGACY, Style::Events),
    (LEGACY, Style::Sse),
];

/// Those that can send more than the answer.
pub(crate) const STREAMING_KINDS: [(Revision, Style); 3] =
    [(MODERN, Style::Events), (LEGACY, Style::Events), (LEGACY, Style::Sse)];

type Quirk = Box<dyn FnMut(&Request, &mut Mcp) -> Option<Response> + Send>;

pub(crate) struct Mock {
    site: Site,
    mcp: Arc<Mutex<Mcp>>,
    quirk: Arc<Mutex<Option<Quirk>>>,
}

impl Mock {
    pub(crate) fn new(revision: Revision, style: Style) -> Self {
        Self::with_tls(None, revision, style)
    }

    pub(crate) fn with_tls(tls: Option<TlsAcceptor>, revision: Revision, style: Style) -> Self {
        // Shown only if the test fails, to tell which turn of its loop did.
        println!("a server of {revision}, answering as {style:?}");
        let mcp = Arc::new(Mutex::new(Mcp::new(revision, style)));
        let quirk = Arc::new(Mutex::new(None::<Quirk>));
        let shared = (mcp.clone(), quirk.clone());
        let site = Site::with_tls(tls, move |request| {
            let mut mcp = shared.0.lock();
            let odd = shared.1.lock().as_mut().and_then(|quirk| quirk(request, &mut mcp));
            odd.unwrap_or_else(|| mcp.serve(request))
        });
        Self { site, mcp, quirk }
    }

    pub(crate) fn mcp(&self) -> MutexGuard<'_, Mcp> {
        self.mcp.lock()
    }

    /// Lets `quirk` answer first, in place of any earlier one.
    pub(crate) fn quirk(
        &self,
        quirk: impl FnMut(&Request, &mut Mcp) -> Option<Response> + Send + 'static,
    ) {
        *self.quirk.lock() = Some(Box::new(quirk));
    }

    /// Lets `answer` take the next request with this method, and no other.
    pub(crate) fn once(
        &self,
        method: &'static str,
        answer: impl FnOnce(&Request, &mut Mcp) -> Response + Send + 'static,
    ) {
        let mut answer = Some(answer);
        self.quirk(move |request, mcp| {
            answer.take_if(|_| request.method() == method).map(|answer| answer(request, mcp))
        });
    }

    /// Leaves every call unanswered, and gives each with the stream for its answer.
    pub(crate) fn hold_calls(&self) -> Arc<Mutex<Vec<(Request, Feed)>>> {
        let held = Arc::new(Mutex::new(Vec::new()));
        let list = held.clone();
        self.quirk(move |request, mcp| {
            let (response, feed) = request.is_call().then(|| mcp.open())?;
            list.lock().push((request.clone(), feed));
            Some(response)
        });
        held
    }

    /// A proxy that is told nothing but the URL.
    pub(crate) fn proxy(&self) -> Proxy {
        Proxy::at(&self.url("/mcp"))
    }

    /// The same, once it has started.
    pub(crate) async fn connect(&self) -> Proxy {
        let proxy = self.proxy();
        proxy.ready().await;
        proxy
    }
}

impl Deref for Mock {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}
