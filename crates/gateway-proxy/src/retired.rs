//! Connections whose credentials have been replaced, and on which calls may be finishing.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::connection::Connection;

/// How long those calls have.
const GRACE: Duration = Duration::from_mins(5);
const RECHECK: Duration = Duration::from_millis(50);

/// Each ends by itself, whatever becomes of the connection that replaced it.
#[derive(Default)]
pub(crate) struct Retired {
    closing: JoinSet<()>,
    hurry: watch::Sender<()>,
}

impl Retired {
    pub(crate) fn add(&mut self, connection: Arc<Connection>) {
        while self.closing.try_join_next().is_some() {}
        let mut hurry = self.hurry.subscribe();
        self.closing.spawn(async move {
            // Each request holds its connection while it is out.
            let unused = async {
                while Arc::strong_count(&connection) > 1 {
                    sleep(RECHECK).await;
                }
            };
            tokio::select! {
                _ = timeout(GRACE, unused) => {}
                _ = hurry.changed() => {}
            }
            connection.close().await;
        });
    }

    /// Closes them all now, side by side.
    pub(crate) async fn close(&mut self) {
        self.hurry.send_replace(());
        while self.closing.join_next().await.is_some() {}
    }
}
