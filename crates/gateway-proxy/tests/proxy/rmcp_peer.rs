//! Against rmcp's HTTP server, which was not written with this crate or its mock in mind.

use std::sync::Arc;

use gateway_proxy::Remote;
use gateway_proxy::wire::{Era, Revision};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;

use crate::support::{MODERN, Proxy, assert_has, call, spec};

#[derive(Clone)]
struct Greeter;

#[rmcp::tool_router(server_handler)]
impl Greeter {
    #[rmcp::tool(description = "Says hello")]
    fn hello(&self) -> String {
        "hello there".to_owned()
    }
}

async fn serve(sessions: bool) -> (String, Arc<LocalSessionManager>) {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(sessions)
        .with_json_response(!sessions);
    let manager = Arc::new(LocalSessionManager::default());
    let service = StreamableHttpService::new(|| Ok(Greeter), manager.clone(), config);
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            stream.set_nodelay(true).unwrap();
            let service = TowerToHyperService::new(service.clone());
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        }
    });
    (url, manager)
}

#[tokio::test]
async fn every_revision_works_with_and_without_sessions() {
    for sessions in [true, false] {
        let (url, _) = serve(sessions).await;
        for pinned in Revision::ALL.iter().copied().map(Some).chain([None]) {
            let mut spec = spec(Remote::new(&url));
            spec.revision = pinned;
            let proxy = Proxy::start(spec);
            assert_eq!(proxy.ready().await, pinned.unwrap_or(MODERN));
            for era in [Era::Modern, Era::Legacy] {
                let mut call = call("{}");
                call.era = era;
                assert_has(proxy.run("hello", &call).await.unwrap(), "hello there");
            }
        }
    }
}

#[tokio::test]
async fn a_forgotten_session_is_renewed_and_the_last_one_deleted() {
    let (url, manager) = serve(true).await;
    let (proxy, mut call) = (Proxy::at(&url), call("{}"));
    call.era = Era::Legacy;
    proxy.run("hello", &call).await.unwrap();
    manager.sessions.write().await.clear();
    proxy.run("hello", &call).await.unwrap();
    assert_eq!(manager.sessions.read().await.len(), 1);
    proxy.fleet.shutdown().await;
    assert!(manager.sessions.read().await.is_empty());
}
