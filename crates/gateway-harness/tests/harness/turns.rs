//! What is mounted, what is called, and where a run ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use gateway_core::{AuditRecord, AuditSink};
use gateway_core::{BoxError, Caller, ErrorCode, FileKind, FnTool, Gateway, Verdict, json};
use gateway_harness::{EchoModel, Error, Harness, ModelClient, Reply, Request, ScriptedModel};
use gateway_harness::{Record, Status, async_trait};

use crate::shop::{Shop, after, call, results, rules};

#[tokio::test]
async fn a_model_gets_the_best_allowed_tools_and_can_swap_them() {
    for shop in Shop::both().await {
        let search = |query| Reply::call("search_tools", json!({"query": query}));
        let script =
            [search("zzzzqq"), search("forecast"), call("shop__weather"), Reply::text("Rain.")];
        let record = shop.scripted(script).await.top_k(1).run("count the money").await.unwrap();
        let mounted = Vec::from_iter(record.steps.iter().map(|step| step.mounted.join(" ")));
        let (first, then) = ("shop__stock search_tools", "shop__weather search_tools");
        assert_eq!(mounted, [first, first, then, then]);
        let told = [
            "No tool was found. Your tools are as before.",
            "Your tools are now: shop__weather.",
            "weather ran.",
        ];
        assert_eq!(results(&record), told);
        assert_eq!((record.answer(), shop.ran()), (Some("Rain."), vec!["weather"]));
    }
}

#[derive(Default)]
struct Searches(AtomicUsize);

impl AuditSink for Searches {
    fn record(&self, record: &AuditRecord<'_>) {
        self.0.fetch_add(usize::from(record.operation == "search_tools"), Ordering::Relaxed);
    }
}

#[tokio::test]
async fn a_models_search_serves_its_next_turn_unless_a_call_follows() {
    let search = Reply::call("search_tools", json!({"query": "stock"}));
    for (reply, expected) in [(search.clone(), 2), (search.and_call("shop__stock", "{}"), 3)] {
        let searches = Arc::new(Searches::default());
        let gateway = Gateway::builder().tool("shop", FnTool::new("stock", "", async |()| Ok(1)));
        let gateway = gateway.rules(rules(&[])).audit(Arc::clone(&searches)).build().unwrap();
        let model = ScriptedModel::new([reply, Reply::text("")]);
        let record =
            Harness::local(gateway, Caller::bound("clerk"), model).run("zzzzqq").await.unwrap();
        assert_eq!(record.steps[1].mounted, ["shop__stock", "search_tools"]);
        assert_eq!(searches.0.load(Ordering::Relaxed), expected);
    }
}

#[tokio::test]
async fn the_budget_limits_what_is_mounted_and_a_search_names_what_did_not_fit() {
    let shop = Shop::local();
    let mounted = async |budget| {
        let harness = shop.harness(EchoModel).await.budget(budget);
        let record = harness.run("stock forecast history").await.unwrap();
        assert_eq!(record.answer(), Some("stock forecast history"));
        record.steps[0].mounted.len()
    };
    assert_eq!([mounted(0).await, mounted(30).await, mounted(2048).await], [1, 2, 4]);

    let script = [Reply::call("search_tools", json!({"query": "forecast"})), Reply::text("")];
    let record = shop.scripted(script).await.budget(1).run("stock").await.unwrap();
    assert!(results(&record)[0].ends_with("Too large to load: weather."), "{record:?}");
}

#[tokio::test]
async fn a_run_stops_after_eight_steps_and_a_harness_with_more_goes_on() {
    let shop = Shop::local();
    let script = std::iter::repeat_n(call("shop__stock"), 9).chain([Reply::text("Done.")]);
    let harness = shop.harness(ScriptedModel::new(script)).await;
    let record = harness.run("stock").await.unwrap();
    assert_eq!((&record.status, record.answer(), shop.ran().len()), (&Status::OutOfSteps, None, 8));

    let record = after(&harness.clone().max_steps(10), &record, Verdict::Pending).await;
    assert_eq!((record.answer(), shop.ran().len()), (Some("Done."), 9));
    assert_eq!(after(&harness, &record, Verdict::Pending).await, record);
}

#[tokio::test]
async fn a_models_mistakes_are_told_to_it() {
    for shop in Shop::both().await {
        let mistakes = call("shop__safe")
            .and_call("shop__stock", "{'a': 1")
            .and_call("shop__stock", "[1]")
            .and_call("search_tools", "{}")
            .and_call("read_result", "{}")
            .and_call("shop__stock", " ");
        let record = shop.scripted([mistakes, Reply::text("")]).await.run("stock").await.unwrap();
        let expected = [
            "!You have no such tool",
            "!Not run: the arguments are not JSON",
            r#"!{"error":{"code":"INVALID_ARGUMENTS""#,
            r#"!{"error":{"code":"INVALID_ARGUMENTS""#,
            r#"!{"error":"#,
            "stock ran.",
        ];
        assert_eq!(results(&record).len(), expected.len());
        for (result, start) in results(&record).iter().zip(expected) {
            assert!(result.starts_with(start), "{result}");
        }
        assert_eq!(shop.ran(), ["stock"]);
    }
}

#[tokio::test]
async fn a_turn_makes_at_most_64_calls() {
    let shop = Shop::local();
    let many = (0..65).fold(Reply::default(), |reply, _| reply.and_call("shop__stock", "{}"));
    let record = shop.scripted([many, Reply::text("")]).await.run("stock").await.unwrap();
    assert_eq!(shop.ran().len(), 64);
    assert_eq!(results(&record)[64], "!Not run: a turn has at most 64 calls.");
}

