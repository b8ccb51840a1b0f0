//! Why there are no figures.

use std::io;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("cannot run {program}: {source}")]
    Spawn { program: String, source: io::Error },
    #[error("cannot build the gateway; name its binary with --gateway")]
    NoGateway,
    #[error("it closed its output")]
    Closed,
    #[error("it stopped answering")]
    Hung,
    #[error("expected {expected}, but it sent: {sent}")]
    WrongAnswer { expected: &'static str, sent: String },
    #[error("it wrote no audit log")]
    NoAudit,
    #[error("redis-server did not start")]
    NoRedis,
    #[error("{name}: {cause}\n{stderr}")]
    Session { name: &'static str, cause: Box<Error>, stderr: String },
}
