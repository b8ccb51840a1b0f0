//! Downloading and loading a model: a tiny one from a local hub, and the default one for real.

#![cfg(feature = "semantic")]
#![expect(clippy::unwrap_used, reason = "test helpers")]

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::{Arc, mpsc};

use candle_core::{DType, Device};
use candle_nn::{VarBuilder, VarMap};
use candle_transformers::models::bert::BertModel;
use gateway_retrieval::model::{DEFAULT_MODEL, Hub, ModelError, SentenceModel};
use gateway_retrieval::{Document, Embedder, Index, Options, Retriever};
use serde_json::json;

/// Writes a model of four words and eight dimensions, with random weights.
fn tiny_model() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let config = json!({
        "model_type": "bert", "vocab_size": 4, "hidden_size": 8, "num_hidden_layers": 1,
        "num_attention_heads": 2, "intermediate_size": 8, "hidden_act": "gelu",
        "hidden_dropout_prob": 0.0, "max_position_embeddings": 128, "type_vocab_size": 2,
        "initializer_range": 0.02, "layer_norm_eps": 1e-12, "pad_token_id": 0,
    });
    let tokenizer = json!({
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "unk_token": "?", "vocab": {"?": 0, "a": 1, "b": 2, "c": 3}},
    });
    fs::write(folder.path().join("config.json"), config.to_string()).unwrap();
    fs::write(folder.path().join("tokenizer.json"), tokenizer.to_string()).unwrap();
    let weights = VarMap::new();
    let builder = VarBuilder::from_varmap(&weights, DType::F32, &Device::Cpu);
    BertModel::load(builder, &serde_json::from_value(config).unwrap()).unwrap();
    weights.save(folder.path().join("model.safetensors")).unwrap();
    folder
}

/// Serves `model` as `acme/tiny`, and reports each request's head. The first transfer of the file
/// named `breaks` stops halfway.
fn serve(model: &Path, mut breaks: Option<&'static str>) -> (String, mpsc::Receiver<String>) {
    let files = ["config.json", "tokenizer.json", "model.safetensors"].map(|file| {
        (format!("/acme/tiny/resolve/main/{file}"), fs::read(model.join(file)).unwrap())
    });
    let files = HashMap::from(files);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let (requests, received) = mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
            let path = head.split(' ').nth(1).unwrap().to_owned();
            requests.send(head).ok();
            let (status, body) = files.get(&path).map_or((404, &[][..]), |body| (200, body));
            let length = body.len();
            let broken = breaks.take_if(|file| path.ends_with(*file)).is_some();
            write!(stream, "HTTP/1.1 {status} \r\nconnection: close\r\n").unwrap();
            write!(stream, "content-length: {length}\r\n\r\n").unwrap();
            stream.write_all(body.split_at(if broken { length / 2 } else { length }).0).unwrap();
        }
    });
    (url, received)
}

#[test]
fn a_model_is_downloaded_once_with_progress() {
    let (model, cache) = (tiny_model(), tempfile::tempdir().unwrap());
    let (url, requests) = serve(model.path(), None);
    let hub = Hub::new(cache.path()).with_endpoint(&url).with_token("sesame");

    let mut last = None;
    let loaded = SentenceModel::from_hub("acme/tiny", &hub, |now| last = Some(now)).unwrap();
    let size = fs::metadata(model.path().join("model.safetensors")).unwrap().len();
    let last = last.unwrap();
    assert_eq!((last.file, last.bytes, last.total), ("model.safetensors", size, Some(size)));
    assert_eq!(requests.try_iter().filter(|head| head.contains("Bearer sesame")).count(), 4);
    assert!(!format!("{hub:?}").contains("sesame"));

    let again = SentenceModel::from_hub("acme/tiny", &hub, |_| {}).unwrap();
    assert_eq!((again.id(), requests.try_iter().count()), (loaded.id(), 0));
}

#[test]
fn an_offline_hub_uses_only_what_is_on_disk() {
    let (model, cache) = (tiny_model(), tempfile::tempdir().unwrap());
    let (url, requests) = serve(model.path(), None);
    let online = Hub::new(cache.path()).with_endpoint(&url);
    let load = || SentenceModel::from_hub("acme/tiny", &online.clone().offline(), |_| {});

    assert!(load().unwrap_err().to_string().starts_with("acme/tiny is not on disk"));
    assert_eq!((requests.try_iter().count(), fs::read_dir(&cache).unwrap().count()), (0, 0));

    let weights = online.fetch("acme/tiny", |_| {}).unwrap().join("model.safetensors");
    requests.try_iter().for_each(drop);
    assert_eq!(load().unwrap().dimensions(), 8);
    fs::remove_file(&weights).unwrap();
    assert!(matches!(load(), Err(ModelError::Offline { path, .. }) if path == weights));
    assert_eq!(requests.try_iter().count(), 0);
}

