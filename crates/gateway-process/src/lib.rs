//! What `agent-mcp-gateway` and `gateway-http` share as processes.
//!
//! Unlike the other libraries, this one reads variables, writes to stderr, installs the global
//! logger and handles signals. A program that embeds the gateway wants `gateway-core` instead.
//!
//! ```
//! use gateway_core::Environment;
//! use gateway_process::{Flags, Setup};
//!
//! let environment = Environment::new("/srv").with_var("GATEWAY_DEBUG", "yes");
//! assert!(Setup::new(&Flags::default(), environment).debug);
//! ```

mod flags;
mod log;
mod memory;
mod model;
mod serving;
mod setup;
mod signals;
mod summary;

pub use flags::Flags;
pub use log::Log;
pub use model::Model;
pub use serving::Serving;
pub use setup::Setup;
pub use signals::{Signal, Signals};
