//! A number that a child passes to all its descendants.
//!
//! On Linux it is the soft limit on file locks, which the kernel stopped enforcing in 2.4.25.
//! Unlike a process group or a variable, a limit survives `setsid` and a cleared environment, and
//! `/proc` shows it, so even a daemonised grandchild can be found. Elsewhere it is a variable.

use std::hash::{BuildHasher as _, RandomState};

use tokio::process::Command;

/// A set bit that no real limit has, 30 bits of lineage, and 32 random bits for this one child.
#[derive(Clone, Copy)]
pub(super) struct Mark(pub(super) u64);

impl Mark {
    pub(super) fn new(lineage: u32) -> Self {
        let random = RandomState::new().hash_one(std::process::id()) & u64::from(u32::MAX);
        Self(Self::prefix(lineage) << 32 | random)
    }

    pub(super) fn is_of(self, lineage: u32) -> bool {
        self.0 >> 32 == Self::prefix(lineage)
    }

    fn prefix(lineage: u32) -> u64 {
        u64::from(1 << 30 | lineage & ((1 << 30) - 1))
    }
}

#[cfg(target_os = "linux")]
impl Mark {
    pub(super) fn inherited() -> Option<Self> {
        rustix::process::getrlimit(rustix::process::Resource::Locks).current.map(Self)
    }

    #[expect(unsafe_code, reason = "the mark must be set before the child can start its own")]
    pub(super) fn put_on(self, command: &mut Command) {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let limit = Rlimit { current: Some(self.0), ..getrlimit(Resource::Locks) };
        let set = move || {
            // Under a lower hard limit the child stays unmarked, and its group is still ended.
            let _ = setrlimit(Resource::Locks, limit);
            Ok(())
        };
        // SAFETY: between fork and exec the closure makes one system call on a copied value.
        // It neither allocates nor takes a lock.
        unsafe { command.pre_exec(set) };
    }
}

#[cfg(not(target_os = "linux"))]
impl Mark {
    const VARIABLE: &str = "AGENT_MCP_GATEWAY_MARK";

    pub(super) fn inherited() -> Option<Self> {
        std::env::var(Self::VARIABLE).ok()?.parse().ok().map(Self)
    }

    pub(super) fn put_on(self, command: &mut Command) {
        command.env(Self::VARIABLE, self.0.to_string());
    }
}
