//! One limit for idle connections, slow headers and clients that stop reading.
//!
//! A connection is sound while a request is being worked on, or while it takes our bytes; an open
//! stream has keep-alives to take. Requests only set flags, so none of them touches a timer.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

const TICK: Duration = Duration::from_secs(5);
/// Thirty seconds.
const QUIET_TICKS: u32 = 6;

#[derive(Default)]
pub(super) struct Watchdog {
    working: AtomicBool,
    progressed: AtomicBool,
}

pub(super) struct Working<'a>(&'a Watchdog);

pub(super) struct Watched<'a, S> {
    stream: S,
    watchdog: &'a Watchdog,
}

impl Watchdog {
    pub(super) fn working(&self) -> Working<'_> {
        self.working.store(true, Relaxed);
        Working(self)
    }

    pub(super) fn watch<S>(&self, stream: S) -> Watched<'_, S> {
        Watched { stream, watchdog: self }
    }

    pub(super) async fn expired(&self) {
        let mut quiet = 0;
        while quiet < QUIET_TICKS {
            tokio::time::sleep(TICK).await;
            let sound = self.progressed.swap(false, Relaxed) || self.working.load(Relaxed);
            quiet = if sound { 0 } else { quiet + 1 };
        }
    }
}

impl Drop for Working<'_> {
    fn drop(&mut self) {
        self.0.working.store(false, Relaxed);
    }
}

impl<S> Watched<'_, S> {
    fn note(&self, written: Poll<io::Result<usize>>) -> Poll<io::Result<usize>> {
        if written.is_ready() {
            self.watchdog.progressed.store(true, Relaxed);
        }
        written
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Watched<'_, S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Watched<'_, S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(context, bytes);
        self.note(written)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        pieces: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(context, pieces);
        self.note(written)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
