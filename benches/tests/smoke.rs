//! The benchmark runs, at a size that proves nothing about speed.

#![cfg(test)]

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

const BENCH: &str = env!("CARGO_BIN_EXE_gateway-benches");

fn gateway() -> PathBuf {
    Path::new(BENCH).with_file_name(format!("agent-mcp-gateway{}", std::env::consts::EXE_SUFFIX))
}

fn bench(args: &[&str]) -> Output {
    let mut command = Command::new(BENCH);
    // `cargo test --workspace` has built it. Otherwise the benchmark does.
    if gateway().exists() {
        command.arg("--gateway").arg(gateway());
    }
    command.args(["--rounds", "1", "--calls", "200"]).args(args).output().unwrap()
}

#[test]
fn every_figure_is_measured() {
    let output = bench(&["--json", "--", "{echo}", "--echo-server"]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let figures = report["gateway"].as_object().unwrap();
    assert_eq!(figures.len(), 10);
    for (key, figure) in figures {
        let needs_proc = matches!(&**key, "cpu_per_call_us" | "idle_mib");
        assert_eq!(figure.is_number(), cfg!(target_os = "linux") || !needs_proc, "{key}");
    }
    assert!(report["gateway/other"]["p50_us"].is_number());
    assert!(report["direct"]["idle_mib"].is_null(), "the echo server is not counted");
}

#[test]
fn a_wrong_answer_fails_the_run() {
    let call = r#"{"name":"wrong_{tool}","arguments":{args}}"#;
    let output = bench(&["--other-call", call, "--", "{echo}", "--echo-server"]);
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && output.stdout.is_empty());
    assert!(stderr.contains("other: expected the tool's answer, but it sent"), "{stderr}");
}

#[test]
fn the_http_service_is_measured() {
    let binary = gateway().with_file_name(format!("gateway-http{}", std::env::consts::EXE_SUFFIX));
    let output =
        Command::new(BENCH).args(["--calls", "500", "--http"]).arg(binary).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let figures = String::from_utf8_lossy(&output.stdout);
    assert!(figures.contains("5.0  open streams\n"));
    assert!(figures.contains("  call p50 with a JWT and a quota in memory, µs\n"));
    let has_redis = Command::new("redis-server").arg("--version").output().is_ok();
    assert_eq!(figures.contains("  call p50 with a JWT and a quota in Redis, µs\n"), has_redis);
}

#[test]
fn growth_is_measured() {
    let output = bench(&["--growth", "--shrink", "100"]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let table = String::from_utf8_lossy(&output.stdout);
    let rows = table.lines().skip(2).map(|row| Vec::from_iter(row.split('|').map(str::trim)));
    let mut jobs = Vec::new();
    for row in rows {
        let is_time = row[2].ends_with(", ms") || row[2].ends_with(", µs");
        let is_measured = row[3..5].iter().all(|cell| cell.parse::<f64>().is_ok());
        assert_eq!(is_measured, is_time || cfg!(target_os = "linux"), "{row:?}");
        jobs.extend(Some(row[1]).filter(|job| !job.is_empty()));
    }
    assert_eq!((jobs.len(), jobs[1]), (12, "Tools (10)"));
}
