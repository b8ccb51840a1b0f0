//! The methods that a client may call, in each era.

use gateway_proxy::Listing;
use gateway_proxy::wire::Era;

#[derive(Clone, Copy)]
pub(super) enum Method {
    Local(Local),
    Work(Work),
}

/// Those that are answered at once.
#[derive(Clone, Copy)]
pub(super) enum Local {
    Initialize,
    Discover,
    Ping,
    SetLevel,
    Unsubscribe,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Work {
    CallTool,
    ListTools,
    Listen,
    Feature(Feature),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Feature {
    List(Listing),
    GetPrompt,
    Read,
    Subscribe,
    Complete,
    /// One of the methods that name a task.
    Task(&'static str),
}

impl Method {
    pub(super) fn of(name: &str, era: Era) -> Option<Self> {
        let feature = |feature| Self::Work(Work::Feature(feature));
        Some(match (name, era) {
            ("tools/call", _) => Self::Work(Work::CallTool),
            ("tools/list", _) => Self::Work(Work::ListTools),
            ("subscriptions/listen", _) => Self::Work(Work::Listen),
            ("server/discover", _) => Self::Local(Local::Discover),
            ("prompts/list", _) => feature(Feature::List(Listing::Prompts)),
            ("prompts/get", _) => feature(Feature::GetPrompt),
            ("resources/list", _) => feature(Feature::List(Listing::Resources)),
            ("resources/templates/list", _) => feature(Feature::List(Listing::Templates)),
            ("resources/read", _) => feature(Feature::Read),
            ("completion/complete", _) => feature(Feature::Complete),
            ("tasks/get", _) => feature(Feature::Task("tasks/get")),
            ("tasks/cancel", _) => feature(Feature::Task("tasks/cancel")),
            ("tasks/update", Era::Modern) => feature(Feature::Task("tasks/update")),
            ("tasks/result", Era::Legacy) => feature(Feature::Task("tasks/result")),
            ("initialize", Era::Legacy) => Self::Local(Local::Initialize),
            ("ping", Era::Legacy) => Self::Local(Local::Ping),
            ("logging/setLevel", Era::Legacy) => Self::Local(Local::SetLevel),
            ("resources/subscribe", Era::Legacy) => feature(Feature::Subscribe),
            ("resources/unsubscribe", Era::Legacy) => Self::Local(Local::Unsubscribe),
            _ => return None,
        })
    }
}

impl Work {
    /// Its name in the audit log.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::CallTool => "tools/call",
            Self::ListTools => "tools/list",
            Self::Listen => "subscriptions/listen",
            Self::Feature(Feature::List(listing)) => listing.method(),
            Self::Feature(Feature::GetPrompt) => "prompts/get",
            Self::Feature(Feature::Read) => "resources/read",
            Self::Feature(Feature::Subscribe) => "resources/subscribe",
            Self::Feature(Feature::Complete) => "completion/complete",
            Self::Feature(Feature::Task(method)) => method,
        }
    }
}
