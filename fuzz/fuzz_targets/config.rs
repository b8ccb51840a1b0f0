//! JSON with comments, the four files, `.env` and `${…}`.
#![no_main]

use std::collections::BTreeMap;
use std::sync::LazyLock;

use gateway_config::{
    Diagnostic, Diagnostics, Environment, Launch, ServerFile, Settings, Source, VariantFile,
    load_rules,
};
use gateway_fuzz::{dispatch, quote, texts, valid};
use gateway_policy::Identity;
use gateway_policy::syntax::{MAX_DEPTH, Node, Reader, Value};
use serde_json::json;
use tempfile::TempDir;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    dispatch(data, &[reader, servers, rules, settings, variants, env_file, variables]);
});

const SECRET: &str = "s3cr3t-0f-the-environment";

fn environment() -> Environment {
    let environment = Environment::new("/project").with_var("HOME", "/home/me");
    environment.with_var("TOKEN", SECRET).with_var("NAME", "value").with_var("EMPTY", "")
}

fn source(text: &str) -> Source {
    Source::new("/project/file.json", text)
}

/// Without comments, spaces, trailing commas and needless escapes.
fn plain(node: &Node) -> String {
    let member = |member: &Node| format!("{}:{}", quote(member.key()), plain(member));
    match node.value() {
        Value::Null => "null".into(),
        Value::Bool(value) => value.to_string(),
        Value::Number(digits) => digits.clone(),
        Value::String(text) => quote(text),
        Value::List(all) => format!("[{}]", Vec::from_iter(all.iter().map(plain)).join(",")),
        Value::Object(all) => format!("{{{}}}", Vec::from_iter(all.iter().map(member)).join(",")),
    }
}

/// Each names a line that exists, and neither steers a terminal nor shows the secret.
fn check_diagnostics(text: &str, diagnostics: &[Diagnostic]) {
    for diagnostic in diagnostics {
        let shown = diagnostic.to_string();
        assert!(diagnostic.line <= text.matches(['\n', '\r']).count() + 1, "{shown}");
        assert!(!shown.contains(|c: char| c.is_control() && c != '\n'), "{shown:?}");
        assert!(!shown.contains(SECRET) || text.contains(SECRET), "{shown}");
    }
}

/// Plain JSON is read as `serde_json` reads it, and whatever is read can be written as plain JSON.
fn reader(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else { return };
    let theirs = serde_json::from_str::<serde_json::Value>(text).ok();
    match Reader::new(text).parse() {
        Ok(node) => {
            let plain = plain(&node);
            assert_eq!(valid(&plain), Some(&*plain));
            assert!(theirs.is_none() || theirs == serde_json::from_str(&plain).ok());
        }
        Err(mistakes) => {
            check_diagnostics(text, &mistakes);
            assert!(theirs.is_none() || text.matches(['[', '{']).count() > MAX_DEPTH, "{mistakes}");
        }
    }
}

/// How a file is spelt changes neither whether it loads, nor what `load` says that it means.
fn check_file(data: &[u8], load: fn(&Source) -> Result<(String, Vec<Diagnostic>), Diagnostics>) {
    let Ok(text) = str::from_utf8(data) else { return };
    let plain = Reader::new(text).parse().map(|node| plain(&node));
    // Comparisons teach the fuzzer the secret, and it must not choose files to be read.
    let is_unfit = |text: &str| text.contains("s3cr3t") || text.to_lowercase().contains("file\":");
    if is_unfit(text) || plain.as_deref().is_ok_and(is_unfit) {
        return;
    }
    let meaning = |text: &str| match load(&source(text)) {
        Ok((meaning, warnings)) => {
            check_diagnostics(text, &warnings);
            Some(meaning)
        }
        Err(mistakes) => {
            check_diagnostics(text, &mistakes);
            None
        }
    };
    assert_eq!(meaning(text), plain.ok().and_then(|plain| meaning(&plain)));
}

