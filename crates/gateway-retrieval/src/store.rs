//! Keeps documents' vectors on disk, one file per model.
//!
//! Version 1 of the file, all little-endian:
//!
//! | Bytes | Holds |
//! |---|---|
//! | 8 | `GWVECTOR` |
//! | 4 | the version |
//! | 4 | the dimensions |
//! | 16 | XXH3-128 of the model's id |
//! | 16 + 4 × dimensions, repeated | XXH3-128 of a text, and its vector as `f32`; newest first |
//! | 8 | XXH3-64 of all that precedes |

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;

use foldhash::HashSet;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::limits::MAX_STORE_BYTES;

const MAGIC: &[u8] = b"GWVECTOR";
const VERSION: u32 = 1;
const KEY_BYTES: usize = 16;
const CHECKSUM_BYTES: usize = 8;

/// Ordered, so that the same vectors make the same file.
pub(crate) type Vectors = std::collections::BTreeMap<u128, Vec<f32>>;

pub(crate) fn text_key(text: &str) -> u128 {
    xxh3_128(text.as_bytes())
}

/// A folder that keeps documents' vectors, so that each text is embedded once. Queries are never
/// written to it.
///
/// It is only a cache. A damaged file is rebuilt, the oldest vectors give way at
/// [`MAX_STORE_BYTES`], and a failure to write is a warning through `tracing`. Processes may share
/// the folder: a file is replaced whole, after merging what the others have saved.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct VectorStore {
    folder: PathBuf,
}

impl VectorStore {
    /// A store in `folder`, which is created when there is first something to save.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    pub(crate) fn file(&self, model: &str, dimensions: usize) -> ModelFile {
        let model = text_key(model);
        let (version, size) = (VERSION.to_le_bytes(), (dimensions as u32).to_le_bytes());
        ModelFile {
            folder: self.folder.clone(),
            path: self.folder.join(format!("{model:032x}.v{VERSION}.vectors")),
            header: [MAGIC, &version, &size, &model.to_le_bytes()].concat(),
            record_bytes: KEY_BYTES + dimensions * size_of::<f32>(),
            max_bytes: MAX_STORE_BYTES,
        }
    }
}

pub(crate) struct ModelFile {
    folder: PathBuf,
    path: PathBuf,
    header: Vec<u8>,
    record_bytes: usize,
    max_bytes: usize,
}

impl ModelFile {
    /// The stored vectors among `wanted`.
    pub(crate) fn load(&self, wanted: &[u128]) -> Vectors {
        let wanted: HashSet<u128> = wanted.iter().copied().collect();
        let bytes = self.read();
        let records = self.records(&bytes).filter(|(key, _)| wanted.contains(key));
        let decode = |values: &[u8]| {
            values.as_chunks().0.iter().map(|&value| f32::from_le_bytes(value)).collect()
        };
        records.map(|(key, values)| (key, decode(values))).collect()
    }

    pub(crate) fn save(&self, vectors: &Vectors) {
        if let Err(error) = self.try_save(vectors) {
            tracing::warn!(path = %self.path.display(), %error, "cannot save the search vectors");
        }
    }

    fn try_save(&self, vectors: &Vectors) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        // The lock keeps one writer from dropping another's additions. Readers need none, and on a
        // file system without locks the checksum catches a clash.
        let lock = File::create(self.path.with_extension("lock"))?;
        if let Err(error) = lock.lock() {
            tracing::debug!(%error, "saving the search vectors without a lock");
        }

        let room = (self.max_bytes - self.header.len() - CHECKSUM_BYTES) / self.record_bytes;
        let mut bytes = self.header.clone();
        for (key, vector) in vectors.iter().take(room) {
            bytes.extend(key.to_le_bytes());
            bytes.extend(vector.iter().flat_map(|value| value.to_le_bytes()));
        }
        let old = self.read();
        let others = self.records(&old).filter(|(key, _)| !vectors.contains_key(key));
        for (key, values) in others.take(room.saturating_sub(vectors.len())) {
            bytes.extend(key.to_le_bytes());
            bytes.extend(values);
        }
        bytes.extend(xxh3_64(&bytes).to_le_bytes());

        // One fixed name, so that killed writers leave at most one stray file.
        let part = self.path.with_extension("part");
        fs::write(&part, bytes)?;
        fs::rename(part, &self.path)
    }

    /// The file's bytes. One that cannot be read is as good as none.
    fn read(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let read = File::open(&self.path)
            .and_then(|file| file.take(self.max_bytes as u64).read_to_end(&mut bytes));
        if read.is_ok() { bytes } else { Vec::new() }
    }

    /// The records in `bytes`, or none unless the header and checksum are right.
    fn records<'a>(&self, bytes: &'a [u8]) -> impl Iterator<Item = (u128, &'a [u8])> + use<'a> {
        let body = bytes
            .split_last_chunk::<CHECKSUM_BYTES>()
            .filter(|(content, checksum)| xxh3_64(content).to_le_bytes() == **checksum)
            .and_then(|(content, _)| content.strip_prefix(&*self.header));
        body.unwrap_or(&[]).chunks_exact(self.record_bytes).filter_map(|record| {
            let (key, values) = record.split_first_chunk::<KEY_BYTES>()?;
            Some((u128::from_le_bytes(*key), values))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_vectors_give_way() {
        let folder = tempfile::tempdir().unwrap();
        let mut file = VectorStore::new(folder.path()).file("model", 1);
        file.max_bytes = file.header.len() + 2 * file.record_bytes + CHECKSUM_BYTES;
        for key in [2, 1, 3] {
            file.save(&Vectors::from([(key, vec![1.0])]));
        }
        assert_eq!(file.load(&[1, 2, 3]).into_keys().collect::<Vec<_>>(), [1, 3]);
    }
}
