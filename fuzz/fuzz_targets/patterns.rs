//! Rule patterns, URIs, and the selectors, paths, hosts and numbers of rules on arguments.
#![no_main]

use std::net::{IpAddr, Ipv4Addr};

use gateway_fuzz::{dispatch, exact_order, items, members, quote, texts, unquote, valid};
use gateway_policy::{Identity, Pattern, Policy, Principal};
use serde_json::{Value, json};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    dispatch(data, &[names, uris, selectors, paths, hosts, numbers]);
});

fn policy(agent: Value) -> Option<Policy> {
    Policy::parse(&json!({"version": 1, "agents": {"a": agent}}).to_string()).ok()
}

fn agent(policy: &Policy) -> Principal<'_> {
    policy.identify(Identity::default().bound(Some("a"))).unwrap()
}

/// By the textbook's table.
fn matches(pattern: &str, name: &str) -> bool {
    let name: Vec<_> = name.chars().collect();
    let mut reached: Vec<_> = (0..=name.len()).map(|length| length == 0).collect();
    for wanted in pattern.chars() {
        let step = |end: usize| match wanted {
            '*' => reached[..=end].contains(&true),
            _ => end > 0 && reached[end - 1] && (wanted == '?' || wanted == name[end - 1]),
        };
        reached = (0..=name.len()).map(step).collect();
    }
    reached[name.len()]
}

/// A pattern, and a list of them in a rule, match what they should.
fn names(data: &[u8]) {
    let Some([name, one, two, three]) = texts(&data[..data.len().min(200)]) else { return };
    let patterns = [one, two, three];
    let expected = patterns.map(|pattern| matches(pattern, name));
    assert_eq!(patterns.map(|pattern| Pattern::new(pattern).matches(name)), expected);

    let (any, tools) = (expected.contains(&true), json!({"s": patterns}));
    if let Some(policy) = policy(json!({"allow": {"servers": ["s"], "tools": tools}})) {
        assert_eq!(agent(&policy).tool("s", name).is_allowed(), any);
    }
    if let Some(policy) = policy(json!({"allow": {"servers": ["s"]}, "deny": {"tools": tools}})) {
        assert_eq!(agent(&policy).tool("s", name).is_allowed(), !any);
    }
    let by_server = Value::from_iter(patterns.map(|pattern| (pattern, json!(["t"]))));
    if let Some(policy) = policy(json!({"allow": {"servers": ["*"]}, "deny": {"tools": by_server}}))
    {
        assert_eq!(agent(&policy).tool(name, "t").is_allowed(), !any);
    }
}

/// A deny holds against other spellings of its URI, and an allow grants only what it matches.
fn uris(data: &[u8]) {
    let Some([pattern, uri]) = texts(&data[..data.len().min(200)]) else { return };
    let allowing = policy(json!({"allow": {"servers": ["s"], "resources": {"s": [pattern]}}}));
    if allowing.is_some_and(|policy| agent(&policy).resource("s", uri).is_allowed()) {
        assert!(matches(pattern, uri));
    }
    let assert_denies = |pattern: &str, spellings: &[&str]| {
        let allow = json!({"servers": ["s"], "resources": {"s": ["*"]}});
        let policy = policy(json!({"allow": allow, "deny": {"resources": {"s": [pattern]}}}));
        for (policy, uri) in policy.iter().cycle().zip(spellings) {
            assert!(!agent(policy).resource("s", uri).is_allowed(), "{pattern} lets {uri} pass");
        }
    };
    if matches(pattern, uri) {
        assert_denies(pattern, &[uri]);
    }
    if uri.contains(['*', '?', '#']) {
        return;
    }
    let encode = |c: char| match c.is_ascii_alphabetic() && !c.is_ascii_hexdigit() {
        true => format!("%{:02x}", u32::from(c)),
        false => c.to_string(),
    };
    let encoded: String = uri.chars().map(encode).collect();
    let (dotted, with_query) = (uri.replace('/', "/./"), format!("{uri}?a=b#c"));
    assert_denies(uri, &[&uri.to_ascii_uppercase(), &encoded, &dotted, &with_query]);
    // A server that parses the URI as a URL opens this.
    if let Ok(url) = url::Url::parse(uri)
        && url.username().is_empty()
        && url.password().is_none()
    {
        assert_denies(url.as_str(), &[uri]);
    }
}

