//! `log`.

use serde_json::{Value, json};

use super::git;
use crate::{Fixture, column, rerun_with};

async fn repository() -> Fixture {
    let repo = Fixture::new().await;
    git(&repo.root, &["init"]);
    repo
}

fn commit(repo: &Fixture, path: &str, subject: &str) {
    repo.write(path, subject);
    git(&repo.root, &["add", "--all"]);
    git(&repo.root, &["commit", "-m", subject]);
}

async fn subjects(repo: &Fixture, arguments: Value) -> Vec<String> {
    column(&repo.ok("log", arguments).await["commits"], "subject")
}

#[tokio::test]
async fn commits_come_newest_first_up_to_the_limit() {
    let repo = repository().await;
    commit(&repo, "a", "first");
    git(&repo.root, &["commit", "--allow-empty", "-m", "second\n\nbody"]);
    let history = repo.ok("log", json!({"limit": 1})).await;
    let newest = json!({
        "hash": git(&repo.root, &["rev-parse", "HEAD"]),
        "date": "2024-02-03T04:05:06+01:00",
        "author": "Zoë",
        "email": "zoe@example.com",
        "subject": "second",
    });
    assert_eq!((&history["commits"], &history["truncated"]), (&json!([newest]), &json!(true)));
    assert_eq!(repo.ok("log", json!({"limit": 2})).await["truncated"], false);
    assert_eq!(subjects(&repo, json!({"limit": u32::MAX})).await, ["second", "first"]);
}

#[tokio::test]
async fn a_path_is_literal_and_may_be_deleted() {
    let repo = repository().await;
    commit(&repo, "a", "plain");
    commit(&repo, "[a]", "brackets");
    commit(&repo, "--all", "dashes");
    std::fs::remove_file(repo.root.join("a")).unwrap();
    commit(&repo, "b", "removed");
    assert_eq!(subjects(&repo, json!({"path": "a"})).await, ["removed", "plain"]);
    assert_eq!(subjects(&repo, json!({"path": "[a]"})).await, ["brackets"]);
    assert_eq!(subjects(&repo, json!({"path": "--all"})).await, ["dashes"]);
    assert!(subjects(&repo, json!({"path": "*"})).await.is_empty());
}

#[tokio::test]
async fn a_subfolder_shows_only_its_own_history() {
    let repo = Fixture::new().await;
    let top = repo.outer.path();
    git(top, &["init"]);
    git(top, &["config", "log.follow", "true"]);
    repo.write("../outside", "text");
    git(top, &["add", "--all"]);
    git(top, &["commit", "-m", "outside"]);
    git(top, &["mv", "outside", "root/moved"]);
    git(top, &["commit", "-m", "moved in"]);
    commit(&repo, "../other", "outside again");
    assert_eq!(subjects(&repo, json!({})).await, ["moved in"]);
    assert_eq!(subjects(&repo, json!({"path": "moved"})).await, ["moved in"]);
    #[cfg(unix)]
    assert!(subjects(&repo, json!({"path": ":(top)other"})).await.is_empty());
}

#[tokio::test]
async fn a_folder_outside_the_working_tree_shows_no_history() {
    let repo = Fixture::new().await;
    let top = repo.outer.path();
    git(top, &["init"]);
    git(top, &["commit", "--allow-empty", "-m", "outside"]);
    git(top, &["config", "core.bare", "true"]);
    repo.fails("log", json!({}), "not in a git repository").await;
}

#[tokio::test]
async fn a_huge_subject_is_cut() {
    let repo = repository().await;
    commit(&repo, "a", "first");
    repo.write("message", "xx ".repeat(1 << 20));
    git(&repo.root, &["commit", "--allow-empty", "-F", "message"]);
    assert_eq!(subjects(&repo, json!({})).await, [&format!("{}…", "xx ".repeat(100)), "first"]);
}

#[tokio::test]
async fn an_empty_repository_has_an_empty_history() {
    let history = repository().await.ok("log", json!({})).await;
    assert_eq!(history, json!({"commits": [], "truncated": false}));
}

#[tokio::test]
async fn a_plain_folder_is_no_repository() {
    Fixture::new().await.fails("log", json!({}), "not in a git repository").await;
}

#[cfg(unix)]
#[tokio::test]
async fn a_missing_git_is_reported() {
    let empty = tempfile::tempdir().unwrap();
    if rerun_with("repo::log::a_missing_git_is_reported", "PATH", empty.path()) {
        Fixture::new().await.fails("log", json!({}), "git is not on the server's PATH").await;
    }
}

#[tokio::test]
async fn an_inherited_git_dir_is_ignored() {
    let other = repository().await;
    commit(&other, "a", "elsewhere");
    if rerun_with("repo::log::an_inherited_git_dir_is_ignored", "GIT_DIR", other.root.join(".git"))
    {
        let repo = repository().await;
        commit(&repo, "a", "here");
        assert_eq!(subjects(&repo, json!({})).await, ["here"]);
    }
}

#[cfg(unix)]
mod configuration {
    use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf};

    use super::*;

    /// A program, and the file that it leaves when run.
    fn tripwire(repo: &Fixture) -> (String, PathBuf) {
        let program = repo.outer.path().join("program");
        fs::write(&program, "#!/bin/sh\ntouch \"$0.ran\"\n").unwrap();
        fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
        (program.to_str().unwrap().to_owned(), program.with_extension("ran"))
    }

    #[tokio::test]
    async fn its_programs_are_not_run() {
        let repo = repository().await;
        commit(&repo, "a", "signed");
        let signature = "\ngpgsig -----BEGIN PGP SIGNATURE-----\n -----END PGP SIGNATURE-----\n\n";
        let plain = git(&repo.root, &["cat-file", "commit", "HEAD"]);
        repo.write("../signed", plain.replacen("\n\n", signature, 1));
        let signed = git(&repo.root, &["hash-object", "-w", "-t", "commit", "../signed"]);
        git(&repo.root, &["update-ref", "HEAD", &signed]);
        let (program, ran) = tripwire(&repo);
        for key in ["gpg.program", "core.pager", "pager.log", "diff.external", "core.fsmonitor"] {
            git(&repo.root, &["config", key, &program]);
        }
        git(&repo.root, &["config", "log.showSignature", "true"]);

        assert_eq!(subjects(&repo, json!({"path": "a"})).await, ["signed"]);
        assert!(!ran.exists());
        git(&repo.root, &["log"]);
        assert!(ran.exists(), "plain git should run it");
    }

    #[tokio::test]
    async fn a_partial_clone_does_not_fetch() {
        let repo = repository().await;
        commit(&repo, "a", "first");
        let tree = git(&repo.root, &["rev-parse", "HEAD^{tree}"]);
        let (folder, file) = tree.split_at(2);
        fs::remove_file(repo.root.join(".git/objects").join(folder).join(file)).unwrap();
        let (program, ran) = tripwire(&repo);
        git(&repo.root, &["config", "remote.origin.url", repo.root.to_str().unwrap()]);
        git(&repo.root, &["config", "remote.origin.promisor", "true"]);
        git(&repo.root, &["config", "remote.origin.uploadpack", &program]);

        repo.fails("log", json!({"path": "a"}), "git could not read the history").await;
        assert!(!ran.exists());
    }
}
