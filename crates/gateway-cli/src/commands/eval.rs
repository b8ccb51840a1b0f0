//! `search --eval DIR`.

use std::io::{self, Write as _};
use std::path::Path;
use std::process::ExitCode;

use gateway_core::retrieval::eval::Set;
use gateway_core::retrieval::{Index, VectorStore};
use gateway_process::{Model, Setup};

pub(crate) fn run(setup: &Setup, folder: &Path, json: bool) -> anyhow::Result<ExitCode> {
    let configuration = setup.settings_alone();
    configuration.check()?;
    let set = Set::load(folder)?;
    let mut index = Index::build(set.documents().to_vec(), &configuration.search_options())?;
    // Figures without the chosen model would mislead, so here its failure is an error.
    if let Some(model) = Model::chosen(setup, &configuration)? {
        let vectors = VectorStore::new(setup.state_dir().join("vectors"));
        index = index.with_embedder(model.load_now()?, Some(&vectors))?;
    }
    let report = set.evaluate(&index)?;

    let mut out = io::stdout().lock();
    if json {
        writeln!(out, "{}", serde_json::to_string(&report)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    writeln!(out, "{} tools", set.documents().len())?;
    writeln!(out, "         queries   acc@1  recall@3   hit@8  MRR@10")?;
    let languages = report.english.zip(report.chinese).into_iter();
    let languages = languages.flat_map(|(en, zh)| [("English", en), ("Chinese", zh)]);
    for (label, metrics) in languages.chain([("all", report.overall)]) {
        let [first, three, eight] =
            [metrics.acc_at_1, metrics.recall_at_3, metrics.hit_at_8].map(|share| share * 100.0);
        writeln!(
            out,
            "{label:8}{:8}{first:7.1}%{three:9.1}%{eight:7.1}%{:8.3}",
            metrics.queries, metrics.mrr_at_10
        )?;
    }
    Ok(ExitCode::SUCCESS)
}