#[tokio::test]
async fn a_tool_that_is_revoked_during_a_run_is_neither_mounted_nor_run() {
    for shop in Shop::both().await {
        let script = [call("shop__stock"), call("shop__stock"), Reply::text("")];
        let harness = shop.scripted(script).await;
        let record = harness.clone().max_steps(1).run("items in stock").await.unwrap();
        shop.gateway.reload_from(FileKind::Rules, rules(&["stock"])).await.unwrap();
        let record = after(&harness, &record, Verdict::Pending).await;
        assert!(!record.steps[1].mounted.contains(&"shop__stock".into()));
        assert!(results(&record)[1].contains("DENIED_BY_POLICY"));
        assert_eq!(shop.ran(), ["stock"]);
    }
}

#[tokio::test]
async fn an_error_keeps_the_run_so_that_no_call_is_repeated() {
    let shop = Shop::local();
    let error = shop.scripted([call("shop__stock")]).await.run("stock").await.unwrap_err();
    assert_eq!(error.to_string(), "the model failed: the script has only 1 replies");
    assert_eq!(error.record.status, Status::Unfinished);

    let harness = shop.scripted([call("shop__stock"), Reply::text("Done.")]).await;
    assert_eq!(after(&harness, &error.record, Verdict::Pending).await.answer(), Some("Done."));
    assert_eq!(shop.ran(), ["stock"]);

    let stranger = Harness::local(shop.gateway.clone(), Caller::bound("nobody"), EchoModel);
    let error = stranger.run("stock").await.unwrap_err().error;
    assert!(matches!(error, Error::Gateway(it) if it.code() == ErrorCode::InvalidAgentId));
}

#[tokio::test]
async fn a_cancelled_run_keeps_its_record_and_does_not_repeat_the_call_in_flight() {
    let started = Arc::new(tokio::sync::Notify::new());
    let notify = started.clone();
    let hang = move |()| {
        notify.notify_one();
        std::future::pending::<Result<(), BoxError>>()
    };
    let gateway = Gateway::builder().tool("shop", FnTool::new("stock", "", hang)).rules(rules(&[]));
    let model = ScriptedModel::new([call("shop__stock"), Reply::text("Done.")]);
    let harness = Harness::local(gateway.build().unwrap(), Caller::bound("clerk"), model);
    let mut record = Record::new("stock");
    tokio::select! {
        ended = harness.resume(&mut record) => panic!("{ended:?}"),
        () = started.notified() => {}
    }
    harness.resume(&mut record).await.unwrap();
    assert!(
        results(&record)[0].starts_with("!The call was cancelled") && record.answer().is_some()
    );
}

#[tokio::test]
async fn a_task_may_be_longer_than_a_query() {
    let task = format!("forecast {}", "é".repeat(100_000));
    let record = Shop::local().harness(EchoModel).await.run(&*task).await.unwrap();
    assert_eq!((record.answer(), &*record.steps[0].mounted[0]), (Some(&*task), "shop__weather"));
}

/// Calls `history`, and reads on for as long as there is more.
struct Reader;

#[async_trait]
impl ModelClient for Reader {
    async fn respond(&self, request: Request<'_>) -> Result<Reply, BoxError> {
        let can_read = request.tools.iter().any(|tool| tool.name == "read_result");
        assert_eq!(can_read, !request.steps.is_empty());
        let Some(step) = request.steps.last() else { return Ok(call("shop__history")) };
        let page = &step.reply.calls[0].result.as_ref().unwrap().text;
        Ok(match serde_json::from_str::<serde_json::Value>(page.lines().last().unwrap()) {
            Ok(notice) if notice["continuation_token"].is_string() => {
                Reply::call("read_result", notice)
            }
            _ => Reply::text("Read."),
        })
    }
}

#[tokio::test]
async fn a_shortened_result_can_be_read_to_its_end() {
    for shop in Shop::both().await {
        let record = shop.harness(Reader).await.run("history").await.unwrap();
        assert!(record.steps.len() > 2 && record.answer().is_some(), "{record:?}");
        assert_eq!(results(&record).concat().matches("ran.").count(), 300);
    }
}

#[tokio::test]
async fn names_that_would_be_the_same_are_told_apart() {
    let (mut builder, long) = (Gateway::builder(), "x".repeat(100));
    let tools = ["a.b".to_owned(), "a/b".to_owned(), format!("{long}1"), format!("{long}2")];
    for name in &tools {
        let said = name.clone();
        let run = move |()| std::future::ready(Ok(said.clone()));
        builder = builder.tool("my shop", FnTool::new(name, "Counts stock", run));
    }
    let gateway = builder.rules(rules(&[])).build().unwrap();
    let harness = |model| Harness::local(gateway.clone(), Caller::bound("clerk"), model);
    let record = harness(ScriptedModel::new([Reply::text("")])).run("stock").await.unwrap();
    assert_eq!(record.tools.len(), 4);
    for (name, target) in &record.tools {
        assert!(name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'));
        let script = ScriptedModel::new([call(name), Reply::text("")]);
        assert_eq!(results(&harness(script).run("stock").await.unwrap()), [&*target.tool]);
    }
}

#[tokio::test]
async fn runs_can_be_spawned_side_by_side() {
    let shop = Shop::local();
    let harness = shop.scripted([call("shop__stock"), Reply::text("Done.")]).await;
    let runs =
        [harness.clone(), harness].map(|it| tokio::spawn(async move { it.run("stock").await }));
    for run in runs {
        assert_eq!(run.await.unwrap().unwrap().answer(), Some("Done."));
    }
    assert_eq!(shop.ran(), ["stock", "stock"]);
}
