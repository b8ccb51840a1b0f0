//! An index with a model, and its vectors on disk, with a model of three topics.

#![expect(clippy::unwrap_used, reason = "test helpers")]

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use gateway_retrieval::{
    Document, EmbedError, Embedder, Index, Options, Retriever, Signal, VectorStore,
};

const FILE: &str = "2a241d94276e7dc02ae358f292c718d7.v1.vectors";
const VERSION_1: &[u8] = include_bytes!("fixtures/2a241d94276e7dc02ae358f292c718d7.v1.vectors");

struct Topics {
    id: &'static str,
    embedded: AtomicUsize,
}

impl Topics {
    fn new(id: &'static str) -> Arc<Self> {
        Arc::new(Self { id, embedded: AtomicUsize::new(0) })
    }
}

impl Embedder for Topics {
    fn id(&self) -> &str {
        self.id
    }

    fn dimensions(&self) -> usize {
        3
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        self.embedded.fetch_add(texts.len(), Ordering::Relaxed);
        let vector = |text: &&str| match text {
            _ if text.contains("breakdown") => Err(EmbedError::failed("out of memory")),
            _ if text.contains("short") => Ok(vec![1.0]),
            _ if text.contains("infinite") => Ok(vec![f32::INFINITY; 3]),
            _ if text.contains("cat") || text.contains("kitten") => Ok(vec![2.0, 0.0, 0.0]),
            _ if text.contains("moon") || text.contains("weather") => Ok(vec![0.0, 2.0, 0.0]),
            _ => Ok(vec![0.1, 0.1, 2.0]),
        };
        texts.iter().map(vector).collect()
    }

    fn reads_chinese(&self) -> bool {
        false
    }
}

fn lexical(tools: &[(&str, &str, &str)]) -> Index {
    let documents = tools.iter().map(|(server, name, text)| Document::new(server, name, text));
    Index::build(documents, &Options::default()).unwrap()
}

fn two_tools() -> Index {
    lexical(&[("zoo", "feed", "Feed the cat."), ("sky", "watch", "Watch the moon.")])
}

fn found(index: &Index, query: &str) -> Vec<usize> {
    index.search(query, 8, &|_| true).unwrap().iter().map(|hit| hit.document).collect()
}

/// How many texts had to be embedded.
fn embedded(index: &Index, id: &'static str, store: &VectorStore) -> usize {
    let model = Topics::new(id);
    index.with_embedder(model.clone(), Some(store)).unwrap();
    model.embedded.load(Ordering::Relaxed)
}

#[test]
fn a_model_finds_what_shares_no_word_and_leaves_the_lexical_index_alone() {
    let lexical = two_tools();
    let semantic = lexical.with_embedder(Topics::new("topics-1"), None).unwrap();
    assert_eq!((found(&lexical, "kitten"), lexical.model()), (vec![], None));
    assert_eq!((found(&semantic, "kitten"), semantic.model()), (vec![0], Some("topics-1")));
    assert_eq!(
        semantic.explain("kitten", 1, &|_| true).unwrap()[0].signals[0].signal,
        Signal::Model
    );
    assert_eq!(semantic.search("kitten", 8, &|document| document != 0).unwrap(), []);
}

#[test]
fn nonsense_still_finds_nothing() {
    let index = two_tools().with_embedder(Topics::new("topics-1"), None).unwrap();
    assert_eq!(found(&index, "zxqv wplk"), [0; 0]);
}

#[test]
fn an_english_model_gets_the_english_of_a_chinese_query() {
    let index = two_tools().with_embedder(Topics::new("topics-1"), None).unwrap();
    assert_eq!(found(&index, "天气"), [1]);
}

#[test]
fn a_model_that_fails_on_a_query_leaves_the_lexical_answer() {
    let index = two_tools().with_embedder(Topics::new("topics-1"), None).unwrap();
    assert_eq!(found(&index, "moon breakdown"), [1]);
}

#[test]
fn a_model_that_fails_on_a_document_is_an_error() {
    let error =
        |text| lexical(&[("", "x", text)]).with_embedder(Topics::new("t"), None).unwrap_err();
    assert!(matches!(error("breakdown"), EmbedError::Failed(_)));
    assert!(matches!(error("short"), EmbedError::Malformed));
    assert!(matches!(error("infinite"), EmbedError::Malformed));
}

#[test]
fn version_1_is_read_and_written() {
    let folder = tempfile::tempdir().unwrap();
    let store = VectorStore::new(folder.path());
    assert_eq!(embedded(&two_tools(), "topics-1", &store), 2);
    assert_eq!(fs::read(folder.path().join(FILE)).unwrap(), VERSION_1);
    assert_eq!(embedded(&two_tools(), "topics-1", &store), 0);

    let index = two_tools().with_embedder(Topics::new("topics-1"), Some(&store)).unwrap();
    assert_eq!(found(&index, "kitten"), [0]);
}

#[test]
fn vectors_are_keyed_by_model_and_text() {
    let folder = tempfile::tempdir().unwrap();
    let store = VectorStore::new(folder.path().join("made/on/demand"));
    let edited = lexical(&[("zoo", "feed", "Feed the cat."), ("sky", "watch", "Watch the sun.")]);
    assert_eq!(embedded(&two_tools(), "topics-1", &store), 2);
    assert_eq!(embedded(&two_tools(), "topics-2", &store), 2);
    assert_eq!(embedded(&edited, "topics-1", &store), 1);
    assert_eq!(embedded(&two_tools(), "topics-1", &store), 0);
}

#[test]
fn a_damaged_file_is_rebuilt() {
    let folder = tempfile::tempdir().unwrap();
    let mut flipped = VERSION_1.to_vec();
    flipped[50] ^= 1;
    for damaged in [&flipped, &VERSION_1[..60], &[]] {
        fs::write(folder.path().join(FILE), damaged).unwrap();
        assert_eq!(embedded(&two_tools(), "topics-1", &VectorStore::new(folder.path())), 2);
        assert_eq!(fs::read(folder.path().join(FILE)).unwrap(), VERSION_1);
    }
}

#[test]
fn a_store_that_cannot_be_written_does_not_stop_the_model() {
    let not_a_folder = tempfile::NamedTempFile::new().unwrap();
    assert_eq!(embedded(&two_tools(), "topics-1", &VectorStore::new(not_a_folder.path())), 2);
}

#[test]
fn writers_at_the_same_time_lose_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let store = VectorStore::new(folder.path());
    let indexes = ["a", "b", "c", "d", "e", "f"].map(|name| lexical(&[("s", name, "")]));
    std::thread::scope(|scope| {
        for index in &indexes {
            scope.spawn(|| embedded(index, "topics-1", &store));
        }
    });
    assert!(indexes.iter().all(|index| embedded(index, "topics-1", &store) == 0));
}
