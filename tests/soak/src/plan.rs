//! What a seed decides: each call, its client, and the call at which each fault begins.

use std::collections::BTreeMap;
use std::ops::Range;

/// A request's id is its call's number times this, plus its step in that call.
pub(crate) const STEPS: u64 = 10;
/// Every fault comes once for this many calls, and at least once.
const CALLS_PER_ROUND: u64 = 50_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Server {
    /// Over stdio, with a handshake.
    Alpha,
    /// Over stdio, without one. Its secret is a credential in a file.
    Beta,
    /// Over HTTP, in both eras.
    Web,
    /// Denied to everybody.
    Vault,
}

impl Server {
    pub(crate) const ALLOWED: [Self; 3] = [Self::Alpha, Self::Beta, Self::Web];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Alpha => "alpha",
            Self::Beta => "beta",
            Self::Web => "web",
            Self::Vault => "vault",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Route {
    /// A stdio gateway of the client's own.
    Stdio,
    /// The same, but its client vanishes and begins again.
    Fickle,
    Replica(usize),
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Profile {
    pub(crate) name: &'static str,
    pub(crate) route: Route,
    pub(crate) revision: &'static str,
    pub(crate) agent: &'static str,
    pub(crate) takes_forms: bool,
}

pub(crate) const MODERN: &str = "2026-07-28";

const fn profile(
    name: &'static str,
    route: Route,
    revision: &'static str,
    agent: &'static str,
    takes_forms: bool,
) -> Profile {
    Profile { name, route, revision, agent, takes_forms }
}

pub(crate) static CLIENTS: [Profile; 7] = [
    profile("stdio-legacy", Route::Stdio, "2025-06-18", "ann", true),
    profile("stdio-modern", Route::Stdio, MODERN, "bob", true),
    profile("stdio-fickle", Route::Fickle, "2024-11-05", "ann", false),
    profile("http-legacy-0", Route::Replica(0), "2025-11-25", "ann", true),
    profile("http-legacy-1", Route::Replica(1), "2025-03-26", "bob", false),
    profile("http-modern-0", Route::Replica(0), MODERN, "bob", true),
    profile("http-modern-1", Route::Replica(1), MODERN, "ann", true),
];

impl Profile {
    pub(crate) fn is_modern(&self) -> bool {
        self.revision == MODERN
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Read,
    /// Not safe to repeat.
    Write,
    Cached,
    Flow,
    Describe,
    /// The tool fails by itself.
    Failing,
    Approved,
    Declined,
    Denied,
    /// Allowed by one edition of the rules, and denied by the next.
    Revoked,
    /// The client cancels it, or leaves.
    Abandoned,
    /// It carries a fault to a server.
    Fault,
}

/// Of a thousand calls.
const MIX: [(Kind, u64); 11] = [
    (Kind::Read, 370),
    (Kind::Write, 300),
    (Kind::Cached, 120),
    (Kind::Flow, 40),
    (Kind::Describe, 10),
    (Kind::Failing, 10),
    (Kind::Approved, 8),
    (Kind::Declined, 2),
    (Kind::Denied, 100),
    (Kind::Revoked, 25),
    (Kind::Abandoned, 15),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mishap {
    Crash,
    Hang,
    Junk,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum File {
    Servers,
    Rules,
    Settings,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fault {
    Server(Server, Mishap),
    Reloaded(File),
    Broken(File),
    CredentialRotated,
    ClientHangsUp,
    GatewayKilled,
    RedisRestarted,
    RedisEmptied,
}

impl Fault {
    pub(crate) fn all() -> Vec<Self> {
        let mut all = vec![
            Self::CredentialRotated,
            Self::ClientHangsUp,
            Self::GatewayKilled,
            Self::RedisRestarted,
            Self::RedisEmptied,
        ];
        for server in Server::ALLOWED {
            all.extend(
                [Mishap::Crash, Mishap::Hang, Mishap::Junk].map(|it| Self::Server(server, it)),
            );
        }
        for file in [File::Servers, File::Rules, File::Settings] {
            all.extend([Self::Reloaded(file), Self::Broken(file)]);
        }
        all
    }
}

/// SplitMix64.
pub(crate) struct Dice(u64);

impl Dice {
    fn new(seed: u64, stream: u64) -> Self {
        Self(Self(Self(seed).next() ^ stream).next())
    }

    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub(crate) fn below(&mut self, bound: u64) -> u64 {
        self.next() % bound
    }

    pub(crate) fn one_in(&mut self, count: u64) -> bool {
        self.below(count) == 0
    }

    pub(crate) fn pick<T: Copy, const N: usize>(&mut self, choices: [T; N]) -> T {
        choices[self.below(N as u64) as usize]
    }
}

/// One call: a request, or the few that an approval takes.
pub(crate) struct Call {
    pub(crate) number: u64,
    pub(crate) client: &'static Profile,
    pub(crate) kind: Kind,
    pub(crate) server: Server,
    /// For its details.
    pub(crate) dice: Dice,
}

impl Call {
    /// Numbers begin at 1.
    pub(crate) fn drawn(seed: u64, number: u64) -> Self {
        let mut dice = Dice::new(seed, number);
        let client = dice.pick(CLIENTS.each_ref());
        let (roll, mut sum) = (dice.below(1000), 0);
        let kind = MIX.into_iter().find(|(_, share)| {
            sum += share;
            roll < sum
        });
        let server = dice.pick(Server::ALLOWED);
        Self { number, client, kind: kind.map_or(Kind::Read, |(kind, _)| kind), server, dice }
    }

    pub(crate) fn id(&self) -> u64 {
        self.number * STEPS
    }
}

/// The faults, under the numbers of the calls that they replace. Each round has all of them, in
/// an order of its own.
pub(crate) fn schedule(seed: u64, calls: Range<u64>) -> BTreeMap<u64, Fault> {
    let (mut dice, mut faults) = (Dice::new(seed, 0), Vec::new());
    for _ in 0..(calls.end - calls.start).div_ceil(CALLS_PER_ROUND) {
        let mut round = Fault::all();
        round.sort_by_cached_key(|_| dice.next());
        faults.extend(round);
    }
    let span = (calls.end - calls.start) / faults.len() as u64;
    let starts = calls.step_by(span as usize);
    starts.zip(faults).map(|(start, fault)| (start + dice.below(span), fault)).collect()
}