fn servers(data: &[u8]) {
    check_file(data, |source| {
        let file = ServerFile::parse(source, &environment())?;
        let mut meaning = String::new();
        for server in file.servers() {
            assert!(!server.shown.contains(SECRET), "{}", server.shown);
            if let Launch::Unusable(why) = &server.launch {
                assert!(!why.to_string().contains(SECRET), "{why}");
            }
            let launch = server.launch.identity().unwrap_or_default();
            // What a server is given must be known, or it could not be redacted.
            let is_known = file.secrets().iter().any(|secret| secret.expose().contains(SECRET));
            let has_cwd = matches!(server.launch, Launch::Command { cwd: Some(_), .. });
            assert!(is_known || has_cwd || !launch.contains(SECRET), "{launch}");
            meaning += &format!("{:?}", (&server.name, launch, &server.filter, &server.shown));
        }
        Ok((meaning, file.warnings().to_vec()))
    });
}

fn rules(data: &[u8]) {
    check_file(data, |source| {
        let policy = load_rules(source)?;
        let mut meaning = String::new();
        for agent in policy.agents() {
            let principal = policy.identify(Identity::default().bound(Some(agent))).unwrap();
            for (server, tool) in [("repo", "read"), ("db", "query"), ("db", "drop_table")] {
                let decision = principal.tool(server, tool);
                assert!(!decision.is_allowed() || principal.server(server).is_allowed());
                let refusal = principal.arguments(server, tool, r#"{"path":"/srv/a","n":1}"#);
                let refusal = refusal.map(|refusal| refusal.to_string());
                meaning += &format!("{:?}", (decision.is_allowed(), decision.rule(), refusal));
            }
        }
        let undefined = policy.undefined_servers(&["repo"]);
        Ok((meaning, [policy.warnings(), policy.differences(), &undefined].concat()))
    });
}

fn settings(data: &[u8]) {
    check_file(data, |source| {
        let settings = Settings::parse(source, &environment())?;
        let meaning = (settings.server("db"), settings.tool("db", "query"), &settings.quotas);
        Ok((format!("{meaning:?}"), settings.warnings().to_vec()))
    });
}

fn variants(data: &[u8]) {
    check_file(data, |source| {
        let file = VariantFile::parse(source, &environment())?;
        let meaning = Vec::from_iter(file.variants().iter().map(|it| (&it.name, &it.arguments)));
        Ok((format!("{meaning:?}"), file.warnings().to_vec()))
    });
}

fn read_env(bytes: &[u8]) -> Result<BTreeMap<String, String>, Diagnostics> {
    static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());
    let path = FOLDER.path().join(".env");
    std::fs::write(&path, bytes).unwrap();
    let environment = Environment::new("/").with_env_file(path)?;
    Ok(environment.vars().map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
}

/// Any value can be quoted, and what was read can be written and read again.
fn env_file(data: &[u8]) {
    let mut variables = read_env(data).unwrap_or_default();
    variables.insert("WHOLE".into(), String::from_utf8_lossy(data).replace('\r', ""));
    let line = |(name, value): (&String, &String)| {
        format!("export {name}=\"{}\"\r\n", value.replace('\\', "\\\\").replace('"', "\\\""))
    };
    let written: String = variables.iter().map(line).collect();
    assert_eq!(read_env(written.as_bytes()).unwrap(), variables);
}

fn expand(text: &str, value: &str) -> Option<String> {
    let file = json!({"mcpServers": {"s": {"command": "/bin/server", "args": [text]}}});
    let file = ServerFile::parse(&source(&file.to_string()), &environment().with_var("V", value));
    match &file.ok()?.servers()[0].launch {
        Launch::Command { args, .. } => args.first().cloned(),
        _ => None,
    }
}

/// A value is put in as it is and never expanded again, and text without references stays.
fn variables(data: &[u8]) {
    const MARK: &str = "\u{e000}";
    let Some([text, value]) = texts(data) else { return };
    if value.is_empty() || text.contains([MARK.chars().next().unwrap(), '\0']) {
        return;
    }
    let marked = expand(text, MARK);
    if let (Some(marked), Some(expanded)) = (&marked, expand(text, value)) {
        assert_eq!(marked.replace(MARK, value), expanded);
    }
    if !text.contains("${") && !text.starts_with('~') {
        assert!(marked.is_none_or(|marked| marked == text));
        let fallback = text.replace(['$', '}'], "");
        let fallback = fallback.trim_start_matches('~');
        let expanded = expand(&format!("<${{UNSET:-${{EMPTY:-{fallback}}}}}${{env:V}}>"), MARK);
        assert!(expanded.is_none_or(|expanded| expanded == format!("<{fallback}{MARK}>")));
    }
}
