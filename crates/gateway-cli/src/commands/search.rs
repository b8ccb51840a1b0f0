//! `search QUERY`.

use std::io::{self, Write};
use std::process::ExitCode;

use gateway_core::retrieval::{Explanation, Signal};
use gateway_core::{Found, Query};
use gateway_process::{Log, Model, Setup};
use serde_json::json;

use super::{conclude, exit_code, first_line, printable, tool_lines};
use crate::args::SearchArgs;

pub(crate) async fn run(setup: &Setup, args: SearchArgs, log: &Log) -> anyhow::Result<ExitCode> {
    let configuration = setup.configuration();
    let model = Model::chosen(setup, &configuration);
    let gateway = setup.start_briefly(configuration, log, |gateway| gateway)?;
    match model.and_then(|model| model.map(Model::load_now).transpose()) {
        Ok(Some(embedder)) => gateway.use_embedder(embedder),
        Ok(None) => {}
        // A closed pipe must not end the command before it has its result.
        Err(why) => _ = writeln!(io::stderr(), "search goes on by words alone: {why:#}"),
    }
    let query = Query::new(args.query.join(" ")).limit(args.limit).explain(args.explain);
    let query = args.server.into_iter().fold(query.wait_for_model(true), Query::server);
    let found = gateway.search(&setup.caller(), &query).await;
    gateway.shutdown().await;

    conclude(exit_code(found.as_ref().is_ok_and(|found| !found.tools.is_empty())), || {
        let mut out = io::stdout().lock();
        match (&found, args.json) {
            (Ok(found), true) => writeln!(out, "{}", as_json(found))?,
            (Ok(found), false) => show(found, &mut anstream::stdout())?,
            (Err(error), true) => writeln!(out, "{}", error.to_json())?,
            (Err(error), false) => writeln!(io::stderr(), "{}", printable(&error.to_string()))?,
        }
        Ok(())
    })
}

fn as_json(found: &Found) -> serde_json::Value {
    let tools = found.tools.iter().map(|hit| {
        let name = hit.tool.name();
        let why = hit
            .explanation
            .as_ref()
            .map(|why| json!({"signals": why.signals, "lift": why.lift, "terms": why.terms}));
        json!({"server": hit.server, "name": name, "score": hit.score, "explanation": why})
    });
    let unsearched = found.unsearched.iter();
    let unsearched =
        unsearched.map(|(server, error)| json!({"server": server, "error": error.to_string()}));
    json!({"tools": tools.collect::<Vec<_>>(), "unsearched": unsearched.collect::<Vec<_>>()})
}

fn show(found: &Found, out: &mut impl Write) -> io::Result<()> {
    let lines = tool_lines(found.tools.iter().map(|hit| (hit.server.as_str(), &*hit.tool)));
    for (line, hit) in lines.iter().zip(&found.tools) {
        writeln!(out, "{line}")?;
        hit.explanation.iter().try_for_each(|why| explain(why, out))?;
    }
    for (_, error) in &found.unsearched {
        writeln!(io::stderr(), "Not searched: {}", printable(&error.to_string()))?;
    }
    if found.tools.is_empty() {
        writeln!(io::stderr(), "No tool that this agent may use matches.")?;
    }
    Ok(())
}

fn explain(why: &Explanation, out: &mut impl Write) -> io::Result<()> {
    let signals = why.signals.iter().map(|part| {
        let signal = match part.signal {
            Signal::Keywords => "keywords",
            Signal::Trigrams => "trigrams",
            Signal::Model => "model",
            Signal::Name => "name",
            _ => "other",
        };
        format!("{signal} {:.0}% (rank {})", part.share * 100.0, part.rank)
    });
    let signals = signals.collect::<Vec<_>>().join(", ");
    writeln!(out, "    score {:.4}: {signals}; lift {:.2}", why.score, why.lift)?;
    let terms = why.terms.iter().map(|term| {
        let (word, other) = (&term.query, &term.matched);
        let word = if word == other { word.clone() } else { format!("{word} → {other}") };
        format!("{} {:.2}", first_line(&word, 60), term.score)
    });
    match terms.collect::<Vec<_>>().join(", ") {
        terms if terms.is_empty() => Ok(()),
        terms => writeln!(out, "    words: {terms}"),
    }
}
