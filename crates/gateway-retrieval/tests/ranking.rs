//! What a search finds, on a small catalog. The queries are model-labelled.

#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "test helpers")]

use gateway_retrieval::limits::{MAX_HITS, MAX_QUERY_BYTES};
use gateway_retrieval::{
    BuildError, Dimensions, Document, Fusion, Index, Options, QueryError, Retriever, Signal,
};
use serde_json::json;

fn catalog() -> Vec<Document> {
    let mut tools = [
        ("repo", "log", "Show the latest commits."),
        ("repo", "read_file", "Read a file of the repository."),
        ("repo", "search_code", "Search the source for a pattern."),
        ("github", "create_issue", "Create an issue in a repository."),
        ("github", "delete_issue", "Delete an issue."),
        ("github", "list_issues", "List the issues of a repository, filtered by label."),
        ("github", "list_issue_types", "List the issue types of an organization."),
        ("github", "mergePullRequest", "Merge a pull request."),
        ("gitlab", "create_issue", "Create an issue in a repository."),
        ("chat", "post_message", "Post a message to a channel."),
        ("chat", "help", ""),
        ("kubernetes", "pods_list", "List the pods in a namespace."),
        ("browser", "navigate", "Navigate to a URL."),
        ("browser", "take_screenshot", "Take a screenshot of the current page."),
        ("calendar", "create_event", "Create an event."),
        ("maps", "tianqi", "根据城市名称查询天气"),
        ("db", "query", "Run one read-only SQL statement and return its rows."),
    ]
    .map(|(server, name, description)| Document::new(server, name, description))
    .to_vec();
    for instance in ["analytics", "billing"] {
        let (name, description) = (format!("query_{instance}"), "Run a SQL query.");
        tools.push(Document::new("db", &name, description).with_instance(instance));
    }
    let schema = json!({"properties": {"codec": {"enum": ["opus", "flac"]}}});
    tools.push(Document::new("media", "convert", "Convert a recording.").with_schema(&schema));
    tools
}

fn search_with(options: &Options, query: &str) -> Vec<String> {
    let tools = catalog();
    let hits = Index::build(&tools, options).unwrap().search(query, 8, &|_| true).unwrap();
    let found = hits.iter().map(|hit| &tools[hit.document]);
    found.map(|tool| format!("{}.{}", tool.server(), tool.name())).collect()
}

fn every_option() -> impl Iterator<Item = Options> {
    [Fusion::Rrf, Fusion::Score].into_iter().flat_map(|fusion| {
        [Dimensions::D4096, Dimensions::D512].map(|dimensions| {
            let mut options = Options::default();
            (options.fusion, options.dimensions) = (fusion, dimensions);
            options
        })
    })
}

#[track_caller]
fn assert_first(query: &str, expected: &str) {
    for options in every_option() {
        let found = search_with(&options, query);
        assert_eq!(found.first().map(String::as_str), Some(expected), "{query}: {found:?}");
    }
}

#[test]
fn everyday_wording_finds_the_tools_own_words() {
    assert_first("who changed this", "repo.log");
    assert_first("get rid of that ticket", "github.delete_issue");
    assert_first("land my PR", "github.mergePullRequest");
    assert_first("what is running in k8s", "kubernetes.pods_list");
}

#[test]
fn chinese_finds_english_tools_and_the_reverse() {
    assert_first("提交记录", "repo.log");
    assert_first("帮我在群里发个消息", "chat.post_message");
    assert_first("给当前网页截个图", "browser.take_screenshot");
    assert_first("在GitLab上新建一个工单", "gitlab.create_issue");
    assert_first("明天天气怎么样", "maps.tianqi");
    assert_first("weather", "maps.tianqi");
}

#[test]
fn traditional_chinese_is_read_as_simplified() {
    assert_first("提交記錄", "repo.log");
    assert_first("幫我給當前網頁截個圖", "browser.take_screenshot");
    assert_first("明天天氣怎麼樣", "maps.tianqi");
}

#[test]
fn the_words_of_an_argument_do_not_outweigh_the_wish() {
    assert_first("post a message saying merge the pull request", "chat.post_message");
    assert_first("read src/browser/screenshot.rs", "repo.read_file");
}

