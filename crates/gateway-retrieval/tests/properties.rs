//! What holds for every catalog and query.

#![expect(clippy::unwrap_used, reason = "test helpers")]

use std::cell::RefCell;

use gateway_retrieval::{Document, Fusion, Hit, Index, Mounter, Options, Retriever};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// Few words, so that ties are common.
const WORDS: [&str; 10] =
    ["read", "file", "delete", "issue", "list", "log", "zebra", "提交", "记录", "readFile"];

fn words(most: usize) -> impl Strategy<Value = String> {
    vec(select(&WORDS[..]), 1..=most).prop_map(|words| words.join("_"))
}

fn catalog() -> impl Strategy<Value = Vec<Document>> {
    vec((words(1), words(2), words(3)), 0..250).prop_map(|tools| {
        let numbered = tools.iter().enumerate();
        numbered.map(|(n, t)| Document::new(&t.0, &format!("{}_{n}", t.1), &t.2)).collect()
    })
}

fn index<'a>(tools: impl IntoIterator<Item = &'a Document>, fusion: Fusion) -> Index {
    let mut options = Options::default();
    options.fusion = fusion;
    Index::build(tools, &options).unwrap()
}

fn fusion() -> impl Strategy<Value = Fusion> {
    select(&[Fusion::Rrf, Fusion::Score][..])
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(60),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn order_of_input_changes_nothing(tools in catalog(), query in words(3), fusion in fusion()) {
        let forward = index(&tools, fusion).search(&query, 50, &|_| true)?;
        let backward = index(tools.iter().rev(), fusion).search(&query, 50, &|_| true)?;
        let mirrored = backward.iter().map(|hit| Hit::new(tools.len() - 1 - hit.document, hit.score));
        prop_assert_eq!(&forward, &mirrored.collect::<Vec<_>>());

        let key = |hit: &Hit| (-hit.score, tools[hit.document].server(), tools[hit.document].name());
        prop_assert!(forward.is_sorted_by_key(key));
    }

    #[test]
    fn hidden_documents_take_no_place_and_no_rank(
        tools in catalog(),
        query in words(3),
        fusion in fusion(),
        one_in in 1_usize..40,
    ) {
        let index = index(&tools, fusion);
        let asked = RefCell::new(vec![0; tools.len()]);
        let allowed = |document: usize| {
            asked.borrow_mut()[document] += 1;
            document.is_multiple_of(one_in)
        };
        let hits = index.explain(&query, 8, &allowed)?;
        prop_assert!(asked.borrow().iter().all(|&times| times <= 1));
        prop_assert!(hits.iter().all(|hit| hit.document.is_multiple_of(one_in)));

        let all = index.explain(&query, 1000, &|_| true)?;
        let visible: Vec<_> = all.iter().filter(|hit| hit.document.is_multiple_of(one_in)).collect();
        let with_words = visible.iter().filter(|hit| !hit.terms.is_empty()).count();
        prop_assert!(hits.len() >= with_words.min(8));
        for share in hits.iter().flat_map(|hit| &hit.signals) {
            let rivals = visible.iter().flat_map(|hit| &hit.signals);
            let better = rivals.filter(|rival| rival.signal == share.signal && rival.raw > share.raw);
            prop_assert_eq!(share.rank, better.count() + 1);
        }
    }

    #[test]
    fn explain_agrees_with_search(tools in catalog(), query in words(3), fusion in fusion()) {
        let index = index(&tools, fusion);
        let (hits, explained) =
            (index.search(&query, 5, &|_| true)?, index.explain(&query, 20, &|_| true)?);
        let first = explained.iter().take(5).map(|hit| Hit::new(hit.document, hit.score));
        prop_assert_eq!(hits, first.collect::<Vec<_>>());
        for hit in explained {
            let total: f32 = hit.signals.iter().map(|share| share.share).sum();
            prop_assert!((total - 1.0).abs() < 1e-4);
        }
    }

    #[test]
    fn any_text_gives_finite_scores(texts in vec("(\\PC|[ -~\n\0İßǅ“”的提]){0,40}", 2..40)) {
        let tools: Vec<_> = texts
            .windows(2)
            .map(|pair| Document::new(&pair[0], &pair[1], &pair.concat()).with_instance(&pair[0]))
            .collect();
        let index = index(&tools, Fusion::Score);
        for query in texts.iter().filter(|text| !text.trim().is_empty()) {
            let hits = index.explain(query, 8, &|_| true)?;
            prop_assert!(hits.iter().all(|hit| hit.score.is_finite() && hit.score > 0.0));
        }
    }

    #[test]
    fn mounting_keeps_to_its_bounds(
        costs in vec(0_usize..1500, 20),
        ranked in vec(0_usize..20, 0..30),
        pinned in vec(0_usize..20, 0..4),
    ) {
        let hits: Vec<_> = ranked.iter().map(|&document| Hit::new(document, 1.0)).collect();
        let mounted = Mounter::default().mount(&hits, &pinned, &|document| costs[document]);
        let found: Vec<_> = mounted.documents.iter().filter(|at| !pinned.contains(at)).collect();
        let spent: usize = found.iter().map(|&&document| costs[document]).sum();
        prop_assert!(pinned.iter().all(|document| mounted.documents.contains(document)));
        prop_assert!(found.len() + mounted.skipped.len() <= 8 && spent <= 2048);
        prop_assert!(mounted.skipped.iter().all(|&document| spent + costs[document] > 2048));
        prop_assert_eq!(mounted.tokens, mounted.documents.iter().map(|&at| costs[at]).sum::<usize>());
    }
}