/// Whether `rule` lets `arguments` pass as an allow, and as a deny.
fn passes(rule: &str, arguments: &str) -> Option<[bool; 2]> {
    let passes = |side| {
        let agent_rules = format!(r#"{{"{side}":{{"arguments":{{"s":{{"t":{rule}}}}}}}}}"#);
        let policy = Policy::parse(&format!(r#"{{"agents":{{"a":{agent_rules}}}}}"#)).ok()?;
        Some(agent(&policy).arguments("s", "t", arguments).is_none())
    };
    let passes = [passes("allow")?, passes("deny")?];
    assert_ne!(passes, [true, true], "the condition both holds and fails");
    Some(passes)
}

/// The same for one argument, and what the condition is to a server that says that it `holds`.
fn check(condition: &str, value: &str, holds: Option<bool>) -> Option<[bool; 2]> {
    let passes = passes(&format!(r#"{{"x":{condition}}}"#), &format!(r#"{{"x":{value}}}"#))?;
    if let Some(holds) = holds {
        assert!(!passes[usize::from(holds)], "{condition} misjudges {value}");
    }
    Some(passes)
}

/// Whichever of two like keys a server takes, it finds the values that were judged.
fn selectors(data: &[u8]) {
    let Some([selector, arguments]) = texts(data) else { return };
    let rule = format!(r#"{{{}:{{"equals":true}}}}"#, quote(selector));
    let Some([allowed, not_denied]) = passes(&rule, arguments) else { return };
    if selector.contains('\\') || !allowed && !not_denied {
        return;
    }
    // Go folds as Unicode's simple case folding does, which joins these two to ASCII letters.
    let fold = |key: &str| key.replace('ſ', "s").replace('\u{212a}', "k").to_ascii_lowercase();
    let mut found = vec![valid(arguments).unwrap()];
    for step in selector.split('.') {
        let key = step.trim_end_matches("[]");
        let alike = |object| {
            let mut members = members(object).unwrap();
            members.retain(|(name, _)| unquote(name).is_some_and(|name| fold(&name) == fold(key)));
            assert_eq!(members.len(), 1, "{key} in {object}");
            members[0].1
        };
        found = found.into_iter().map(alike).collect();
        for _ in 0..(step.len() - key.len()) / 2 {
            found = found.into_iter().flat_map(|list| items(list).unwrap()).collect();
        }
    }
    assert!(!found.is_empty() && found.iter().all(|value| *value == allowed.to_string()));
}

/// What is judged to lie under a folder, or not to, does so once `..` is resolved.
fn paths(data: &[u8]) {
    fn resolved(path: &str) -> Vec<&str> {
        path.split('/').fold(Vec::new(), |mut segments, segment| {
            match segment {
                "" | "." => {}
                ".." => drop(segments.pop()),
                name => segments.push(name),
            }
            segments
        })
    }
    let Some([folder, path]) = texts(data) else { return };
    let is_posix = folder.starts_with('/') && path.starts_with('/');
    let holds = is_posix.then(|| resolved(path).starts_with(&resolved(folder)));
    let condition = json!({"under": folder}).to_string();
    if let Some([allowed, _]) = check(&condition, &quote(path), holds) {
        // The same for a server that decodes the path first.
        let decoded = path.replace("%2e", ".").replace("%2f", "/");
        if is_posix && allowed && !folder.contains('%') {
            assert!(resolved(&decoded).len() >= resolved(folder).len());
        }
    }
}

/// A URL is judged by the host that RFC 3986 finds in it.
fn hosts(data: &[u8]) {
    let Some([rule, url]) = texts(data) else { return };
    check(&json!({"host": rule}).to_string(), &quote(url), None);

    let host = url.split_once("://").map(|(_, rest)| {
        let authority = rest.split(['/', '?', '#']).next().unwrap().rsplit('@').next().unwrap();
        let host = match authority.strip_prefix('[') {
            Some(address) => address.split(']').next(),
            None => authority.split(':').next(),
        };
        host.unwrap().to_ascii_lowercase()
    });
    let holds = host.filter(|host| host.is_ascii()).map(|host| match host.parse::<IpAddr>() {
        Ok(address) => matches!(address.to_canonical(), IpAddr::V4(v4) if is_listed(v4)),
        Err(_) => {
            let name = host.strip_suffix('.').unwrap_or(&host);
            name == "example.com" || name.ends_with(".example.org")
        }
    });
    let rules = r#"{"host":["example.com","*.example.org","192.0.2.0/24"]}"#;
    check(rules, &quote(url), holds).unwrap();
}

fn is_listed(address: Ipv4Addr) -> bool {
    address.octets().starts_with(&[192, 0, 2])
}

/// A range is judged exactly, and what passes it also does so as a float.
fn numbers(data: &[u8]) {
    let Some(all @ [min, max, value]) = texts(data) else { return };
    let float = |text: &str| text.parse::<f64>().ok().filter(|_| valid(text) == Some(text));
    let [Some(low), Some(high), Some(rounded)] = all.map(float) else { return };
    let orders = exact_order(min, value).zip(exact_order(value, max));
    let holds = orders.map(|(one, two)| one.is_le() && two.is_le());
    let condition = format!(r#"{{"min":{min},"max":{max}}}"#);
    let Some([allowed, not_denied]) = check(&condition, value, holds) else { return };
    assert!(allowed || holds != Some(true) || value.len() > 100);
    assert!(if (low..=high).contains(&rounded) { !not_denied } else { !allowed });
}