#[test]
fn a_deprecated_tool_and_an_unasked_action_give_way() {
    let first = |tools: [(&str, &str); 2], query| {
        let tools = tools.map(|(name, description)| Document::new("s", name, description));
        let index = Index::build(tools, &Options::default()).unwrap();
        index.search(query, 1, &|_| true).unwrap()[0].document
    };
    let readers =
        [("read_one", "Read a whole file. DEPRECATED."), ("read_two", "Read a whole file. Fast.")];
    assert_eq!(first(readers, "read a file"), 1);
    let jobs = [("kill_job", "For a job."), ("view_job", "For a job.")];
    assert_eq!((first(jobs, "job"), first(jobs, "terminate the job")), (1, 0));
}

#[test]
fn parameters_are_searched() {
    assert_first("flac", "media.convert");
}

#[test]
fn the_shape_of_an_argument_hints_at_the_tool() {
    assert_first("https://example.com", "browser.navigate");
    assert_first("what's in Cargo.toml?", "repo.read_file");
    assert_first("post \"delete the issue\" in #general", "chat.post_message");
}

#[test]
fn one_typing_mistake_is_forgiven() {
    assert_first("screnshot", "browser.take_screenshot");
    assert_first("naviagte", "browser.navigate");
}

#[test]
fn everyday_words_count_for_less_and_are_not_corrected() {
    let tools = [("head", "Print the last lines."), ("shop", "Print the orders, like a receipt.")];
    let tools = tools.map(|(name, description)| Document::new("s", name, description));
    let index = Index::build(tools, &Options::default()).unwrap();
    assert_eq!(index.search("last orders", 8, &|_| true).unwrap()[0].document, 1);
    assert_eq!(index.search("likes", 8, &|_| true).unwrap(), []);
}

#[test]
fn a_word_may_be_written_as_two_and_two_as_one() {
    assert_first("name space", "kubernetes.pods_list");
    assert_first("postmessage now", "chat.post_message");
}

#[test]
fn one_chinese_description_does_not_capture_chinese_queries() {
    assert_first("查询仓库的提交记录", "repo.log");
}

#[test]
fn a_named_tool_comes_first() {
    assert_first("help", "chat.help");
    assert_first("gitlab__create_issue", "gitlab.create_issue");
    assert_first("use repo.log before you create an issue on github", "repo.log");
}

#[test]
fn a_named_server_wins_among_equals() {
    assert_first("open a bug on GitLab", "gitlab.create_issue");
    assert_first("open a bug on GitHub", "github.create_issue");
}

#[test]
fn a_variant_wins_only_when_its_instance_is_named() {
    assert_first("run a sql query", "db.query");
    assert_first("run a sql query on billing", "db.query_billing");
    assert_first("在数仓里执行sql", "db.query_analytics");
}

#[test]
fn a_bare_noun_prefers_reading_to_deleting() {
    assert_first("github issues", "github.list_issues");
}

#[test]
fn nonsense_and_stop_words_find_nothing() {
    for options in every_option() {
        for query in ["zxqv wplk", "could you please", "?!", "鑫犇淼", "\0", "🙂"] {
            assert_eq!(search_with(&options, query), [""; 0], "{query}");
        }
    }
}

#[test]
fn added_synonyms_work_for_words_and_phrases() {
    let mut options = Options::default();
    options.synonyms = vec![vec!["Blue Ledger".into(), "蓝账本".into(), "billing".into()]];
    for query in ["query the blue ledger", "查询蓝账本"] {
        assert_ne!(search_with(&Options::default(), query)[0], "db.query_billing");
        assert_eq!(search_with(&options, query)[0], "db.query_billing");
    }
}

#[test]
fn bad_options_say_what_is_wrong() {
    let build = |options| Index::build(catalog(), &serde_json::from_value(options).unwrap());
    assert_eq!(
        build(json!({"synonyms": [["a", "b"], ["alone"]]})).unwrap_err(),
        BuildError::SynonymGroupSize { group: 1, members: 1 }
    );
    assert_eq!(
        build(json!({"synonyms": [["a", "--"]]})).unwrap_err(),
        BuildError::InvalidSynonym { group: 0, member: 1 }
    );
    let error = serde_json::from_value::<Options>(json!({"dimensions": 100})).unwrap_err();
    assert_eq!(error.to_string(), "dimensions must be 4096 or 512, not 100");
}

