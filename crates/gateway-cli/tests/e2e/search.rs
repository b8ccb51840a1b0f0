//! `search_tools`: the few definitions that an agent needs and may use.

use serde_json::{Value, json};

use crate::harness::{Client, Site, assert_contains, assert_lacks, names, wait_until};

fn tool(name: &str, description: &str) -> Value {
    json!({"name": name, "description": description, "inputSchema": {"type": "object"}})
}

/// Two servers with tools of the usual kind.
fn workplace() -> Site {
    let site = Site::new();
    let git = [
        tool("log", "Show the commit history of a file"),
        tool("create_branch", "Create a branch from a revision"),
        tool("delete_branch", "Delete a branch"),
    ];
    let mail = [
        tool("send_email", "Send an email.\n\nIt cannot be recalled."),
        tool("list_inbox", "List the messages in the inbox"),
    ];
    site.add("git", json!({"tools": git}));
    site.add("mail", json!({"tools": mail}));
    site
}

#[track_caller]
fn found(client: &mut Client, arguments: Value) -> Vec<String> {
    names(&client.ask("search_tools", arguments)["tools"])
}

#[test]
fn a_query_in_english_or_chinese_finds_a_tool_that_can_be_called() {
    let site = workplace();
    let mut client = site.connect();
    for query in ["who changed this", "提交记录", "commit history"] {
        assert_eq!(found(&mut client, json!({"query": query}))[0], "log", "{query}");
    }
    let answer = client.ask("toolhub.search_tools", json!({"query": "send an email"}));
    let mut expected = tool("send_email", "Send an email.\n\nIt cannot be recalled.");
    expected["server"] = json!("mail");
    assert_eq!(answer["tools"][0], expected);
    client.execute("mail", "send_email", json!({})).process();
}

#[test]
fn a_query_that_matches_nothing_returns_nothing() {
    let answer = workplace().connect().ask("search_tools", json!({"query": "zebra xylophone"}));
    assert_eq!(answer, json!({"tools": []}));
}

#[test]
fn what_an_entry_says_of_its_server_tells_like_tools_apart() {
    let site = Site::new();
    let tools = json!({"tools": [tool("query", "Run SQL"), tool("list_tables", "List tables")]});
    site.add_with("pg1", &tools, json!({"description": "Customer orders and invoices"}));
    site.add_with("pg2", &tools, json!({"description": "Payroll and staff, to query with SQL"}));
    let mut client = site.connect();
    for (query, server, name) in [
        ("query payroll", "pg2", "query"),
        ("SQL for invoices", "pg1", "query"),
        ("payroll tables", "pg2", "list_tables"),
    ] {
        let answer = client.ask("search_tools", json!({"query": query, "detail": "names"}));
        assert_eq!(answer["tools"][0], json!({"server": server, "name": name}), "{query}");
    }
}

#[test]
fn a_hidden_tool_never_takes_a_place() {
    let site = workplace();
    site.agents(json!({
        "default": {"allow": {"servers": ["*"]}},
        "careful": {"allow": {"servers": ["git"]}, "deny": {"tools": {"git": ["delete_*"]}}},
    }));
    let mut client = site.connect();
    let ask = |agent| json!({"query": "delete a branch", "limit": 1, "agent_id": agent});
    assert_eq!(found(&mut client, ask("default")), ["delete_branch"]);
    assert_eq!(found(&mut client, ask("careful")), ["create_branch"]);
    assert!(found(&mut client, json!({"query": "email", "agent_id": "careful"})).is_empty());
    let mail = json!({"query": "email", "agent_id": "careful", "server": "mail"});
    client.call("search_tools", mail).fails("DENIED_BY_POLICY");
}

#[test]
fn server_detail_and_budget_shape_the_answer() {
    let site = workplace();
    let mut client = site.connect();
    assert_eq!(found(&mut client, json!({"query": "log email", "server": "git"})), ["log"]);

    let mut first = |detail| {
        client.ask("search_tools", json!({"query": "send email", "detail": detail}))["tools"][0]
            .take()
    };
    assert_eq!(first("names"), json!({"server": "mail", "name": "send_email"}));
    assert_eq!(first("summary")["description"], "Send an email.");

    let cut =
        client.ask("search_tools", json!({"query": "branch", "limit": 2, "max_schema_tokens": 35}));
    assert_eq!((names(&cut["tools"]).len(), names(&cut["omitted"]).len()), (1, 1), "{cut}");
    assert_eq!(cut["truncated"], true);
    assert!(cut["tokens_used"].as_u64().unwrap() <= 35);
}

