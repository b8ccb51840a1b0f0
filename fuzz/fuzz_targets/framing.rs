//! Lines, the JSON-RPC envelope, raw objects, and the search for secrets.
#![no_main]

use std::pin::Pin;
use std::sync::LazyLock;
use std::task::{Context, Poll};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bytes::Bytes;
use gateway_fuzz::{
    block_on, chunks, dispatch, items, members, parts, quote, texts, unquote, valid, values_of,
};
use gateway_proxy::Secrets;
use gateway_proxy::wire::{
    Fault, Json, Malformed, Message, MessageReader, Object, ObjectBuilder, Raw, Reply,
};
use tokio::io::{AsyncRead, ReadBuf};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    dispatch(data, &[lines, envelope, objects, secrets, known_secrets]);
});

/// Gives one chunk to each read.
struct Chunked<'s>(std::vec::IntoIter<&'s [u8]>);

impl AsyncRead for Chunked<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<std::io::Result<()>> {
        buffer.put_slice(self.0.next().unwrap_or_default());
        Poll::Ready(Ok(()))
    }
}

fn read(source: impl AsyncRead + Unpin, limit: usize) -> Vec<Result<Message, Malformed>> {
    let (mut reader, mut messages) = (MessageReader::new(source, limit), Vec::new());
    block_on(async {
        while let Some(message) = reader.next().await.unwrap() {
            messages.push(message);
        }
    });
    messages
}

fn parse(bytes: &[u8]) -> Result<Message, Malformed> {
    Message::parse(Bytes::copy_from_slice(bytes))
}

/// However a stream is cut, each line gives what it would give alone.
fn lines(data: &[u8]) {
    let [cuts, stream] = parts(data);
    let limit = cuts.first().map_or(usize::MAX, |limit| usize::from(*limit));
    let whole = read(stream, limit);
    assert_eq!(whole, read(Chunked(chunks(stream, cuts).into_iter()), limit));

    let mut whole = whole.into_iter();
    for line in stream.split(|byte| *byte == b'\n') {
        if line.strip_suffix(b"\r").unwrap_or(line).len() > limit {
            assert_eq!(whole.next().unwrap().unwrap_err().fault, Fault::TooLarge { limit });
        } else if let line @ [_, ..] = line.trim_ascii_end() {
            let line = line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(line);
            assert_eq!(whole.next(), Some(parse(line)));
        }
    }
    assert_eq!(whole.next(), None);
}

/// A message is JSON exactly if `serde_json` says so, has the parts that it finds, and survives
/// being written and read again.
fn envelope(data: &[u8]) {
    let message = parse(data);
    let Some(json) = str::from_utf8(data).ok().and_then(valid) else {
        assert!(Json::parse(data.to_vec()).is_err());
        return assert!(matches!(message.unwrap_err().fault, Fault::Syntax(_)));
    };
    let json = &*json.replace(['\n', '\r'], " ");
    assert_eq!(Json::parse(data.to_vec()).unwrap().as_str(), json);
    match (items(json), &message) {
        (Some(items), Ok(Message::Batch(batch))) => {
            assert_eq!(items.len(), batch.len());
            items.into_iter().zip(batch).for_each(|(item, message)| one(item, message));
        }
        (Some(items), other) => assert!(other.is_err() && !(1..=1024).contains(&items.len())),
        (None, message) => one(json, message),
    }
}

