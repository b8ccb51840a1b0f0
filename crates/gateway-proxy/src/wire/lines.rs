//! Newline-delimited input with a limit on each line.

use std::io;

use bytes::{Buf as _, Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt as _};

use super::outline::Outline;
use super::{Fault, Malformed, Message};

const BUFFER: usize = 32 * 1024;
const MIN_SPARE: usize = 4 * 1024;
/// After a line this long the buffer is replaced, so that its memory goes back with the line.
const LONG_LINE: usize = 256 * 1024;
const READ_AHEAD: usize = 1024 * 1024;

#[derive(Debug)]
pub(crate) enum Line {
    Whole(Bytes),
    TooLong(Outline),
}

#[derive(Debug)]
pub(crate) struct LineReader<R> {
    source: R,
    buffer: BytesMut,
    /// How much of the buffer is known to hold no newline.
    searched: usize,
    limit: usize,
    /// Set while the rest of an overlong line is skipped.
    skipping: Option<Outline>,
}

impl<R: AsyncRead + Unpin> LineReader<R> {
    pub(crate) fn new(source: R, limit: usize) -> Self {
        Self { source, buffer: BytesMut::new(), searched: 0, limit, skipping: None }
    }

    /// The next line without its ending, or `None` at the end of input. Cancel safe.
    pub(crate) async fn next(&mut self) -> io::Result<Option<Line>> {
        loop {
            let unsearched = self.buffer.get(self.searched..).unwrap_or_default();
            if let Some(offset) = memchr::memchr(b'\n', unsearched) {
                return Ok(Some(self.take(self.searched + offset + 1)));
            }
            // One more byte than the limit may be the carriage return of the line's ending.
            if self.skipping.is_some() || self.buffer.len() > self.limit.saturating_add(1) {
                self.skipping.get_or_insert_default().feed(&self.buffer);
                self.buffer = BytesMut::new();
            }
            self.searched = self.buffer.len();
            if self.buffer.capacity() - self.buffer.len() < MIN_SPARE {
                self.buffer.reserve(BUFFER);
            }
            if self.source.read_buf(&mut self.buffer).await? == 0 {
                let unfinished = !self.buffer.is_empty() || self.skipping.is_some();
                return Ok(unfinished.then(|| self.take(self.buffer.len())));
            }
        }
    }

    /// Resolves if the input ends within [`READ_AHEAD`] bytes, which are kept. Cancel safe.
    async fn ending(&mut self) {
        while self.buffer.len() < READ_AHEAD {
            self.buffer.reserve(MIN_SPARE);
            if !matches!(self.source.read_buf(&mut self.buffer).await, Ok(1..)) {
                return;
            }
        }
        std::future::pending().await
    }

    fn take(&mut self, length: usize) -> Line {
        let mut line = self.buffer.split_to(length).freeze();
        self.searched = 0;
        if length > LONG_LINE && self.buffer.len() < length {
            self.buffer = BytesMut::from(&*self.buffer);
        }
        // Trailing spaces count, as they must when the line arrives in pieces.
        let text = line.strip_suffix(b"\n").unwrap_or(&line);
        let fits = text.strip_suffix(b"\r").unwrap_or(text).len() <= self.limit;
        line.truncate(line.trim_ascii_end().len());
        if self.skipping.is_none() && fits {
            return Line::Whole(line);
        }
        let mut outline = self.skipping.take().unwrap_or_default();
        outline.feed(&line);
        Line::TooLong(outline)
    }
}

/// Reads one message per line. A bad line never affects the next.
#[derive(Debug)]
pub struct MessageReader<R>(LineReader<R>);

impl<R: AsyncRead + Unpin> MessageReader<R> {
    /// Reads messages of up to `limit` bytes. A longer one is skipped without being kept.
    pub fn new(source: R, limit: usize) -> Self {
        Self(LineReader::new(source, limit))
    }

    /// Changes the limit.
    pub fn set_limit(&mut self, limit: usize) {
        self.0.limit = limit;
    }

    /// The next message, or `None` at the end of input. Blank lines are skipped. Cancel safe.
    pub async fn next(&mut self) -> io::Result<Option<Result<Message, Malformed>>> {
        Ok(self.next_with_line().await?.map(|(message, _)| message))
    }

    /// Resolves if the input ends within the next MiB. It takes no message, so a reader that has
    /// paused can still notice that its peer has left. Cancel safe.
    pub async fn ending(&mut self) {
        self.0.ending().await;
    }

    /// As [`Self::next`], with the line itself for a log. An overlong line is empty.
    pub(crate) async fn next_with_line(
        &mut self,
    ) -> io::Result<Option<(Result<Message, Malformed>, Bytes)>> {
        loop {
            return Ok(match self.0.next().await? {
                None => None,
                Some(Line::Whole(line)) if line.is_empty() => continue,
                Some(Line::Whole(mut line)) => {
                    // PowerShell and .NET begin a pipe with a byte order mark.
                    if line.starts_with(b"\xEF\xBB\xBF") {
                        line.advance(3);
                    }
                    Some((Message::parse(line.clone()), line))
                }
                Some(Line::TooLong(outline)) => {
                    let fault = Fault::TooLarge { limit: self.0.limit };
                    Some((Err(outline.malformed(fault)), Bytes::new()))
                }
            });
        }
    }
}
