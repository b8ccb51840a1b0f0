//! Agreement with decisions recorded from the Python gateway.

use gateway_policy::{Identity, Policy};
use serde::Deserialize;
use serde_json::value::RawValue;

/// One line of the file.
#[derive(Deserialize)]
struct Vector {
    rules: Box<RawValue>,
    cases: Vec<Case>,
}

#[derive(Debug, Deserialize)]
struct Case {
    agent: String,
    server: String,
    tool: String,
    server_allowed: bool,
    tool_allowed: bool,
}

#[test]
#[ignore = "needs POLICY_VECTORS, a file of the original's decisions"]
fn agrees_with_recorded_decisions() {
    let path = std::env::var_os("POLICY_VECTORS").expect("POLICY_VECTORS names the file");
    let mut count = 0;
    for line in std::fs::read_to_string(path).unwrap().lines() {
        let Vector { rules, cases } = serde_json::from_str(line).unwrap();
        let policy = Policy::parse(rules.get()).unwrap_or_else(|errors| panic!("{errors}"));
        for case in cases {
            let agent = policy.identify(Identity::default().claimed(Some(&case.agent))).unwrap();
            let (server, tool) = (agent.server(&case.server), agent.tool(&case.server, &case.tool));
            assert_eq!(
                (server.is_allowed(), tool.is_allowed()),
                (case.server_allowed, case.tool_allowed),
                "{case:?} under {rules}"
            );
            count += 1;
        }
    }
    assert!(count > 0, "the file holds no decisions");
    println!("{count} decisions agree");
}
