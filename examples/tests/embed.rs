//! The embedding example prints what it is there to show.

use std::process::Command;

#[test]
fn the_mounted_server_answers_only_what_the_rules_allow() {
    let output = Command::new(env!("CARGO_BIN_EXE_embed")).output().unwrap();
    assert!(output.status.success(), "{output:?}");

    let stdout = String::from_utf8(output.stdout).unwrap();
    let expected = [
        ("support calls track: ", "Order 7 has shipped."),
        ("support calls refund: ", "agents.support.deny.tools.orders[0]"),
        ("billing calls refund: ", "Order 7 is refunded."),
    ];
    assert_eq!(stdout.lines().count(), expected.len(), "{stdout}");
    for (line, (call, outcome)) in stdout.lines().zip(expected) {
        assert!(line.starts_with(call) && line.contains(outcome), "{line}");
    }
}