#[test]
fn synonyms_may_reach_each_limit_and_not_pass_it() {
    let check = |[groups, members, bytes]: [usize; 3]| {
        let mut options = Options::default();
        options.synonyms = vec![vec!["x".repeat(bytes); members]; groups];
        options.validate()
    };
    for (most, over, error) in [
        ([10_000, 2, 1], [10_001, 2, 1], BuildError::TooManySynonymGroups { groups: 10_001 }),
        ([1, 64, 1], [1, 65, 1], BuildError::SynonymGroupSize { group: 0, members: 65 }),
        ([1, 2, 128], [1, 2, 129], BuildError::InvalidSynonym { group: 0, member: 0 }),
    ] {
        assert_eq!((check(most), check(over)), (Ok(()), Err(error)));
    }
}

#[test]
fn an_endless_catalog_is_refused() {
    let tool = Document::new("files", "read", "");
    let built = Index::build(std::iter::repeat(&tool), &Options::default());
    assert_eq!(built.unwrap_err(), BuildError::TooManyDocuments);
}

#[test]
fn empty_and_oversized_queries_are_errors() {
    let index = Index::build(catalog(), &Options::default()).unwrap();
    assert_eq!(index.search(" \n\u{3000}", 8, &|_| true), Err(QueryError::Empty));
    let bytes = MAX_QUERY_BYTES + 1;
    assert_eq!(index.search(&"x".repeat(bytes), 8, &|_| true), Err(QueryError::TooLong { bytes }));
    assert_eq!(index.search(&"x".repeat(MAX_QUERY_BYTES), 8, &|_| true), Ok(Vec::new()));
}

#[test]
fn hostile_queries_of_the_greatest_length_are_answered() {
    let index = Index::build(catalog(), &Options::default()).unwrap();
    let pieces = ["\"", "' ", " saying . ", "SELECT ", "a/b-", "aB", "#@", "\u{FDFA}", "\u{301}"];
    for piece in pieces.into_iter().chain(["\u{202E}\0", "提交記", "delete ", "(.*)+", "called "])
    {
        let hits = index.explain(&piece.repeat(MAX_QUERY_BYTES / piece.len()), 8, &|_| true);
        assert!(hits.unwrap().iter().all(|hit| hit.score.is_finite()), "{piece}");
    }
}

#[test]
fn a_large_catalog_asks_about_few_documents_and_caps_its_hits() {
    let tools = (0..3000).map(|n| Document::new("files", &format!("read_{n:04}"), "Read a file."));
    let index = Index::build(tools, &Options::default()).unwrap();
    let asked = std::cell::Cell::new(0);
    let counting = |_| {
        asked.set(asked.get() + 1);
        true
    };
    assert_eq!(index.search("read a file", 8, &counting).unwrap().len(), 8);
    assert!(asked.get() <= 200, "asked {} times", asked.get());
    assert_eq!(index.search("read", usize::MAX, &|_| true).unwrap().len(), MAX_HITS);
    assert_eq!(index.search("read", 8, &|at| at == 2999).unwrap()[0].document, 2999);
    assert!(index.memory_bytes() > 3000 * "Read a file.".len());
}

#[test]
fn explain_names_the_signals_and_the_synonym() {
    let index = Index::build(catalog(), &Options::default()).unwrap();
    let first = index.explain("截图", 1, &|_| true).unwrap().remove(0);
    let signals: Vec<_> = first.signals.iter().map(|share| (share.signal, share.rank)).collect();
    assert_eq!(signals, [(Signal::Keywords, 1), (Signal::Trigrams, 1)]);
    assert!((first.signals[0].share - 1.0 / 1.3).abs() < 1e-6);
    assert_eq!((&*first.terms[0].query, &*first.terms[0].matched), ("截图", "screenshot"));
    assert_eq!(json!(first)["signals"][0]["signal"], "keywords");
}
