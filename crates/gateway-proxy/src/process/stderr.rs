//! What a child writes to stderr: logged, and kept to explain its exit.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::process::ChildStderr;

use crate::error::excerpt;
use crate::wire::{Line, LineReader};

const KEPT_LINES: usize = 10;
const MAX_LINE_BYTES: usize = 16 * 1024;

#[derive(Clone, Default)]
pub(crate) struct StderrTail(Arc<Mutex<VecDeque<String>>>);

impl StderrTail {
    pub(crate) async fn follow(self, stderr: ChildStderr, server: String) {
        let mut lines = LineReader::new(stderr, MAX_LINE_BYTES);
        while let Ok(Some(line)) = lines.next().await {
            let line = match line {
                Line::Whole(line) if line.is_empty() => continue,
                Line::Whole(line) => excerpt(&line),
                Line::TooLong(_) => format!("(a line of over {MAX_LINE_BYTES} bytes)"),
            };
            tracing::info!("{server}: {line}");
            self.keep(line);
            tokio::task::coop::consume_budget().await;
        }
    }

    fn keep(&self, line: String) {
        let mut kept = self.0.lock();
        if kept.len() == KEPT_LINES {
            kept.pop_front();
        }
        kept.push_back(line);
    }

    /// The last lines, as the end of a sentence about the server.
    pub(crate) fn clause(&self) -> String {
        match self.0.lock().make_contiguous() {
            [] => String::new(),
            lines => format!("; its last stderr lines:\n{}", lines.join("\n")),
        }
    }
}
