//! Ranks each signal among the allowed documents, and fuses the rankings.

use crate::{Fusion, Signal};

/// RRF's k: the larger, the less the first ranks stand out.
const K: f32 = 60.0;

/// Remembers the caller's answers, so that it is asked once per document at most.
pub(crate) struct Gate<'a> {
    allowed: &'a dyn Fn(usize) -> bool,
    positions: &'a [u32],
    answers: Vec<Option<bool>>,
}

impl<'a> Gate<'a> {
    pub(crate) fn new(allowed: &'a dyn Fn(usize) -> bool, positions: &'a [u32]) -> Self {
        Self { allowed, positions, answers: vec![None; positions.len()] }
    }

    fn admits(&mut self, slot: u32) -> bool {
        match (self.answers.get_mut(slot as usize), self.positions.get(slot as usize)) {
            (Some(answer), Some(&position)) => {
                *answer.get_or_insert_with(|| (self.allowed)(position as usize))
            }
            _ => false,
        }
    }

    /// The `count` best allowed documents among those with a positive score.
    pub(crate) fn best(&mut self, scores: &[f32], count: usize) -> Vec<Ranked> {
        // Positive floats order as their bits do, so one integer sorts by score, then by slot.
        let positive = scores.iter().zip(0_u32..).filter(|&(&score, _)| score > 0.0);
        let mut keys = Vec::with_capacity(scores.len());
        keys.extend(
            positive.map(|(score, slot)| u64::from(!score.to_bits()) << 32 | u64::from(slot)),
        );

        let mut best: Vec<Ranked> = Vec::with_capacity(count.min(keys.len()));
        let (mut rest, mut batch) = (keys.as_mut_slice(), count);
        // Sort only as far as needed, in growing batches in case most documents are hidden.
        while best.len() < count && !rest.is_empty() {
            if batch < rest.len() {
                rest.select_nth_unstable(batch);
            }
            let (head, tail) = rest.split_at_mut(batch.min(rest.len()));
            let mut admitted = head.to_vec();
            admitted.retain(|&key| self.admits(key as u32));
            admitted.sort_unstable();
            for key in admitted.into_iter().take(count - best.len()) {
                let raw = f32::from_bits(!((key >> 32) as u32));
                let tied = best.last().filter(|last| last.raw == raw);
                let rank = tied.map_or(best.len() + 1, |last| last.rank);
                best.push(Ranked { slot: key as u32, raw, rank });
            }
            (rest, batch) = (tail, batch.saturating_mul(3));
        }
        best
    }
}

/// A document's place by one signal.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Ranked {
    pub(crate) slot: u32,
    pub(crate) raw: f32,
    pub(crate) rank: usize,
}

/// What one signal gives to one document.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Vote {
    pub(crate) signal: Signal,
    pub(crate) ranked: Ranked,
    pub(crate) points: f32,
}

#[derive(Debug, Default)]
pub(crate) struct Ballot {
    votes: Vec<Vote>,
}

impl Ballot {
    /// Adds a ranking whose first place is worth `weight`.
    pub(crate) fn add(&mut self, signal: Signal, ranking: &[Ranked], fusion: Fusion, weight: f32) {
        let top = ranking.first().map_or(1.0, |first| first.raw);
        self.add_with(signal, ranking, |ranked| match fusion {
            Fusion::Rrf => weight * (K + 1.0) / (K + ranked.rank as f32),
            Fusion::Score => weight * ranked.raw / top,
        });
    }

    pub(crate) fn add_with(
        &mut self,
        signal: Signal,
        ranking: &[Ranked],
        points: impl Fn(&Ranked) -> f32,
    ) {
        let votes = ranking.iter().map(|&ranked| Vote { signal, ranked, points: points(&ranked) });
        self.votes.extend(votes.filter(|vote| vote.points > 0.0));
    }

    /// The `limit` best documents, as slot, score and votes. Ties go to the lower slot.
    pub(crate) fn count(&mut self, limit: usize) -> Vec<(u32, f32, &[Vote])> {
        self.votes.sort_by_key(|vote| vote.ranked.slot);
        let by_document = self.votes.chunk_by(|a, b| a.ranked.slot == b.ranked.slot);
        let totals = by_document.filter_map(|votes| {
            Some((votes.first()?.ranked.slot, votes.iter().map(|vote| vote.points).sum(), votes))
        });
        let mut totals: Vec<(u32, f32, _)> = totals.collect();
        totals.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        totals.truncate(limit);
        totals
    }
}
