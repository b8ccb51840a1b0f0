//! The short form of the run, on the binaries that `cargo test --workspace --no-run` has built.

#![cfg(all(test, target_os = "linux"))]

use std::path::Path;
use std::process::Command;

#[test]
#[ignore = "needs Redis"]
fn every_check_holds_through_every_fault() {
    let soak = Path::new(env!("CARGO_BIN_EXE_gateway-soak"));
    let run = Command::new(soak).arg("--binaries").arg(soak.parent().unwrap()).output().unwrap();
    let report = String::from_utf8_lossy(&run.stdout) + String::from_utf8_lossy(&run.stderr);
    assert!(run.status.success(), "{report}");
}
