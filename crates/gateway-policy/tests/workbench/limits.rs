//! At a limit the answer is whole, and beyond it says what is left out.

use gateway_policy::Policy;
use gateway_policy::workbench::{
    Flaw, Inventory, MatrixError, Request, Suite, Usage, diff, lint, matrix, suggest,
};
use serde_json::{Value, json};

use crate::with_agent;

fn with_tools(tools: Value) -> Policy {
    with_agent(&json!({"allow": {"servers": ["db"], "tools": {"db": tools}}}))
}

fn names(count: usize) -> Vec<String> {
    (0..count).map(|number| number.to_string()).collect()
}

#[test]
fn a_diff_lists_ten_thousand_changes() {
    for (count, open) in [(10_000, 0), (15_000, 1)] {
        let found = diff(&with_tools(json!([])), &with_tools(json!(names(count))));
        assert_eq!((found.changes.len(), found.undecided.len()), (10_000, open));
    }
}

#[test]
fn lint_lists_five_hundred_warnings() {
    for (repeats, open) in [(500, 0), (5000, 1)] {
        let found = lint(&with_tools(json!(vec!["t"; repeats + 1])), &Inventory::default());
        let count = |flaw| found.iter().filter(|one| one.flaw == flaw).count();
        assert_eq!((count(Flaw::Shadowed), count(Flaw::Undecided)), (500, open));
    }
}

#[test]
fn a_matrix_has_a_quarter_of_a_million_cells() {
    let (policy, mut inventory) = (with_agent(&json!({})), Inventory::default());
    names(500).iter().for_each(|tool| inventory.add_tool("db", tool, None));
    let rows =
        |agents| matrix(&policy, &vec!["a"; agents], None, &inventory).map(|it| it.rows.len());
    assert_eq!(rows(500), Ok(500));
    assert_eq!([rows(501), rows(50_000)], [const { Err(MatrixError::TooLarge) }; 2]);
}

#[test]
fn a_file_has_ten_thousand_tests() {
    let test = r#"{"server":"s","expect":"unidentified"},"#;
    let suite = |count| Suite::parse(&format!(r#"{{"tests":[{}]}}"#, test.repeat(count)));
    assert_eq!(suite(10_000).unwrap().run(&Policy::default()).len(), 10_000);
    assert!(suite(50_000).unwrap_err().to_string().contains("from 1 to 10000 tests"));
}

#[test]
fn a_suggestion_keeps_fifty_thousand_uses_and_loads() {
    let policy = with_tools(json!(["*"]));
    let mut usage = Usage::new(&policy);
    names(60_000).iter().for_each(|tool| usage.record("a", &Request::tool("db", tool)));
    let suggestion = suggest(&usage);
    assert_eq!((suggestion.agents[0].tools, suggestion.left_out), (50_000, 10_000));
    assert!(Policy::parse(&suggestion.rules).is_ok());
}