fn one(json: &str, message: &Result<Message, Malformed>) {
    let all = ["id", "method", "params", "result", "error"].map(|key| values_of(json, key));
    let [id, method, params, result, error] = all.each_ref().map(|it| it.first().copied());
    let [method, params, error] = [method, params, error].map(|it| it.filter(|it| *it != "null"));
    let is_id = |id: &str| id.starts_with(|c: char| "\"-0123456789".contains(c));
    let is_sound = all.iter().all(|values| values.len() < 2)
        && match method {
            Some(method) => unquote(method).is_some() && id.is_none_or(is_id),
            None => result.or(error).is_some(),
        };
    let message = match message {
        Ok(message) => message,
        Err(refusal) => return assert!(!is_sound && matches!(refusal.fault, Fault::Shape(_))),
    };
    assert!(is_sound);
    let (our_id, our_method, payload) = match message {
        Message::Request { id, method, params } => (Some(id), Some(method), params.as_ref()),
        Message::Notification { method, params } => (None, Some(method), params.as_ref()),
        Message::Response { id, reply: reply @ (Reply::Result(json) | Reply::Error(json)) } => {
            assert_eq!(matches!(reply, Reply::Error(_)), error.is_some());
            (id.as_ref(), None, Some(json))
        }
        Message::Batch(_) => panic!("a batch where none is"),
    };
    let id = id.filter(|id| is_id(id));
    assert_eq!(our_id.map(|id| id.to_json().to_string()).as_deref(), id);
    assert_eq!(our_method.map(|method| method.to_string()), method.and_then(unquote));
    assert_eq!(payload.map(Json::as_str), if method.is_some() { params } else { error.or(result) });
    assert_eq!(parse(message.to_json().as_str().as_bytes()).as_ref(), Ok(message));

    // Of a message that is too long to keep, the id is still found.
    if id.is_some_and(|id| id.len() <= 256 && members(json).unwrap().contains(&("\"id\"", id))) {
        assert_eq!(read(json.as_bytes(), 1)[0].as_ref().unwrap_err().id.as_ref(), our_id);
    }
}

/// Looking into a value agrees with `serde_json`, and editing an object changes nothing else.
fn objects(data: &[u8]) {
    let Some([key, text]) = texts(data) else { return };
    let Ok(json) = Json::parse(text.to_owned()) else { return };
    let (raw, text) = (json.raw(), json.as_str());
    same_parts(raw, 0);
    // A key that is not valid Unicode answers to its spelling, quotes included.
    assert!(raw.get(key).map(Raw::as_str) == values_of(text, key).pop() || key.starts_with('"'));
    let ours = raw.items(key.len()).map(|items| items.into_iter().map(Raw::as_str).collect());
    assert_eq!(ours, items(text).filter(|items| items.len() <= key.len()));

    let (mut by_member, mut at_once) = (ObjectBuilder::default(), ObjectBuilder::default());
    for member in raw.object().unwrap_or_default().members() {
        assert_eq!(json.share(member.value()).as_str(), member.value().as_str());
        by_member.member(member);
    }
    at_once.extend(raw);
    let (quoted_key, quoted_text) = (quote(key), quote(text));
    let mut expected = members(text).unwrap_or_default();
    expected.extend([(&*quoted_key, &*quoted_text), (&*quoted_key, text)]);
    for mut builder in [by_member, at_once] {
        let built = builder.string(key, text).raw(key, raw).build();
        assert_eq!(members(built.as_str()).unwrap(), expected);
    }
}

/// At every depth, the splitter finds the parts that `serde_json` finds.
fn same_parts(raw: Raw<'_>, depth: usize) {
    let (text, list, object) = (raw.as_str(), raw.items(usize::MAX), raw.object());
    assert_eq!(list.as_ref().map(|all| all.iter().map(|it| it.as_str()).collect()), items(text));
    let all = object.as_ref().map(Object::members);
    let pairs = all.map(|all| all.iter().map(|it| (it.raw_key().as_str(), it.value().as_str())));
    assert_eq!(pairs.map(Vec::from_iter), members(text));
    assert_eq!(raw.string().map(String::from), unquote(text));
    assert_eq!(raw.bool(), serde_json::from_str(text).ok());
    assert!(raw.integer() == serde_json::from_str(text).ok() || text == "-0");
    for member in all.unwrap_or_default() {
        let written = member.raw_key().as_str();
        assert_eq!(member.key(), unquote(written).as_deref().unwrap_or(written));
    }
    let values = all.unwrap_or_default().iter().map(|member| member.value());
    for part in values.chain(list.unwrap_or_default()).filter(|_| depth < 16) {
        same_parts(part, depth + 1);
    }
}

/// Any two secrets.
fn secrets(data: &[u8]) {
    let Some([secret, other, rest]) = texts(data) else { return };
    // The mask, or what stands for half a surrogate pair, could complete such a secret.
    let is_fair = |secret: &str| !secret.contains(|c| "[REDACTED]\u{fffd}".contains(c));
    if (8..=24).contains(&secret.len()) && other.len() <= 24 && is_fair(secret) && is_fair(other) {
        redacts(&Secrets::new([secret, other]), secret, rest.as_bytes());
    }
}