#[test]
fn a_broken_transfer_is_an_error_and_the_next_try_finishes() {
    let (model, cache) = (tiny_model(), tempfile::tempdir().unwrap());
    let hub = Hub::new(cache.path()).with_endpoint(&serve(model.path(), Some("safetensors")).0);
    let error = SentenceModel::from_hub("acme/tiny", &hub, |_| {}).unwrap_err();
    assert!(matches!(error, ModelError::Download { .. }), "{error}");
    assert_eq!(SentenceModel::from_hub("acme/tiny", &hub, |_| {}).unwrap().dimensions(), 8);
}

#[test]
fn bad_names_and_unsupported_models_cost_no_large_download() {
    let (model, cache) = (tiny_model(), tempfile::tempdir().unwrap());
    fs::write(model.path().join("config.json"), r#"{"model_type": "mpnet"}"#).unwrap();
    let (url, requests) = serve(model.path(), None);
    let fetch = |name| Hub::new(cache.path()).with_endpoint(&url).fetch(name, |_| {}).unwrap_err();
    for name in ["", "tiny", "../tiny", "acme/..", "acme/tiny/more", "acme/tiny?x"] {
        assert!(matches!(fetch(name), ModelError::Name { .. }), "{name}");
    }
    assert!(matches!(fetch("acme/other"), ModelError::Refused { status: 404, .. }));
    assert!(fetch("acme/tiny").to_string().ends_with("`mpnet`; only `bert` is supported"));
    assert_eq!(requests.try_iter().count(), 2);
}

#[test]
fn a_damaged_or_missing_file_is_named() {
    for file in ["config.json", "tokenizer.json", "model.safetensors"] {
        let model = tiny_model();
        let (path, load) = (model.path().join(file), || SentenceModel::from_folder(model.path()));
        fs::write(&path, "{").unwrap();
        assert!(matches!(load(), Err(ModelError::Invalid { path: named, .. }) if named == path));
        fs::remove_file(&path).unwrap();
        assert!(matches!(load(), Err(ModelError::Io { path: named, .. }) if named == path));
    }
}

#[test]
fn other_weights_have_another_id() {
    let [a, b] = [tiny_model(), tiny_model()].map(|at| SentenceModel::from_folder(&at).unwrap());
    assert_ne!(a.id(), b.id());
}

#[test]
fn padding_does_not_change_a_vector_and_long_text_is_cut() {
    let model = SentenceModel::from_folder(tiny_model()).unwrap();
    let alone = model.embed(&["a b"]).unwrap();
    let together = model.embed(&["a b", &"c ".repeat(100_000), ""]).unwrap();
    assert_eq!(together.len(), 3);
    assert!(alone[0].iter().zip(&together[0]).all(|(a, b)| (a - b).abs() < 1e-4));
}

fn default_model() -> SentenceModel {
    let hub = Hub::new(Path::new(env!("CARGO_TARGET_TMPDIR")).join("models"));
    SentenceModel::from_hub(DEFAULT_MODEL, &hub, |_| {}).unwrap()
}

/// The sentences and cosines are those in the quick start of sentence-transformers.
#[test]
#[ignore = "needs huggingface.co, for a download of 91 MB"]
fn the_default_model_agrees_with_sentence_transformers() {
    let texts =
        ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."];
    let vectors = default_model().embed(&texts).unwrap();
    let dot =
        |a: usize, b: usize| vectors[a].iter().zip(&vectors[b]).map(|(a, b)| a * b).sum::<f32>();
    for (a, b, expected) in [(0, 1, 0.6660), (0, 2, 0.1046), (1, 2, 0.1411)] {
        let cosine = dot(a, b) / (dot(a, a) * dot(b, b)).sqrt();
        assert!((cosine - expected).abs() < 1e-3, "{a} and {b}: {cosine}");
    }
}

#[test]
#[ignore = "needs huggingface.co, for a download of 91 MB"]
fn the_default_model_finds_meaning_and_not_nonsense() {
    let model = default_model();
    assert_eq!((model.dimensions(), model.reads_chinese()), (384, false));
    assert_eq!(model.noise_floor("it is too cold in here"), model.noise_floor("chilly weather"));

    let tools = [
        Document::new("home", "set_thermostat", "Set the heating."),
        Document::new("pets", "book_vet", "Book a veterinary appointment."),
        Document::new("xq", "zx_qvk", "Decode a QVK blob."),
    ];
    let lexical = Index::build(&tools, &Options::default()).unwrap();
    let semantic = lexical.with_embedder(Arc::new(model), None).unwrap();
    let first = |index: &Index, query| {
        index.search(query, 8, &|_| true).unwrap().first().map(|hit| hit.document)
    };
    for (query, expected) in [("make the flat warmer", 0), ("my puppy is sick", 1)] {
        assert_eq!((first(&lexical, query), first(&semantic, query)), (None, Some(expected)));
    }
    for nonsense in ["zxqv wplk", "asdfghjkl", "鑫犇淼", "?!"] {
        assert_eq!(first(&semantic, nonsense), None, "{nonsense}");
    }
}
