//! What leaves the gateway and comes back: sealed values, session ids and checkpoints.
#![no_main]

use std::sync::LazyLock;

use axum::http::HeaderValue;
use gateway_core::{Caller, Gateway, Json, ServeOptions};
use gateway_flow::{Flow, Outcome, RawValue};
use gateway_fuzz::flows::{self, Echo};
use gateway_fuzz::{block_on, dispatch, members, parts, texts, values_of};
use gateway_proxy::wire::ObjectBuilder;
use serde_json::Value;

use crate::sessions::{Owner, Sessions};

#[allow(unused)]
#[path = "../../crates/gateway-http/src/answer.rs"]
mod answer;
#[allow(unused)]
#[path = "../../crates/gateway-http/src/mcp/sessions.rs"]
mod sessions;

libfuzzer_sys::fuzz_target!(|data: &[u8]| dispatch(data, &[seals, ids, checkpoints, pauses]));

/// Two replicas, and a gateway with another key.
static GATEWAYS: LazyLock<[Gateway; 3]> = LazyLock::new(|| {
    let start = |key: &str| Gateway::builder().sealing_key(key.repeat(32)).start();
    block_on(async { ["a", "a", "b"].map(start) })
});

/// From `agent/subject/tenant`, of which the last two may be left out.
fn caller(names: &str) -> Caller {
    let mut names = names.splitn(3, '/');
    let caller = Caller::bound(names.next().unwrap());
    let caller = names.next().into_iter().fold(caller, Caller::subject);
    names.next().into_iter().fold(caller, Caller::tenant)
}

/// Each three bytes of `edits` are an operation, a place and a byte. A fuzzer could not reach
/// the checks behind a signature with text of its own.
fn tampered(sealed: &str, edits: &[u8]) -> String {
    let mut bytes = sealed.as_bytes().to_vec();
    for &[operation, place, byte] in edits.as_chunks().0 {
        let place = usize::from(place) % (bytes.len() + 1);
        match (operation % 5, bytes.get_mut(place)) {
            (0, Some(old)) => *old = byte,
            (1, Some(old)) => *old = old.wrapping_add(byte),
            (2, Some(_)) => drop(bytes.remove(place)),
            (3, _) => bytes.truncate(place),
            _ => bytes.insert(place, byte),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A value opens unaltered, for its caller and purpose, under its key, and in no other way.
fn seals(data: &[u8]) {
    let [purpose, names, other_purpose, other_names, value, edits] = parts(data);
    let [purpose, names, other_purpose, other_names] =
        [purpose, names, other_purpose, other_names].map(String::from_utf8_lossy);
    let ([gateway, replica, stranger], owner) = (&*GATEWAYS, caller(&names));
    let sealed = gateway.seal(&purpose, &owner, value);
    assert_eq!(replica.unseal(&purpose, &owner, &sealed).as_deref(), Some(value));
    assert_eq!(stranger.unseal(&purpose, &owner, &sealed), None);

    let opened = replica.unseal(&other_purpose, &caller(&other_names), &sealed);
    assert_eq!(opened.is_some(), (&purpose, &names) == (&other_purpose, &other_names));
    for forged in [tampered(&sealed, edits), String::from_utf8_lossy(edits).into_owned()] {
        assert_eq!(replica.unseal(&purpose, &owner, &forged).is_some(), forged == sealed);
    }
}

/// Any capabilities give an id that fits a header, and with which only its owner can go on.
fn ids(data: &[u8]) {
    static TABLES: LazyLock<[Sessions; 2]> =
        LazyLock::new(|| block_on(async { [Sessions::start(), Sessions::start()] }));
    let [names, other_names, capabilities, edits] = parts(data);
    let [owner, other] = [names, other_names].map(|names| {
        let names = String::from_utf8_lossy(names);
        let (names, server) = names.split_once('@').map_or((&*names, None), |(a, b)| (a, Some(b)));
        Owner { caller: caller(names), server: server.filter(|it| !it.is_empty()).map(Into::into) }
    });
    let ([gateway, ..], [home, replica]) = (&*GATEWAYS, &*TABLES);
    let fresh = || gateway.session(ServeOptions::default());
    let capabilities = Json::parse(capabilities.to_vec()).unwrap_or(Json::empty_object());
    block_on(async {
        let session = fresh();
        session.resume(ObjectBuilder::default().raw("capabilities", capabilities.raw()).build());
        let settled = session.handshake().unwrap();
        let id = home.begin(gateway, &owner, session).unwrap();
        assert!(id.len() <= 2048 && HeaderValue::try_from(&id).is_ok());
        let taken_up = replica.find(gateway, &owner, &id, fresh).unwrap().unwrap();
        let carried = taken_up.session.handshake().unwrap();
        let [settled, carried] = [&settled, &carried]
            .map(|it| members(values_of(it.as_str(), "capabilities")[0]).unwrap());
        assert!(carried.iter().all(|member| settled.contains(member)), "{carried:?}");

        let forged = tampered(&id, edits);
        for table in [home, replica] {
            let finds = |owner: &Owner, id: &str| {
                matches!(table.find(gateway, owner, id, fresh), Ok(Some(_)))
            };
            assert_eq!(finds(&other, &id), other == owner);
            assert_eq!(finds(&owner, &forged), forged == id);
            assert!(finds(&owner, &id));
            table.end(&id);
            assert!(!finds(&owner, &id));
        }
    });
}

/// A checkpoint that is taken names its flow, and no call that it has an answer to is made again.
fn checkpoints(data: &[u8]) {
    const DEFINITION: &str = include_str!("../../crates/gateway-flow/tests/fixtures/flow-v1.json");
    static FLOW: LazyLock<Flow> = LazyLock::new(|| flows::parse(DEFINITION).unwrap());
    let (Ok(text), tools) = (str::from_utf8(data), Echo::default()) else { return };
    let Ok(rest) = FLOW.resume(text, &tools) else { return };
    let _ = block_on(rest);
    let Ok(Value::Object(checkpoint)) = serde_json::from_str(text) else { return };
    assert_eq!(checkpoint["flow"], FLOW.fingerprint());
    for record in checkpoint["calls"].as_array().unwrap() {
        let item = record["item"].as_u64().map(|item| item as usize);
        let is_made = tools.made().iter().any(|it| record["node"] == *it.node && it.item == item);
        assert!(!is_made || record["answer"].get("approval").is_some(), "{record}");
    }
}

/// A run that pauses before every call makes the same calls, to the same end, as one that does not.
fn pauses(data: &[u8]) {
    let Some([definition, input]) = texts(data) else { return };
    let (Some(flow), Ok(input)) =
        (flows::parse(definition), serde_json::from_str::<&RawValue>(input))
    else {
        return;
    };
    let (direct, asking) = (Echo::default(), Echo::asking());
    let Outcome::Done(expected) = block_on(flow.run(input, &direct)).outcome else { return };
    let mut outcome = block_on(flow.run(input, &asking)).outcome;
    while let Outcome::Paused(pause) = outcome {
        outcome = block_on(flow.resume(&pause.checkpoint, &asking).unwrap()).outcome;
    }
    assert!(matches!(&outcome, Outcome::Done(it) if it.get() == expected.get()), "{outcome:?}");
    assert_eq!(asking.made(), direct.made());
}
