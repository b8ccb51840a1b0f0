//! Whose call a server's own message belongs to, where the transport does not say.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use crate::Listener;

/// How long a server may still speak for a call that was given up.
const AFTERMATH: Duration = Duration::from_secs(10);

/// The client of one call.
#[derive(Clone)]
pub(crate) struct Party {
    pub(crate) client: u64,
    pub(crate) listener: Option<Arc<dyn Listener>>,
}

pub(crate) enum Attribution {
    NoCall,
    Ambiguous,
    To(Party),
}

/// The calls that were given up lately: their one client if they had just one, and when.
#[derive(Default)]
pub(crate) struct Abandoned(Option<(Option<u64>, Instant)>);

impl Abandoned {
    pub(crate) fn note(&mut self, client: u64) {
        let alone = self.is_only(client);
        self.0 = Some((alone.then_some(client), Instant::now()));
    }

    fn is_only(&self, client: u64) -> bool {
        self.0.is_none_or(|(sole, at)| sole == Some(client) || at.elapsed() > AFTERMATH)
    }

    /// The latest of `calls`, each with its request's number, if they all are one client's.
    pub(crate) fn attribute<'a>(
        &self,
        calls: impl Iterator<Item = (u64, &'a Party)> + Clone,
    ) -> Attribution {
        let Some((_, latest)) = calls.clone().max_by_key(|(number, _)| *number) else {
            return Attribution::NoCall;
        };
        if self.is_only(latest.client) && { calls }.all(|(_, call)| call.client == latest.client) {
            Attribution::To(latest.clone())
        } else {
            Attribution::Ambiguous
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owner(abandoned: &Abandoned, clients: &[u64]) -> Option<u64> {
        let calls: Vec<_> =
            clients.iter().map(|&client| Party { client, listener: None }).collect();
        match abandoned.attribute((0..).zip(&calls)) {
            Attribution::To(party) => Some(party.client),
            _ => None,
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_call_that_was_given_up_keeps_its_questions_from_other_clients_for_a_while() {
        let mut abandoned = Abandoned::default();
        assert_eq!(
            [&[1, 1][..], &[1, 2], &[]].map(|all| owner(&abandoned, all)),
            [Some(1), None, None]
        );
        abandoned.note(1);
        assert_eq!([owner(&abandoned, &[1]), owner(&abandoned, &[2])], [Some(1), None]);
        abandoned.note(2);
        assert_eq!(owner(&abandoned, &[2]), None);
        tokio::time::sleep(AFTERMATH * 2).await;
        assert_eq!(owner(&abandoned, &[2]), Some(2));
    }
}