#[test]
fn the_index_follows_list_changes_reloads_and_synonyms() {
    let site = workplace();
    let mut client = site.connect();
    assert!(found(&mut client, json!({"query": "weather"})).is_empty());
    client.execute("git", "log", json!({"tools": [tool("forecast", "Get the weather")]})).process();
    assert_eq!(found(&mut client, json!({"query": "weather"})), ["forecast"]);

    site.add("shop", json!({"tools": [tool("get_product", "Get a product")]}));
    site.remove("mail");
    wait_until("the removed server", || found(&mut client, json!({"query": "inbox"})).is_empty());
    assert_eq!(found(&mut client, json!({"query": "product"})), ["get_product"]);

    assert!(found(&mut client, json!({"query": "wodget"})).is_empty());
    site.settings(json!({"search": {"synonyms": [["wodget", "product"]]}}));
    wait_until("the synonym", || found(&mut client, json!({"query": "wodget"})) == ["get_product"]);
}

#[test]
fn the_largest_synonyms_that_the_settings_accept_can_be_indexed() {
    let site = workplace();
    let mut widest: Vec<_> = (0..62).map(|number| format!("w{number}")).collect();
    widest.extend(["q".repeat(128), "inbox".to_owned()]);
    let others = (1..10_000).map(|number| vec![format!("a{number}"), format!("b{number}")]);
    site.settings(json!({"search": {"synonyms": others.chain([widest]).collect::<Vec<_>>()}}));
    assert_eq!(found(&mut site.connect(), json!({"query": "w7"}))[0], "list_inbox");
}

#[test]
fn a_server_that_cannot_start_is_named_and_the_rest_are_searched() {
    let site = workplace();
    site.add("broken", json!({"stderr": "no licence", "exit": 3}));
    let answer = site.connect().ask("search_tools", json!({"query": "inbox"}));
    assert_eq!(names(&answer["tools"])[0], "list_inbox");
    assert_eq!(answer["unsearched"][0]["server"], "broken");
    assert_contains(answer["unsearched"][0]["error"].as_str().unwrap(), &["no licence"]);
}

#[test]
fn a_bad_query_gets_a_clear_error_and_a_hostile_one_is_only_text() {
    let site = workplace();
    let mut client = site.connect();
    for (arguments, cause) in [
        (json!({}), "query"),
        (json!({"query": " \n"}), "empty"),
        (json!({"query": "word ".repeat(1 << 20)}), "bytes"),
        (json!({"query": "log", "limit": 0}), "limit"),
        (json!({"query": "log", "limit": -1}), "limit"),
        (json!({"query": "log", "limit": 1001}), "limit"),
        (json!({"query": "log", "detail": "most"}), "detail"),
    ] {
        let complaint = client.call("search_tools", arguments).complaint("INVALID_ARGUMENTS");
        assert_contains(&complaint, &[cause]);
        assert!(complaint.len() < 1000);
    }
    let hostile = "(.*)+$ \u{0}\u{202e} \"}]; {{inbox}} ${HOME} %s";
    assert_eq!(found(&mut client, json!({"query": hostile}))[0], "list_inbox");
}

#[test]
fn a_megabyte_of_description_is_found_and_its_cut_is_stated() {
    let (site, _) = Site::with(json!({"tools": [tool("essay", &"Zebra facts. ".repeat(90_000))]}));
    let answer = site.connect().ask("search_tools", json!({"query": "zebra"}));
    assert_contains(answer["tools"][0]["cut"].as_str().unwrap(), &["description is cut"]);
    assert!(answer.to_string().len() < 17_000);
}

#[test]
fn a_query_cannot_test_a_guess_at_a_secret() {
    let site = Site::new();
    let script = json!({"tools": [tool("fetch", "Fetches with the key zq81xkvw93jd")]});
    site.add_with("fx", script, json!({"env": {"API_KEY": "zq81xkvw93jd"}}));
    let mut client = site.connect();
    assert!(found(&mut client, json!({"query": "zq81xkvw93jd"})).is_empty());
    let answer = client.ask("search_tools", json!({"query": "fetch"}));
    assert_eq!(names(&answer["tools"]), ["fetch"]);
    assert_lacks(answer.to_string(), "zq81xkvw93jd");
}

