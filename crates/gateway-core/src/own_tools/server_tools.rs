//! `get_server_tools`.

use std::collections::HashSet;

use gateway_policy::Pattern;
use gateway_proxy::wire::{Json, ObjectBuilder};

use super::arguments::Arguments;
use super::tokens;
use crate::operation::Operation;
use crate::{Error, catalog};

const MAX_PATTERN_BYTES: usize = 256;
const MAX_NAMES: usize = 10_000;

pub(super) async fn run(
    operation: &mut Operation<'_>,
    arguments: &Arguments<'_>,
) -> Result<Json, Error> {
    let server = arguments.required_text("server")?;
    let (names, pattern) = (names(arguments)?, pattern(arguments)?);
    let budget = arguments.token_budget()?;

    let offer = catalog::server_tools(operation, &server, false).await?;
    let wanted = offer.tools.iter().filter(|tool| {
        (names.is_empty() || names.contains(tool.name()))
            && pattern.as_ref().is_none_or(|pattern| pattern.matches(tool.name()))
    });
    let (mut definitions, mut used, mut truncated) = (Vec::new(), 0, false);
    for tool in wanted {
        let cost = tokens::estimate(tool);
        truncated = used + cost > budget;
        if truncated {
            break;
        }
        used += cost;
        definitions.push(tool.definition().raw());
    }
    Ok(ObjectBuilder::default()
        .raw("tools", Json::array(definitions.iter().copied()).raw())
        .string("server", &server)
        .value("total_available", offer.total)
        .value("returned", definitions.len())
        .value("tokens_used", used)
        .value("truncated", truncated)
        .build())
}

/// Comma-separated, or the array that models often send instead.
fn names(arguments: &Arguments<'_>) -> Result<HashSet<String>, Error> {
    let names: Option<Vec<String>> = match arguments.raw("names").filter(|raw| raw.is_array()) {
        Some(array) => array.items(MAX_NAMES).and_then(|items| {
            items.into_iter().map(|item| item.string().map(Into::into)).collect()
        }),
        None => {
            let text = arguments.text("names")?.unwrap_or_default();
            Some(text.split(',').take(MAX_NAMES + 1).map(|name| name.trim().to_owned()).collect())
        }
    };
    let wrong = || {
        arguments
            .invalid(&format!("`names` must be at most {MAX_NAMES} names, with commas between"))
    };
    let names = names.filter(|names| names.len() <= MAX_NAMES).ok_or_else(wrong)?;
    Ok(names.into_iter().filter(|name| !name.is_empty()).collect())
}

fn pattern(arguments: &Arguments<'_>) -> Result<Option<Pattern>, Error> {
    match arguments.text("pattern")? {
        Some(text) if text.len() > MAX_PATTERN_BYTES || text.contains('[') => {
            let problem = format!(
                "`pattern` takes up to {MAX_PATTERN_BYTES} bytes, with `*` and `?` as its only wildcards"
            );
            Err(arguments.invalid(&problem))
        }
        text => Ok(text.map(|text| Pattern::new(&text))),
    }
}
