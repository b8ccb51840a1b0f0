//! Loading a set, and the arithmetic of its metrics.

#![expect(clippy::unwrap_used, reason = "test helpers")]

use std::fs;

use gateway_retrieval::eval::{LoadError, Set};
use gateway_retrieval::{Hit, QueryError, Retriever};
use serde_json::json;

fn load(tools: &str, queries: &str) -> Result<Set, LoadError> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("tools.jsonl"), tools).unwrap();
    fs::write(folder.path().join("queries.jsonl"), queries).unwrap();
    Set::load(folder.path())
}

fn tools(count: usize) -> String {
    (0..count).map(|n| format!("{}\r\n", json!({"server": "s", "name": n.to_string()}))).collect()
}

fn query(text: &str, relevant: &[usize]) -> String {
    let labels = relevant.iter().map(|n| json!({"server": "s", "name": n.to_string()}));
    format!("{}\n", json!({"query": text, "relevant": labels.collect::<Vec<_>>()}))
}

struct InFileOrder;

impl Retriever for InFileOrder {
    fn search(&self, _: &str, _: usize, _: &dyn Fn(usize) -> bool) -> Result<Vec<Hit>, QueryError> {
        Ok((0..12).map(|document| Hit::new(document, 1.0)).collect())
    }
}

#[test]
fn metrics_are_averaged_overall_and_by_language() {
    let queries =
        [query("a", &[0, 0, 5]), query("b", &[3]), query("甲 c", &[9]), query("乙", &[10])]
            .concat();
    let set = load(&format!("\u{FEFF}{}\r\n", tools(12)), &queries).unwrap();
    let metrics = |queries, acc, recall, hit, mrr| json!({"queries": queries, "acc_at_1": acc, "recall_at_3": recall, "hit_at_8": hit, "mrr_at_10": mrr});
    let expected = json!({
        "overall": metrics(4, 0.25, 0.125, 0.5, 0.3375),
        "english": metrics(2, 0.5, 0.25, 1.0, 0.625),
        "chinese": metrics(2, 0.0, 0.0, 0.0, 0.05),
    });
    assert_eq!(json!(set.evaluate(&InFileOrder).unwrap()), expected);
}

#[test]
fn errors_name_the_file_and_line() {
    let good = query("a", &[0]);
    for (tools, queries, expected) in [
        (tools(1).repeat(2), good.clone(), "tools.jsonl:2: the tool `s.0` is defined twice"),
        ("\n{}".into(), good.clone(), "tools.jsonl:2: missing field `server` at column 2"),
        (
            tools(1),
            good + &query("b", &[7]),
            "queries.jsonl:2: the tool `s.7` is not in tools.jsonl",
        ),
        ("[\n]".into(), query("a", &[0]), "; each line must be one whole JSON object"),
        (tools(1), query("a", &[0]).replace('0', "0\\n"), "the tool `s.0\\n` is not in"),
        (tools(1), query("a", &[]), "queries.jsonl:1: `relevant` names no tool"),
        (tools(1), query(" ", &[0]), "queries.jsonl:1: the query is empty"),
        (tools(1), "\n".into(), "queries.jsonl: the file has no entries"),
    ] {
        let error = load(&tools, &queries).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn utf_16_is_read_and_another_encoding_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let save = |name, bytes: &[u8]| std::fs::write(folder.path().join(name), bytes).unwrap();
    let wide = format!("\u{FEFF}{}", tools(1));
    save("tools.jsonl", &Vec::from_iter(wide.encode_utf16().flat_map(u16::to_le_bytes)));
    save("queries.jsonl", b"\n\"caf\xe9\"");
    let error = Set::load(folder.path()).unwrap_err().to_string();
    assert!(error.contains("queries.jsonl:2: the line is not UTF-8"), "{error}");
}

#[test]
fn a_missing_file_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let error = Set::load(folder.path()).unwrap_err();
    assert_eq!((error.path, error.line), (folder.path().join("tools.jsonl"), None));
}
