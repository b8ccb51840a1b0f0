//! Properties of the framing, with `serde_json` as the reference. The seed is fixed.

use bytes::Bytes;
use gateway_proxy::wire::{
    Fault, Id, Json, Malformed, Message, MessageReader, ObjectBuilder, Raw, Reply,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::io::AsyncWriteExt as _;

use crate::support::json;

/// A JSON string, rich in what could mislead a scanner.
fn string() -> impl Strategy<Value = String> {
    let pieces = [
        "a",
        "id",
        "method",
        "result",
        " ",
        ":",
        ",",
        "{",
        "}",
        "[",
        "]",
        "é",
        "😀",
        r#"\""#,
        r"\\",
        r"\n",
        r"\/",
        r"\u0061",
        r"\ud83d\ude00",
    ];
    vec(select(pieces.to_vec()), 0..4).prop_map(|pieces| format!("\"{}\"", pieces.concat()))
}

fn number() -> impl Strategy<Value = String> {
    let odd = select(vec!["-0", "1.50", "1E+2", "9007199254740993", "1234567890123456789012345"]);
    prop_oneof![any::<u64>().prop_map(|n| n.to_string()), odd.prop_map(String::from)]
}

/// The text of a value, with spaces here and there and the odd duplicate key.
fn value() -> impl Strategy<Value = String> {
    let word = select(vec!["null", "true", "false"]).prop_map(String::from);
    prop_oneof![word, number(), string()].prop_recursive(4, 24, 4, |inner| {
        let member = (string(), select(vec![":", " :\t"]), inner.clone());
        let member = member.prop_map(|(key, colon, value)| format!("{key}{colon}{value}"));
        prop_oneof![
            vec(inner, 0..4).prop_map(|items| format!("[{} ]", items.join(","))),
            vec(member, 0..4).prop_map(|members| format!("{{{}}}", members.join(", "))),
        ]
    })
}

/// A response with its members in any order, then its id and its result.
fn response() -> impl Strategy<Value = (String, String, String)> {
    (prop_oneof![number(), string()], value(), value()).prop_flat_map(|(id, result, other)| {
        let members = [("id", &id), ("result", &result), ("other", &other)];
        let members = members.map(|(key, value)| format!(r#""{key}" : {value}"#)).to_vec();
        Just(members).prop_shuffle().prop_map(move |members| {
            (format!("{{{}}}", members.join(",")), id.clone(), result.clone())
        })
    })
}

/// A response with a few bytes changed, added or removed.
fn damaged() -> impl Strategy<Value = Vec<u8>> {
    let byte = prop_oneof![select(b"\"\\{}[],:\n\r 0e".to_vec()), any::<u8>()];
    (response(), vec((any::<Index>(), 0..3, byte), 1..3)).prop_map(|((text, ..), edits)| {
        let mut bytes = text.into_bytes();
        for (place, kind, byte) in edits {
            let place = place.index(bytes.len());
            match kind {
                0 => bytes[place] = byte,
                1 => bytes.insert(place, byte),
                _ => drop(bytes.remove(place)),
            }
        }
        bytes
    })
}

/// The value that `raw` holds, read through this crate's accessors alone.
fn rebuild(raw: Raw<'_>) -> Value {
    if let Some(object) = raw.object() {
        let keys = object.members().iter().map(|member| member.key());
        keys.map(|key| (key.to_string(), rebuild(object.get(&key).unwrap()))).collect()
    } else if let Some(items) = raw.items(usize::MAX) {
        items.into_iter().map(rebuild).collect()
    } else if let Some(text) = raw.string() {
        text.into()
    } else if raw.is_null() {
        Value::Null
    } else {
        raw.bool().map_or_else(|| Value::Number(raw.as_str().parse().unwrap()), Value::Bool)
    }
}

/// The messages in `input`, when it arrives `chunk` bytes at a time.
fn read(input: &[u8], chunk: usize, limit: usize) -> Vec<Result<Message, Malformed>> {
    let (mut near, far) = tokio::io::duplex(chunk);
    let write = async move { near.write_all(input).await.unwrap() };
    let collect = async {
        let (mut reader, mut messages) = (MessageReader::new(far, limit), Vec::new());
        while let Some(message) = reader.next().await.unwrap() {
            messages.push(message);
        }
        messages
    };
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(async { tokio::join!(write, collect).1 })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(20_260_728),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_value_is_kept_as_written_and_read_as_serde_json_reads_it(text in value()) {
        let parsed = json(&format!(" {text}\r\n"));
        prop_assert_eq!(parsed.as_str(), &text);
        prop_assert_eq!(rebuild(parsed.raw()), serde_json::from_str::<Value>(&text).unwrap());
    }

    #[test]
    fn line_breaks_go_and_the_meaning_stays(text in value()) {
        let value: Value = serde_json::from_str(&text).unwrap();
        let pretty = format!("{value:#}");
        let parsed = json(&pretty);
        prop_assert!(!parsed.as_str().contains(['\n', '\r']));
        prop_assert_eq!(rebuild(parsed.raw()), serde_json::from_str::<Value>(&pretty).unwrap());
    }

    #[test]
    fn a_response_keeps_its_id_and_result_when_written_again((text, id, result) in response()) {
        let message = Message::parse(text.into()).unwrap();
        let expected = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#);
        prop_assert_eq!(message.to_json().to_string(), expected);
    }

    #[test]
    fn damaged_text_is_json_exactly_when_serde_json_says_so(bytes in damaged()) {
        let valid = str::from_utf8(&bytes).is_ok_and(|t| serde_json::from_str::<IgnoredAny>(t).is_ok());
        prop_assert_eq!(Json::parse(bytes.clone()).is_ok(), valid);
        match Message::parse(bytes.into()) {
            Ok(message) => {
                prop_assert!(valid);
                prop_assert_eq!(Message::parse(Bytes::from(message.to_json())), Ok(message));
            }
            Err(malformed) => prop_assert_eq!(matches!(malformed.fault, Fault::Shape(_)), valid),
        }
    }

    #[test]
    fn a_built_object_holds_what_was_put_in(key in any::<String>(), text in any::<String>()) {
        let built = ObjectBuilder::default().string(&key, &text).build();
        let expected: Value = [(key, text)].into_iter().collect();
        prop_assert_eq!(serde_json::from_str::<Value>(built.as_str()).unwrap(), expected);
    }

    #[test]
    fn each_line_gives_its_message_or_if_too_long_its_id(
        responses in vec(response(), 1..4),
        ending in select(vec!["\n", "\r\n", "\n\n"]),
        chunk in 1..64usize,
        limit in 30..150usize,
    ) {
        let lines: Vec<_> = responses.iter().map(|(text, ..)| text.as_str()).collect();
        let messages = read(lines.join(ending).as_bytes(), chunk, limit);
        prop_assert_eq!(messages.len(), responses.len());
        for (message, (text, id, result)) in messages.into_iter().zip(&responses) {
            let id = Id::from_raw(json(id).raw());
            if text.len() <= limit {
                let reply = Reply::Result(json(result));
                prop_assert_eq!(message, Ok(Message::Response { id, reply }));
            } else {
                let Malformed { fault, id: found, is_response, .. } = message.unwrap_err();
                prop_assert_eq!((fault, found, is_response), (Fault::TooLarge { limit }, id, true));
            }
        }
    }

    #[test]
    fn no_bytes_spoil_the_next_line(junk in damaged(), chunk in 1..64usize, limit in 30..150usize) {
        let next = r#"{"id":1,"result":2}"#;
        let messages = read(&[&junk[..], b"\n", next.as_bytes()].concat(), chunk, limit);
        prop_assert_eq!(messages.last(), Some(&Message::parse(next.into())));
    }
}
