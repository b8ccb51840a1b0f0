//! Tools for flows to call.

use std::sync::Mutex;

use gateway_flow::{Call, Flow, Limits, RawValue, Reply, ToolCaller, async_trait};

/// A flow under limits that keep one run short. `None` too if it depends on the clock.
pub fn parse(definition: &str) -> Option<Flow> {
    let mut limits = Limits::default();
    (limits.max_calls, limits.max_value_bytes, limits.max_run_bytes) = (500, 8 << 10, 16 << 20);
    Flow::parse_with(definition, limits).ok().filter(|_| !definition.contains("timeout"))
}

/// A call that was made.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Made {
    pub node: String,
    pub item: Option<usize>,
    pub server: String,
    pub tool: String,
    pub args: String,
}

/// Each tool answers with its arguments, except that `fail` fails.
#[derive(Default)]
pub struct Echo {
    asks: bool,
    made: Mutex<Vec<Made>>,
}

impl Echo {
    /// Every call first waits for approval.
    pub fn asking() -> Self {
        Self { asks: true, ..Self::default() }
    }

    /// The calls so far, sorted.
    pub fn made(&self) -> Vec<Made> {
        let mut made = self.made.lock().unwrap().clone();
        made.sort();
        made
    }
}

#[async_trait]
impl ToolCaller for Echo {
    async fn call(&self, call: Call<'_>) -> Reply {
        if self.asks {
            match call.approval {
                None => return Reply::NeedsApproval(call.args.to_owned()),
                Some(approved) => assert_eq!(approved.get(), call.args.get()),
            }
        }
        let [node, server, tool, args] =
            [call.node, call.server, call.tool, RawValue::get(call.args)].map(str::to_owned);
        self.made.lock().unwrap().push(Made { node, item: call.item, server, tool, args });
        if call.tool == "fail" { Reply::failed("no") } else { Reply::Value(call.args.to_owned()) }
    }
}
