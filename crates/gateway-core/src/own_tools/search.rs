//! `search_tools`.

use gateway_proxy::wire::{Json, ObjectBuilder, Raw};
use gateway_retrieval::{Hit, Mounter};

use super::arguments::Arguments;
use crate::audit::arguments::head;
use crate::context_cost::tokens;
use crate::operation::Operation;
use crate::search::{self, Query};
use crate::{Error, FoundTool};

const SUMMARY_BYTES: usize = 200;
/// One oversized definition must not fill the context of every search that finds it.
const MAX_DESCRIPTION_BYTES: usize = 16 * 1024;
const MAX_FIELD_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Detail {
    Full,
    Summary,
    Names,
}

impl Detail {
    pub(super) const NAMED: [(&str, Self); 3] =
        [("full", Self::Full), ("summary", Self::Summary), ("names", Self::Names)];
}

pub(super) async fn run(
    operation: &mut Operation<'_>,
    arguments: &Arguments<'_>,
) -> Result<Json, Error> {
    let mut query = Query::new(arguments.required_text("query")?);
    if let Some(server) = arguments.text("server")?.filter(|server| !server.is_empty()) {
        query = query.server(server);
    }
    if let Some(limit) = arguments.integer("limit")? {
        query = query.limit(usize::try_from(limit).unwrap_or(0));
    }
    let detail = arguments.text("detail")?.filter(|text| !text.is_empty()).unwrap_or("full".into());
    let detail = Detail::NAMED.iter().find(|(name, _)| detail.eq_ignore_ascii_case(name));
    let &(_, detail) =
        detail.ok_or_else(|| arguments.invalid("`detail` must be full, summary or names"))?;
    let budget = arguments.token_budget()?;

    let found = search::run(operation, &query).await?;
    let entries: Vec<_> = found.tools.iter().map(|found| entry(found, detail)).collect();
    let hits: Vec<_> =
        found.tools.iter().zip(0..).map(|(tool, at)| Hit::new(at, tool.score)).collect();
    let cost = |at: usize| entries.get(at).map_or(0, |entry| tokens(entry.as_str()));
    let mounted = Mounter::new(hits.len(), budget).mount(&hits, &[], &cost);

    let mut answer = ObjectBuilder::default();
    let shown = mounted.documents.iter().filter_map(|&at| entries.get(at));
    answer.raw("tools", Json::array(shown.map(Json::raw)).raw());
    if budget != usize::MAX {
        answer.value("tokens_used", mounted.tokens).value("truncated", !mounted.skipped.is_empty());
    }
    let omitted = mounted.skipped.iter().filter_map(|&at| found.tools.get(at));
    add_list(&mut answer, "omitted", omitted.map(|found| entry(found, Detail::Names)));
    let unsearched = found.unsearched.iter().map(|(server, error)| {
        ObjectBuilder::default().string("server", server).string("error", error.message()).build()
    });
    add_list(&mut answer, "unsearched", unsearched);
    Ok(answer.build())
}

/// Adds nothing for an empty list.
fn add_list(answer: &mut ObjectBuilder, key: &str, items: impl Iterator<Item = Json>) {
    let items: Vec<_> = items.collect();
    if !items.is_empty() {
        answer.raw(key, Json::array(items.iter().map(Json::raw)).raw());
    }
}

fn entry(found: &FoundTool, detail: Detail) -> Json {
    let mut entry = ObjectBuilder::default();
    entry.string("server", &found.server).string("name", found.tool.name());
    if found.server_failed {
        entry.string("server_status", "failed");
    }
    let fields = found.tool.definition().raw().object().unwrap_or_default();
    let description = fields.get("description").and_then(Raw::string).unwrap_or_default();
    if detail == Detail::Summary {
        entry.string("description", &summary(&description));
        if found.tool.read_only_hint() {
            entry.value("readOnlyHint", true);
        }
    } else if detail == Detail::Full {
        let mut cut = Vec::new();
        for member in fields.members() {
            match &*member.key() {
                "server" | "name" | "server_status" | "cut" => {}
                "description" if description.len() > MAX_DESCRIPTION_BYTES => {
                    entry.string("description", head(&description, MAX_DESCRIPTION_BYTES));
                    cut.push(format!("description is cut to {MAX_DESCRIPTION_BYTES} bytes"));
                }
                key if member.value().as_str().len() > MAX_FIELD_BYTES && key != "description" => {
                    cut.push(format!("{} is left out for its size", head(key, SUMMARY_BYTES)));
                }
                _ => drop(entry.member(member)),
            }
        }
        if !cut.is_empty() {
            entry.string("cut", &format!("{}; get_server_tools has all", cut.join("; ")));
        }
    }
    entry.build()
}

/// The start of the first paragraph, on one line.
fn summary(description: &str) -> String {
    let paragraph = description.trim_start().lines().take_while(|line| !line.trim().is_empty());
    let words = paragraph.flat_map(str::split_whitespace).take(SUMMARY_BYTES);
    let line = words.collect::<Vec<_>>().join(" ");
    let ellipsis = if line.len() > SUMMARY_BYTES { "…" } else { "" };
    format!("{}{ellipsis}", head(&line, SUMMARY_BYTES))
}
