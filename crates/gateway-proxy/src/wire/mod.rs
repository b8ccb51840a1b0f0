//! MCP's framing, the same towards clients and towards servers.
//!
//! Only the JSON-RPC envelope is interpreted. Payloads stay [`Json`]: the bytes that the peer
//! wrote, checked for syntax and never converted, so unknown fields, key order and digits survive.

mod json;
mod lines;
mod message;
mod object;
mod outbox;
mod outline;
mod revision;
mod split;

pub use json::{InvalidJson, Json, Raw};
pub use lines::MessageReader;
pub(crate) use lines::{Line, LineReader};
pub use message::{Fault, Id, Malformed, Message, Reply};
pub use object::{Member, Object, ObjectBuilder};
pub use outbox::Outbox;
#[cfg(feature = "http")]
pub(crate) use outline::Outline;
pub use revision::{Era, Revision, meta};
pub(crate) use split::string_end;