/// Fixed secrets, since compiling them takes far longer than searching.
fn known_secrets(data: &[u8]) {
    const KNOWN: [&str; 5] =
        ["secret99", "a/b c/d+e?", "\"\\\n\t\\u00e9", "é中😀é中😀", "nnnnnnnn"];
    static SECRETS: LazyLock<Secrets> = LazyLock::new(|| Secrets::new(KNOWN));
    if let Some((which, rest)) = data.split_first() {
        redacts(&SECRETS, KNOWN[usize::from(*which) % KNOWN.len()], rest);
    }
}

/// A secret that is planted at `@`, with any of its characters escaped, is gone from JSON that is
/// otherwise the same. What is left of a string is what would be left of its decoded text.
fn redacts(secrets: &Secrets, secret: &str, data: &[u8]) {
    let Some([escapes, template]) = texts(data) else { return };
    let in_url = |byte: u8| match byte.is_ascii_alphanumeric() || b"-_.~/".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    let planted = match escapes.len() % 4 {
        2 => secret.bytes().map(in_url).collect(),
        3 => BASE64_STANDARD.encode(secret),
        _ => secret.to_owned(),
    };
    assert!(!secrets.text(&template.replacen('@', &planted, 2)).contains(&planted));
    let escapes = escapes.bytes().chain([3]).cycle();
    let spelt: String = planted.chars().zip(escapes).map(spelt).collect();
    let Ok(json) = Json::parse(template.replacen('@', &spelt, 2)) else { return };

    let clean = secrets.json(json.clone());
    let (before, after) = (cut_at_strings(json.as_str()), cut_at_strings(clean.as_str()));
    assert_eq!((&before.0, before.1.len()), (&after.0, after.1.len()));
    for (before, after) in before.1.into_iter().zip(after.1) {
        let [was, is] = [before, after].map(|literal| {
            let bytes: serde_bytes::ByteBuf = serde_json::from_str(literal).unwrap();
            String::from_utf8_lossy(&bytes).into_owned()
        });
        assert!(!is.contains(&planted), "{after} still has the secret");
        if before == after {
            continue;
        }
        if !is.contains(Secrets::MASK) {
            let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte);
            assert!(secrets.text(&was) != was && was.len() == is.len());
            assert!(was.bytes().chain(is.bytes()).all(is_base64) && is.contains("REDACTED"));
            continue;
        }
        assert_eq!(is, secrets.text(&was));
        let mut kept = Vec::from_iter(after.split(Secrets::MASK)).into_iter();
        let rest = before.strip_prefix(kept.next().unwrap());
        let rest = rest.and_then(|rest| rest.strip_suffix(kept.next_back().unwrap_or_default()));
        let rest = rest.and_then(|rest| kept.try_fold(rest, |r, it| Some(r.split_once(it)?.1)));
        assert!(rest.is_some(), "{before} is spelt otherwise in {after}");
    }
}

/// One of the ways to write `character` in a JSON string.
fn spelt((character, how): (char, u8)) -> String {
    let units = character.encode_utf16(&mut [0; 2]).to_vec().into_iter();
    match how % 4 {
        0 => units.map(|unit| format!("\\u{unit:04x}")).collect(),
        1 => units.map(|unit| format!("\\u{unit:04X}")).collect(),
        2 if character == '/' => "\\/".into(),
        _ => {
            let quoted = quote(&character.to_string());
            quoted[1..quoted.len() - 1].to_owned()
        }
    }
}

/// Valid JSON without its strings, and those.
fn cut_at_strings(mut json: &str) -> (String, Vec<&str>) {
    let (mut frame, mut strings) = (String::new(), Vec::new());
    while let Some(start) = json.find('"') {
        let mut values = serde_json::Deserializer::from_str(&json[start..]).into_iter();
        let string: &serde_json::value::RawValue = values.next().unwrap().unwrap();
        frame += &json[..=start];
        strings.push(string.get());
        json = &json[start + string.get().len()..];
    }
    (frame + json, strings)
}
