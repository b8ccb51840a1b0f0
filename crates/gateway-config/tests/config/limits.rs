//! Each limit that the manual states: a file at it loads, and one over it is refused by name.

use gateway_config::{
    ConfigFile, Diagnostics, Environment, FileKind, Launch, ServerFile, Settings, Source,
    VariantFile,
};
use serde_json::json;

use crate::{environment, launch, source, write};

/// Reads a file's text, and gives its errors.
type Parse = fn(&Source) -> Option<Diagnostics>;

/// `file`, with `count` of `item` in the place of its `@`, each with its number for `#`.
fn filled(file: &str, item: &str, count: usize) -> Source {
    let items = (1..=count).map(|number| item.replace('#', &number.to_string()));
    source(file.replace('@', &Vec::from_iter(items).join(",\n")))
}

#[test]
fn counts() {
    let servers: Parse = |file| ServerFile::parse(file, &environment()).err();
    let settings: Parse = |file| Settings::parse(file, &environment()).err();
    let variants: Parse = |file| VariantFile::parse(file, &environment()).err();
    let flow = r#""f#": {"nodes": {"a": {"server": "s", "tool": "t"}}}"#;
    let quota = r#"{"per": [], "limit": #, "window_ms": 1}"#;
    #[rustfmt::skip]
    let limits = [
        (4096, servers, r#"{"mcpServers": {@}}"#, r#""s#": {"builtin": "kb"}"#),
        (10_000, variants, r#"{"variants": {"s": {"t": {@}}}}"#, r#""v#": {}"#),
        (1000, settings, r#"{"servers": {@}}"#, r#""s#": {}"#),
        (1000, settings, r#"{"tools": {"s": {@}}}"#, r#""t#*": {}"#),
        (1000, settings, r#"{"flows": {@}}"#, flow),
        (1000, settings, r#"{"canary": {"s": {@}}}"#, r#""t#": {}"#),
        (16, settings, r#"{"canary": {"s": {"t": {"versions": {@}}}}}"#, r#""v#": {"tool": "u"}"#),
        (1000, settings, r#"{"auth": {"tokens": [@]}}"#, r#"{"token": "0123456789abcdef#", "agent": "a"}"#),
        (64, settings, r#"{"quotas": [@]}"#, quota),
        (64, settings, r#"{"credentials": {"s": {@}}}"#, r#""K#": {"env": "K"}"#),
        (256, settings, r#"{"credentials": {"s": {"K": {"command": [@]}}}}"#, r#""w""#),
        (100, settings, r#"{"servers": {"s": {"roots": [@]}}}"#, r#""file:///a""#),
        (64, settings, r#"{"tools": {"s": {"t": {"scopes": [@]}}}}"#, r#""s#""#),
        (100, settings, r#"{"tools": {"s": {"t": {"verbose_fields": [@]}}}}"#, r#""f#""#),
        (100, settings, r#"{"http": {"allowed_hosts": [@]}}"#, r#""h#""#),
        (100, settings, r#"{"http": {"allowed_origins": [@]}}"#, r#""https://h#""#),
        (10_000, settings, r#"{"search": {"synonyms": [@]}}"#, r#"["a#", "b#"]"#),
    ];
    for (most, parse, file, item) in limits {
        assert_eq!(parse(&filled(file, item, most)).map(|it| it.to_string()), None, "{file}");
        let errors = parse(&filled(file, item, most + 1)).expect(file);
        assert!(errors.len() == 1 && errors[0].message.contains(&most.to_string()), "{errors}");
    }
}

#[test]
fn sizes() {
    let folder = tempfile::tempdir().unwrap();
    let environment = Environment::new(folder.path());
    let sized = |bytes: u64| {
        let path = write(folder.path(), "file", "#");
        std::fs::File::options().write(true).open(&path).unwrap().set_len(bytes).unwrap();
        path
    };
    let file = |bytes| ConfigFile::at(FileKind::Settings, &sized(bytes), &environment).read();
    assert_eq!(file(8 << 20).unwrap().unwrap().text().len(), 8 << 20);
    assert!(file(1 << 30).unwrap_err().to_string().contains("larger than 8 MiB"));

    let env_file = |bytes| environment.clone().with_env_file(sized(bytes));
    assert!(env_file(256 << 10).is_ok());
    assert!(env_file(1 << 20).unwrap_err().to_string().contains("256 KiB"));

    let endless = Source::from_stream("-".as_ref(), std::io::repeat(b' '), 1 << 20);
    assert_eq!(endless.unwrap_err().to_string(), "it is larger than 1 MiB");
}

#[test]
fn depths() {
    let nested = |levels: usize| {
        let lists = "[".repeat(levels - 1) + &"]".repeat(levels - 1);
        let text = format!(r#"{{"mcpServers": {{}}, "other": {lists}}}"#);
        ServerFile::parse(&source(text), &environment())
    };
    assert!(nested(64).is_ok());
    assert!(nested(100_000).unwrap_err().to_string().contains("64"));

    let defaults = |levels| {
        launch(&json!({"command": format!("{}x{}", "${U:-".repeat(levels), "}".repeat(levels))}))
    };
    assert!(matches!(defaults(8), Launch::Command { program, .. } if program == "x"));
    assert!(matches!(defaults(9), Launch::Unusable(why) if why.cause().contains("8 deep")));
}

#[test]
fn a_file_full_of_mistakes_gets_a_hundred_of_them_and_a_remark() {
    let parse =
        |item| ServerFile::parse(&filled(r#"{"servers": {@}}"#, item, 1000), &environment());
    assert_eq!(parse(r#""s#": {}"#).unwrap_err().len(), 101);
    assert_eq!(parse(r#""s#": {"command": "${U}"}"#).unwrap().warnings().len(), 101);
}
