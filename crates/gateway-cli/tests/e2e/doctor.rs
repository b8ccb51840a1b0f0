//! `doctor`.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt as _, symlink};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::{
    Fixture, Launch, RULES, SERVERS, SETTINGS, Site, assert_contains, assert_lacks, free_port,
};

const SECRET: &str = "made-up-s3cret-0123456789";

fn report(doctor: Launch, code: i32) -> Value {
    doctor.run("").exits(code).json()
}

fn doctor(site: &Site) -> Launch {
    site.gateway(&["doctor", "--json"])
}

#[track_caller]
fn server<'r>(report: &'r Value, name: &str) -> &'r Value {
    report["servers"].as_array().unwrap().iter().find(|it| it["name"] == name).expect(name)
}

/// Those of a server, or of the report itself.
fn codes(holder: &Value) -> Vec<&str> {
    holder["findings"].as_array().unwrap().iter().map(|it| it["code"].as_str().unwrap()).collect()
}

/// The server has this one finding, which says these things.
#[track_caller]
fn assert_finds(report: &Value, name: &str, code: &str, parts: &[&str]) {
    let server = server(report, name);
    assert_eq!(codes(server), [code], "{server:#}");
    assert_contains(server["findings"][0].to_string(), parts);
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

/// Moves the files to the user's folder, with permissions that no umask can have widened.
fn move_home(site: &Site) -> PathBuf {
    let folder = site.home().join(".config/agent-mcp-gateway");
    fs::create_dir_all(&folder).unwrap();
    folder.ancestors().take(4).for_each(|folder| set_mode(folder, 0o755));
    for name in [SERVERS, RULES] {
        fs::rename(site.path(name), folder.join(name)).unwrap();
        set_mode(&folder.join(name), 0o644);
    }
    folder
}

#[test]
fn a_sound_set_up_passes_even_strictly_and_no_tool_is_called() {
    let (site, fixture) = Site::with(json!({"tools": ["a", "b"]}));
    let disabled = site.add_with("spare", "{}", json!({"disabled": true}));
    move_home(&site);
    let output = site.run(&["doctor", "--strict"]).exits(0);
    assert_contains(&output.stdout, &["ready    fx: 2 tools, MCP 2025-11-25", "off      spare"]);
    assert_contains(&output.stdout, &["1 of 1 server ready, 0 errors, 0 warnings"]);
    assert_eq!(output.stderr, "");
    assert_eq!((fixture.starts(), fixture.calls().len(), disabled.starts()), (1, 0, 0));
}

#[test]
fn a_saved_catalog_does_not_stand_in_for_a_start() {
    let (site, fixture) = Site::with("{}");
    report(doctor(&site), 0);
    fixture.rewrite(json!({"exit": 1}));
    assert_finds(&report(doctor(&site), 1), "fx", "crashed", &[]);
}

#[test]
fn each_fault_of_a_local_server_has_its_cause_and_its_fix() {
    let site = Site::new();
    site.save("plain.txt", "");
    site.entry("missing", json!({"command": "no-such-program"}));
    site.entry("joined", json!({"command": "npx -y server"}));
    site.entry("plain", json!({"command": "./plain.txt"}));
    site.entry("builtin", json!({"builtin": "repos"}));
    site.add_with("cwd", "{}", json!({"cwd": "nowhere"}));
    site.add_with("unset", "{}", json!({"env": {"A": "${NOT_SET}"}}));
    site.add_with("file", "{}", json!({"envFile": "absent.env"}));
    site.add("crash", json!({"stderr": "Error: no database", "exit": 3}));
    site.add_with("slow", json!({"wait_for": "never"}), json!({"startup_timeout_ms": 300}));
    site.add("noisy", json!({"noise": true}));
    site.add("vault", "{}");
    site.add("personal", "{}");
    site.add("well", "{}");
    site.settings(json!({"credentials": {
        "vault": {"KEY": {"env": "ABSENT_KEY"}},
        "personal": {"KEY": {"env": "KEY_{tenant}", "per": "tenant"}},
    }}));

    let report = report(doctor(&site), 1);
    assert_finds(&report, "missing", "command_missing", &["no-such-program", "install it"]);
    assert_finds(&report, "joined", "command_missing", &["arguments belong in"]);
    assert_finds(&report, "plain", "command_unusable", &["executable"]);
    assert_finds(&report, "builtin", "entry_unusable", &["did you mean `repo`?"]);
    assert_finds(&report, "cwd", "command_unusable", &["nowhere", "correct `cwd`"]);
    assert_finds(&report, "unset", "variable_unset", &["NOT_SET", "set it"]);
    assert_finds(&report, "file", "entry_unusable", &["absent.env"]);
    assert_finds(&report, "crash", "crashed", &["exit status: 3", "Error: no database"]);
    assert_finds(&report, "slow", "timeout", &["300 ms", "startup_timeout_sec"]);
    assert_finds(&report, "noisy", "stray_output", &["Listening on stdio"]);
    assert_finds(&report, "vault", "credential_missing", &["`KEY`", "is not set"]);
    assert_finds(&report, "personal", "not_started", &["tenant"]);
    let statuses =
        ["crash", "noisy", "personal", "well"].map(|name| &server(&report, name)["status"]);
    assert_eq!(statuses, ["failed", "ready", "skipped", "ready"]);
    assert_eq!((&report["ok"], &report["errors"]), (&json!(false), &json!(10)));
    assert!(!codes(&report).contains(&"file"), "{report:#}");
}

#[test]
fn a_script_whose_interpreter_is_missing_is_not_itself_called_missing() {
    let site = Site::new();
    let scripts = [
        ("moved", "#!/old/venv/bin/python\n", "`/old/venv/bin/python`"),
        ("sought", "#!/usr/bin/env -S A=b no-such-node --flag\n", "`no-such-node`"),
        ("crlf", "#!/bin/sh\r\n", "Windows line ends"),
        ("crlf-sought", "#!/usr/bin/env sh\r\n", "Windows line ends"),
    ];
    let add = |name: &str, text: &str| {
        site.save(name, text);
        set_mode(&site.path(name), 0o755);
        site.entry(name, json!({"command": site.path(name)}));
    };
    scripts.iter().for_each(|(name, text, _)| add(name, text));
    add("sound", "#! /bin/sh -e\nexit 3\n");

    let report = report(doctor(&site), 1);
    for (name, _, cause) in scripts {
        assert_finds(&report, name, "interpreter_missing", &[cause]);
    }
    assert_finds(&report, "sound", "crashed", &["exit status: 3"]);
}

#[test]
fn each_fault_of_a_remote_server_has_its_cause_and_its_fix() {
    let (site, remote) = (Site::new(), Site::new());
    remote.settings(json!({"auth": {"tokens": [{"token": SECRET, "agent": "default"}]}}));
    let service = remote.serve();
    let url = format!("{}/mcp", service.origin);
    let bearing =
        |token| json!({"url": url, "headers": {"Authorization": format!("Bearer {token}")}});
    site.entry("bare", json!({"url": url}));
    site.entry("wrong", bearing("another-t0ken-0123456789"));
    site.entry("right", bearing(SECRET));
    site.entry("path", json!({"url": format!("{}/elsewhere", service.origin)}));
    site.entry(
        "gone",
        json!({"url": format!("http://127.0.0.1:{}/mcp?key={SECRET}", free_port())}),
    );

    let report = report(doctor(&site), 1);
    assert_finds(&report, "bare", "refused", &["401", "`headers`"]);
    assert_finds(&report, "wrong", "refused", &["401", "`headers`"]);
    assert_finds(&report, "path", "refused", &["404", "/mcp"]);
    assert_finds(&report, "gone", "unreachable", &["cannot connect"]);
    assert_eq!(server(&report, "right")["status"], "ready");
    assert_lacks(report.to_string(), SECRET);
}

#[test]
fn what_a_server_says_is_redacted_and_cannot_drive_or_imitate_the_report() {
    let site = Site::new();
    let (start, end) = SECRET.split_at(9);
    let stderr =
        format!("{SECRET} {start}\x1b[1m{end}\x1b]0;title\x07 a\rb\u{202e}\u{9b}\nready    fake");
    let env = json!({"env": {"API_KEY": SECRET}});
    site.add_with("bad\x1b[2J\nname", json!({"stderr": stderr, "exit": 1}), env.clone());
    let mut junk = env;
    (junk["command"], junk["args"]) = (json!("sh"), json!(["-c", "echo junk $API_KEY"]));
    site.entry("junk", junk);

    for args in [&["doctor"][..], &["doctor", "--json"]] {
        let output = site.run(args).exits(1);
        assert_contains(&output.stdout, &["[REDACTED] [REDACTED]", "junk [REDACTED]"]);
        for unwanted in [end, "\x1b", "\\u001b", "\r", "\u{202e}", "\u{9b}", "\nready", "\nname"] {
            assert_lacks(&output.stdout, unwanted);
        }
        assert_eq!(output.stderr, "");
    }
}

#[test]
fn broken_rules_do_not_hide_the_state_of_the_servers() {
    let (site, _) = Site::with("{}");
    site.save(RULES, "{\n  \"agnets\": {}\n}");
    let report = report(doctor(&site), 1);
    assert_contains(
        report["findings"][0].to_string(),
        &[&format!("{RULES}:2:3"), "did you mean `agents`?"],
    );
    assert_eq!(
        (&server(&report, "fx")["status"], codes(server(&report, "fx"))),
        (&json!("ready"), vec![])
    );
    assert_contains(Site::empty().run(&["doctor"]).exits(1).stdout, &["no server file", "init"]);
}

#[test]
fn servers_can_be_chosen_by_name() {
    let (site, other) = Site::with(json!({"exit": 1}));
    site.add("wanted", "{}");
    site.run(&["doctor", "wanted"]).exits(0);
    assert_eq!(other.starts(), 0);
    assert_contains(site.run(&["doctor", "wantde"]).exits(1).stderr, &["did you mean `wanted`?"]);
}

#[test]
fn tools_that_no_agent_would_see_are_warned_of() {
    let (site, fixture) = Site::with("{}");
    site.run(&["pin"]).exits(0);
    fixture.rewrite(json!({"tools": ["echo", "new"]}));
    assert_finds(&report(doctor(&site), 0), "fx", "not_pinned", &["1 tool"]);
    site.run(&["pin"]).exits(0);
    site.agents(json!({"default": {}}));
    assert_finds(&report(doctor(&site), 0), "fx", "not_granted", &["allow.servers"]);
    site.run(&["doctor", "--strict"]).exits(1);
}

#[test]
fn an_audit_log_that_cannot_be_written_is_an_error_only_if_it_is_required() {
    let site = Site::new();
    let doctor = || doctor(&site).env("GATEWAY_AUDIT_LOG", site.path(SERVERS).join("log"));
    assert!(codes(&report(doctor(), 0)).contains(&"audit_unwritable"));
    site.settings(json!({"audit": {"required": true}}));
    report(doctor(), 1);
}

#[test]
fn what_only_this_shell_provides_is_pointed_out() {
    let (site, fixture) = Site::with("{}");
    let (bin, script) = (site.home().join("bin"), site.path("script"));
    fs::create_dir(&bin).unwrap();
    symlink(Fixture::program(), bin.join("local-server")).unwrap();
    // The fixture takes the script for an empty description of what to do.
    site.save("script", "#!/usr/bin/env local-server\n");
    set_mode(&script, 0o755);
    let path = format!("{}:/usr/bin:/bin", bin.display());
    site.entry("bare", json!({"command": "local-server", "args": [fixture.script]}));
    site.entry("shebang", json!({"command": script}));
    site.entry("mended", json!({"command": script, "env": {"PATH": path}}));
    site.add_with("variable", "{}", json!({"env": {"A": "${FROM_PROFILE}", "B": "${HOME}"}}));

    let report = report(doctor(&site).env("PATH", &path).env("FROM_PROFILE", "x"), 0);
    for name in ["bare", "shebang"] {
        assert_finds(
            &report,
            name,
            "not_on_desktop_path",
            &["local-server", bin.to_str().unwrap()],
        );
    }
    assert_finds(&report, "variable", "shell_variable", &["FROM_PROFILE"]);
    assert!(
        ["fx", "mended"].iter().all(|name| codes(server(&report, name)).is_empty()),
        "{report:#}"
    );
}

#[test]
fn rules_in_the_project_or_open_to_others_are_warned_of() {
    let site = Site::new();
    assert!(codes(&report(doctor(&site), 0)).contains(&"in_project"));
    let folder = move_home(&site);
    assert!(codes(&report(doctor(&site), 0)).is_empty());

    for (path, open, closed) in [(folder.join(RULES), 0o666, 0o644), (site.home(), 0o777, 0o1777)] {
        set_mode(&path, open);
        let open = report(doctor(&site), 0);
        assert_eq!(codes(&open), ["writable_by_others"]);
        assert_eq!(open["findings"][0]["fix"], format!("run chmod go-w {}", path.display()));
        set_mode(&path, closed);
    }
    assert!(codes(&report(doctor(&site), 0)).is_empty());

    site.save("loose.json", "{}");
    let loose = report(site.gateway(&["doctor", "--json", "--variants", "loose.json"]), 0);
    assert_contains(loose["findings"].to_string(), &["in_project", "edit the variants in"]);

    // A link from the user's folder to the top of the repository, seen from a folder below.
    site.save(".git/HEAD", "");
    site.save("below/file", "");
    site.save("kept.json", "{}");
    symlink(site.path("kept.json"), folder.join(SETTINGS)).unwrap();
    let mut below = doctor(&site);
    below.0.current_dir(site.path("below"));
    assert_contains(
        report(below, 0)["findings"][0].to_string(),
        &["in_project", "edit the settings in"],
    );
}

#[test]
fn a_server_that_could_write_to_the_rules_is_warned_of_until_that_is_prevented() {
    let (site, tools) = (Site::new(), json!({"tools": ["save"]}));
    site.save("docs/page.md", "");
    let given = |script: Value, argument: &str| json!({"command": Fixture::program(), "args": [site.fixture(script).script, argument]});
    site.entry("files", given(tools.clone(), "."));
    site.entry("flag", given(tools.clone(), &format!("--root={}", site.path("").display())));
    site.entry("terminal", json!({"builtin": "terminal"}));
    site.add("shell", json!({"tools": ["run_command"]}));
    site.entry("elsewhere", given(json!({"tools": ["write_file"]}), "docs"));
    site.entry(
        "reader",
        given(json!({"tools": [{"name": "read", "annotations": {"readOnlyHint": true}}]}), "."),
    );
    site.entry("confined", json!({"builtin": "terminal", "options": {"root": "docs"}}));
    let warned = || {
        let report = report(doctor(&site), 0);
        let servers = report["servers"].as_array().unwrap().iter();
        let warned = servers.filter(|server| codes(server).contains(&"within_reach"));
        Vec::from_iter(warned.map(|server| server["name"].as_str().unwrap().to_owned()))
    };
    assert_eq!(warned(), ["files", "flag", "shell", "terminal"]);
    assert_finds(
        &report(doctor(&site), 0),
        "terminal",
        "within_reach",
        &["`default`", "the rules", "`write_file`"],
    );

    site.agents(json!({"default": {
        "allow": {"servers": ["*"], "arguments": {
            "files": {"save": {"path": {"under": "docs"}}},
            "flag": {"save": {"size": {"max": 100}}},
        }},
        "deny": {"tools": {"terminal": ["exec", "write_file"]}, "servers": ["shell"]},
    }}));
    assert_eq!(warned(), ["flag"]);
}

#[cfg(target_os = "linux")]
#[test]
fn eight_start_at_a_time_and_none_is_left_behind() {
    use crate::harness::{plateau, wait_until};

    let site = Site::new();
    let script = json!({"wait_for": site.path("go"), "children": ["plain"]});
    let fixtures = Vec::from_iter((0..10).map(|n| site.add(&format!("s{n}"), &script)));
    let starts = || fixtures.iter().map(Fixture::starts).sum::<usize>();
    let mut doctor = doctor(&site).spawn();
    wait_until("eight starts", || starts() >= 8);
    assert_eq!(plateau(starts), 8);
    site.save("go", "");
    assert!(doctor.wait_without_reading().success());
    assert_eq!(starts(), 10);
    fixtures.iter().for_each(|fixture| fixture.wait_until_running(0));
}

#[cfg(target_os = "linux")]
#[test]
fn an_interrupt_ends_the_servers() {
    let (site, fixture) = Site::with(json!({"wait_for": "never", "stubborn": true}));
    let mut doctor = doctor(&site).spawn();
    fixture.wait_until_running(1);
    doctor.signal(rustix::process::Signal::INT);
    assert_eq!(doctor.wait_without_reading().code(), Some(130));
    fixture.wait_until_running(0);
}

#[test]
fn outside_a_project_a_server_without_a_root_is_skipped_and_not_failed() {
    let site = Site::new();
    site.entry("repo", json!({"builtin": "repo"}));
    let at_home = || doctor(&site).env("HOME", site.path(""));
    assert_finds(&report(at_home(), 0), "repo", "no_project", &["`root`"]);
    site.entry("repo", json!({"builtin": "repo", "options": {"rot": "."}}));
    assert_finds(&report(at_home(), 1), "repo", "entry_unusable", &["rot"]);
}

#[test]
fn an_unset_variable_has_its_code_however_the_entry_names_it() {
    let site = Site::new();
    site.entry("docs", json!({"url": "http://127.0.0.1:1/mcp", "bearer_token_env_var": SECRET}));
    site.add_with("file", "{}", json!({"envFile": "x is not set; y"}));
    let report = report(doctor(&site), 1);
    assert_finds(&report, "docs", "variable_unset", &["bearer_token_env_var"]);
    assert_finds(&report, "file", "entry_unusable", &["x is not set; y", "correct `envFile`"]);
    assert_lacks(report.to_string(), SECRET);
}
