//! Finds the documents whose name a query spells out.

use xxhash_rust::xxh3::xxh3_64;

use crate::Document;
use crate::text::{humps, normalize};

/// How plainly a query names a document. The values are added to fused scores, which reach 1.
const MENTIONED: f32 = 1.0;
const WHOLE_QUERY: f32 = 2.0;

#[derive(Debug)]
pub(super) struct Names {
    /// The fingerprint of each name, alone and after its server, with the slot. Sorted.
    fingerprints: Vec<(u64, u32)>,
}

impl Names {
    pub(super) fn build(documents: &[&Document]) -> Self {
        let mut fingerprints = Vec::with_capacity(documents.len() * 2);
        for (document, slot) in documents.iter().zip(0..) {
            let (server, name) = (normalize(document.server()), normalize(document.name()));
            let both = [fingerprint(&[&name]), fingerprint(&[&server, &name])];
            fingerprints.extend(both.into_iter().flatten().map(|fingerprint| (fingerprint, slot)));
        }
        fingerprints.sort_unstable();
        Self { fingerprints }
    }

    /// Each document's bonus, or nothing if the normalized `query` names none.
    ///
    /// Within a sentence only an identifier counts: `read_file` does, "read file" does not.
    pub(super) fn scores(&self, query: &str, documents: usize) -> Vec<f32> {
        let chunks = query.split(|c: char| !c.is_ascii_alphanumeric() && !"_-./:".contains(c));
        let mut mentions: Vec<_> = chunks
            .map(|chunk| chunk.trim_matches(['.', '-', '/', ':']))
            .filter(|chunk| {
                chunk.contains(['_', '-', '.', '/', ':']) || humps(chunk).nth(1).is_some()
            })
            // Some clients put `mcp__` before every name, and agents repeat it.
            .flat_map(|chunk| [Some(chunk), chunk.strip_prefix("mcp__")].into_iter().flatten())
            .map(|identifier| (fingerprint(&[identifier]), MENTIONED))
            .collect();
        mentions.sort_unstable_by_key(|&(fingerprint, _)| fingerprint);
        mentions.dedup();
        mentions.push((fingerprint(&[query]), WHOLE_QUERY));

        let mut scores = Vec::new();
        for (wanted, bonus) in mentions {
            let start = self.fingerprints.partition_point(|&(known, _)| Some(known) < wanted);
            let from_start = self.fingerprints.get(start..).unwrap_or(&[]).iter();
            for &(_, slot) in from_start.take_while(|&&(known, _)| Some(known) == wanted) {
                scores.resize(documents, 0.0);
                scores.get_mut(slot as usize).into_iter().for_each(|score| *score = bonus);
            }
        }
        scores
    }

    pub(super) fn memory_bytes(&self) -> usize {
        size_of_val(&*self.fingerprints)
    }
}

/// A hash of the letters and digits alone, so that case and separators make no difference.
fn fingerprint(parts: &[&str]) -> Option<u64> {
    let letters = parts.iter().flat_map(|part| part.chars()).filter(|c| c.is_alphanumeric());
    let folded: String = letters.flat_map(char::to_lowercase).collect();
    (!folded.is_empty()).then(|| xxh3_64(folded.as_bytes()))
}
