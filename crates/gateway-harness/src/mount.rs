//! Which tools a model is shown, and under what names.

use std::collections::BTreeMap;

use gateway_core::retrieval::{BYTES_PER_TOKEN, Hit, Mounter};
use gateway_core::{Found, json};

use crate::{Record, Target, ToolSpec};

pub(crate) const SEARCH_TOOLS: &str = "search_tools";
pub(crate) const READ_RESULT: &str = "read_result";
pub(crate) const QUERY: &str = "query";
pub(crate) const TOKEN: &str = "continuation_token";

/// With the separator and a number, these stay within the 64 characters that providers allow.
const SERVER_LENGTH: usize = 16;
const TOOL_LENGTH: usize = 40;

/// What one search puts in a model's hands.
pub(crate) struct Mount {
    pub(crate) tools: Vec<ToolSpec>,
    /// The names of those that matched and did not fit.
    too_large: Vec<String>,
    unsearched: Vec<String>,
}

impl Mount {
    /// Adds the tools that are new to `names`.
    pub(crate) fn of(found: Found, mounter: Mounter, names: &mut BTreeMap<String, Target>) -> Self {
        let hits =
            Vec::from_iter(found.tools.iter().zip(0..).map(|(it, at)| Hit::new(at, it.score)));
        let cost = |at: usize| {
            let bytes = found.tools.get(at).map_or(0, |it| {
                let description = it.tool.description().unwrap_or_default();
                let schema = it.tool.input_schema();
                it.server.len() + it.tool.name().len() + description.len() + schema.as_str().len()
            });
            bytes.div_ceil(BYTES_PER_TOKEN)
        };
        let mounted = mounter.mount(&hits, &[], &cost);
        let tools = mounted.documents.iter().filter_map(|&at| found.tools.get(at)).map(|it| {
            let target = Target { server: it.server.clone(), tool: it.tool.name().to_owned() };
            ToolSpec {
                name: name(target, names),
                description: it.tool.description().unwrap_or_default().into_owned(),
                input_schema: it.tool.input_schema(),
            }
        });
        let skipped = mounted.skipped.iter().filter_map(|&at| found.tools.get(at));
        Self {
            tools: tools.collect(),
            too_large: skipped.map(|it| it.tool.name().to_owned()).collect(),
            unsearched: found.unsearched.iter().map(|(server, _)| server.clone()).collect(),
        }
    }

    /// The result of `search_tools`.
    pub(crate) fn report(&self) -> String {
        let names = Vec::from_iter(self.tools.iter().map(|tool| &*tool.name));
        let mut text = match names.is_empty() {
            true => "No tool was found. Your tools are as before.".to_owned(),
            false => format!("Your tools are now: {}.", names.join(", ")),
        };
        let remarks =
            [("Too large to load", &self.too_large), ("Servers that are down", &self.unsearched)];
        for (remark, names) in remarks.into_iter().filter(|(_, names)| !names.is_empty()) {
            text += &format!(" {remark}: {}.", names.join(", "));
        }
        text
    }
}

fn name(target: Target, names: &mut BTreeMap<String, Target>) -> String {
    let safe = |text: &str, length| {
        let safe = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
        String::from_iter(text.chars().take(length).map(safe))
    };
    let plain =
        format!("{}__{}", safe(&target.server, SERVER_LENGTH), safe(&target.tool, TOOL_LENGTH));
    let (mut name, mut number) = (plain.clone(), 1);
    while names.get(&name).is_some_and(|other| *other != target) {
        number += 1;
        name = format!("{plain}_{number}");
    }
    names.insert(name.clone(), target);
    name
}

/// The harness's own tools. Their names have no `__`, so they are no server's.
pub(crate) fn own_tools(record: &Record) -> impl Iterator<Item = ToolSpec> + use<> {
    let tool = |name: &str, description: &str, argument: &str| {
        let properties = json!({argument: {"type": "string"}});
        ToolSpec::new(
            name,
            description,
            json!({"type": "object", "properties": properties, "required": [argument]}),
        )
    };
    let search = "Swap your other tools for those that match what you want to do.";
    let is_cut = |text: &str| text.contains(TOKEN) || text.contains("full_result_token");
    let read = record.results().any(|result| is_cut(&result.text));
    let read = read.then(|| tool(READ_RESULT, "Read on in a truncated result.", TOKEN));
    [tool(SEARCH_TOOLS, search, QUERY)].into_iter().chain(read)
}
