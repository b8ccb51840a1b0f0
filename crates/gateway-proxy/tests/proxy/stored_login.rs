//! A login that an earlier release stored.

use std::sync::Arc;

use gateway_proxy::Remote;
use gateway_proxy::oauth::{Account, FileStore, Options};

#[tokio::test]
async fn a_version_1_login_is_found_and_a_later_version_is_left_alone() {
    let account = |folder: &std::path::Path| {
        let remote = Remote::new("https://mcp.example.com/mcp");
        Account::new(&remote, Options::default(), Arc::new(FileStore::new(folder))).unwrap()
    };
    let fixtures =
        std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/logins-v1");
    assert!(account(&fixtures).is_logged_in().await.unwrap());

    let (later, file) =
        (tempfile::tempdir().unwrap(), fixtures.read_dir().unwrap().next().unwrap());
    let file = later.path().join(file.unwrap().file_name());
    std::fs::write(&file, r#"{"version": 2}"#).unwrap();
    assert!(
        account(later.path()).logout().await.unwrap_err().to_string().contains("newer release")
    );
    assert!(file.exists());
}
