//! An inverted index in two flat arrays.

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Posting {
    /// The document, counted in the index's own order.
    pub(super) slot: u32,
    pub(super) weight: f32,
}

/// The postings of each key, by rising slot.
#[derive(Debug)]
pub(super) struct Postings {
    starts: Vec<usize>,
    postings: Vec<Posting>,
}

impl Postings {
    /// Inverts the `(key, weight)` rows of documents, for keys below `keys`.
    pub(super) fn invert(keys: usize, rows: &Rows<(u32, f32)>) -> Self {
        let mut starts = vec![0; keys + 1];
        for &(key, _) in &rows.cells {
            if let Some(count) = starts.get_mut(key as usize) {
                *count += 1;
            }
        }
        let mut total = 0;
        for start in &mut starts {
            total += std::mem::replace(start, total);
        }
        let mut next = starts.clone();
        let mut postings = vec![Posting::default(); total];
        for (row, slot) in rows.iter().zip(0..) {
            for &(key, weight) in row {
                if let Some(at) = next.get_mut(key as usize)
                    && let Some(posting) = postings.get_mut(*at)
                {
                    *posting = Posting { slot, weight };
                    *at += 1;
                }
            }
        }
        Self { starts, postings }
    }

    pub(super) fn get(&self, key: usize) -> &[Posting] {
        match self.starts.get(key..key + 2) {
            Some(&[start, end]) => self.postings.get(start..end).unwrap_or(&[]),
            _ => &[],
        }
    }

    /// Adds `factor` times each of the key's weights to its document's score.
    pub(super) fn accumulate(&self, key: usize, factor: f32, scores: &mut [f32]) {
        for posting in self.get(key) {
            if let Some(score) = scores.get_mut(posting.slot as usize) {
                *score += factor * posting.weight;
            }
        }
    }

    pub(super) fn memory_bytes(&self) -> usize {
        size_of_val(&*self.starts) + size_of_val(&*self.postings)
    }
}

/// A list of lists in one allocation.
#[derive(Debug)]
pub(super) struct Rows<T> {
    cells: Vec<T>,
    ends: Vec<usize>,
}

impl<T> Rows<T> {
    pub(super) fn new() -> Self {
        Self { cells: Vec::new(), ends: Vec::new() }
    }

    pub(super) fn push(&mut self, row: impl IntoIterator<Item = T>) {
        self.cells.extend(row);
        self.ends.push(self.cells.len());
    }

    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(super) fn get(&self, row: usize) -> &[T] {
        let start = row.checked_sub(1).and_then(|before| self.ends.get(before)).map_or(0, |&at| at);
        self.ends.get(row).and_then(|&end| self.cells.get(start..end)).unwrap_or(&[])
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &[T]> {
        (0..self.len()).map(|row| self.get(row))
    }
}

/// Sums values by small integer key, and empties in time proportional to the keys used.
#[derive(Debug)]
pub(super) struct Tally {
    sums: Vec<Option<f32>>,
    used: Vec<u32>,
}

impl Tally {
    pub(super) fn new(keys: usize) -> Self {
        Self { sums: vec![None; keys], used: Vec::new() }
    }

    pub(super) fn add(&mut self, key: u32, value: f32) {
        match self.sums.get_mut(key as usize) {
            Some(Some(sum)) => *sum += value,
            Some(empty) => {
                *empty = Some(value);
                self.used.push(key);
            }
            None => {}
        }
    }

    /// The sums in order of first use. Read it to the end, or the rest stays behind.
    pub(super) fn drain(&mut self) -> impl Iterator<Item = (u32, f32)> {
        let sums = &mut self.sums;
        self.used.drain(..).filter_map(|key| Some((key, sums.get_mut(key as usize)?.take()?)))
    }
}
