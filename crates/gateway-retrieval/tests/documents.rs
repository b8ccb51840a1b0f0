//! Parameters from a JSON Schema, and the cuts made to oversized documents.

use gateway_retrieval::limits::{MAX_DESCRIPTION_BYTES, MAX_PARAMETERS, MAX_SCHEMA_DEPTH};
use gateway_retrieval::{Cut, Document, Index, Options, Parameter, Retriever};
use serde_json::{Map, Value, json};

fn with_schema(schema: &Value) -> Document {
    Document::new("server", "tool", "").with_schema(schema)
}

#[test]
fn nested_alternative_and_referenced_parameters_are_read() {
    let document = with_schema(&json!({
        "properties": {
            "state": {"anyOf": [{"$ref": "#/$defs/State"}, {"const": "any"}, {"type": "null"}]},
            "edits": {"description": "Changes", "items": {"properties": {"line": true}}},
        },
        "$defs": {"State": {"description": "Which ones", "enum": ["open", "closed", 3]}},
    }));
    let expected = [
        Parameter::new("edits", "Changes"),
        Parameter::new("state", "Which ones").with_values(["any", "open", "closed"]),
        Parameter::new("line", ""),
    ];
    assert_eq!(document.parameters(), expected);
    assert_eq!(document.cuts(), []);
}

#[test]
fn a_recursive_schema_ends() {
    let document = with_schema(&json!({"properties": {"child": {"$ref": "#"}}}));
    assert_eq!(document.parameters().len(), 2);
}

#[test]
fn what_is_not_a_schema_is_ignored() {
    for schema in [json!(null), json!([1]), json!({"properties": 1, "$ref": "#/x", "anyOf": "y"})] {
        assert_eq!(with_schema(&schema), Document::new("server", "tool", ""));
    }
}

#[test]
fn deep_and_wide_schemas_are_cut() {
    let deep = (0..50).fold(json!({}), |inner, _| json!({"properties": {"inner": inner}}));
    let wide: Map<_, _> = (0..5000).map(|n| (format!("p{n}"), json!({}))).collect();
    for (schema, kept) in [(deep, MAX_SCHEMA_DEPTH), (json!({"properties": wide}), MAX_PARAMETERS)]
    {
        let document = with_schema(&schema);
        assert_eq!((document.parameters().len(), document.cuts()), (kept, &[Cut::Parameters][..]));
    }
}

#[test]
fn each_part_is_whole_at_its_limit_and_cut_beyond() {
    let text = |bytes| "x".repeat(bytes);
    let taking = |all: Vec<Parameter>| {
        all.into_iter().fold(Document::new("", "", ""), Document::with_parameter)
    };
    type OfSize<'a> = &'a dyn Fn(usize) -> Document;
    let cases: [(usize, OfSize<'_>, Cut); 6] = [
        (256, &|n| Document::new("", &text(n), ""), Cut::Name),
        (16 << 10, &|n| Document::new("", "", &text(n)), Cut::Description),
        (128, &|n| taking(vec![Parameter::new("p", ""); n]), Cut::Parameters),
        (1024, &|n| taking(vec![Parameter::new("p", &text(n))]), Cut::Parameters),
        (16, &|n| taking(vec![Parameter::new("", &text(1024)); n]), Cut::Parameters),
        (64, &|n| taking(vec![Parameter::new("p", "").with_values(vec!["v"; n])]), Cut::Parameters),
    ];
    for (limit, document, cut) in cases {
        assert_eq!(document(limit).cuts(), [], "{limit}");
        assert_eq!(document(limit + 1).cuts(), [cut], "{limit}");
        assert_eq!(document(limit * 100), document(limit + 1), "{limit}");
    }
}

#[test]
fn a_megabyte_of_description_is_cut_between_characters() {
    let document =
        Document::new("server", "tool", &format!("aardvark {}zebra", "汉".repeat(350_000)));
    assert_eq!(document.cuts(), [Cut::Description]);
    assert!(MAX_DESCRIPTION_BYTES - document.description().len() < 3);

    let index = Index::build([document], &Options::default()).unwrap();
    assert_eq!(index.search("aardvark", 8, &|_| true).unwrap().len(), 1);
    assert_eq!(index.search("zebra", 8, &|_| true).unwrap(), []);
}