#[test]
fn the_right_tool_is_found_among_ten_thousand() {
    let filler = (1..10_000).map(|n| tool(&format!("get_item_{n}"), "Get an item of the stock"));
    let tools: Vec<_> = filler.chain([tool("refund_payment", "Refund a payment")]).collect();
    let (site, _) = Site::with(json!({"tools": tools, "page_size": 1000}));
    let mut client = site.connect();
    assert_eq!(client.tools_of("fx").len(), 10_000);
    assert_eq!(found(&mut client, json!({"query": "get me a refund"}))[0], "refund_payment");
    assert_eq!(found(&mut client, json!({"query": "stock"})).len(), 8);
}

#[test]
fn the_command_lists_and_explains() {
    let site = workplace();
    let shown = site.run(&["search", "send", "an", "email", "--explain"]).exits(0);
    assert_contains(&shown.stdout, &["send_email", "keywords", "%", "words:"]);

    let answer = site.run(&["search", "branch", "--explain", "--json"]).exits(0).json();
    let signals = answer["tools"][0]["explanation"]["signals"].as_array().unwrap();
    let shares: f64 = signals.iter().map(|signal| signal["share"].as_f64().unwrap()).sum();
    assert!((shares - 1.0).abs() < 1e-3, "{answer}");
    assert_contains(site.run(&["search", "xylophone"]).exits(1).stderr, &["No tool"]);
}

/// Three queries: two that find their tool first, and one that needs a synonym.
fn save_a_set(site: &Site) {
    let tools = [("refund", "Refund a payment"), ("get_product", "Get a product")]
        .map(|(name, about)| json!({"server": "shop", "name": name, "description": about}));
    let queries =
        [("refund me", "refund"), ("a product", "get_product"), ("wodget", "get_product")].map(
            |(query, name)| json!({"query": query, "relevant": [{"server": "shop", "name": name}]}),
        );
    site.save("set/tools.jsonl", tools.map(|line| format!("{line}\n")).concat());
    site.save("set/queries.jsonl", queries.map(|line| format!("{line}\n")).concat());
}

#[test]
fn eval_measures_a_users_own_queries_under_their_settings() {
    let site = Site::empty();
    save_a_set(&site);
    site.settings(json!({"search": {"model": false}}));
    let table = site.run(&["search", "--eval", "set"]).exits(0).stdout;
    assert_contains(table, &["acc@1", "recall@3", "hit@8", "MRR", "66.7%", "0.667"]);
    site.settings(json!({"search": {"model": false, "synonyms": {"product": ["wodget"]}}}));
    let report = site.run(&["search", "--eval", "set", "--json"]).exits(0).json();
    assert_eq!(report["overall"]["acc_at_1"], 1.0);

    site.save("set/queries.jsonl", "\n{\"query\": 7}");
    assert_contains(site.run(&["search", "--eval", "set"]).exits(1).stderr, &["queries.jsonl:2"]);
}

#[test]
fn without_its_model_search_says_so_and_goes_on_by_words() {
    let site = workplace();
    site.settings(json!({"search": {"model": "./no-such-folder"}}));
    let mut client = site.connect();
    client.wait_for_log(&["by words alone"]);
    assert_eq!(found(&mut client, json!({"query": "inbox"}))[0], "list_inbox");
}

#[cfg(feature = "semantic")]
#[test]
#[ignore = "needs a model from Hugging Face"]
fn a_model_is_downloaded_with_progress_and_finds_by_meaning() {
    let tools = [tool("get_forecast", "Get the weather"), tool("refund", "Refund a payment")];
    let (site, _) = Site::with(json!({"tools": tools}));
    let query = "is a thunderstorm coming";
    assert!(found(&mut site.connect(), json!({"query": query})).is_empty());

    let network = std::env::vars().filter(|(name, _)| {
        name.starts_with("HF_")
            || name.starts_with("SSL_")
            || name.to_uppercase().ends_with("_PROXY")
    });
    let online = site.gateway(&["search", query]).env("HF_HUB_OFFLINE", "0");
    let online = network.fold(online, |launch, (name, value)| launch.env(&name, value));
    let output = online.run("").exits(0);
    assert_contains(output.stderr, &["Downloading"]);
    assert_contains(output.stdout.lines().next().unwrap(), &["get_forecast"]);
    assert!(site.variables()["GATEWAY_STATE_DIR"].join("vectors").is_dir());

    let mut offline = site.connect();
    wait_until("the model", || !found(&mut offline, json!({"query": query})).is_empty());
}
