//! Payloads cross every transport byte for byte.

use gateway_proxy::wire::Reply;

use crate::mock::{KINDS, Mock, Response, Style};
use crate::support::{LEGACY, MODERN, call, json};

#[tokio::test]
async fn what_a_parser_would_change_crosses_unchanged() {
    let deep = format!(r#"{{"deep":{}{}}}"#, "[".repeat(300), "]".repeat(300));
    let payloads = [
        r#"{"n":[3000000001,9007199254740993,1234567890123456789012345,1e400,-0,1.10,1E+2]}"#,
        r#"{"z":1, "a" : 2,"z":3}"#,
        r#"{"text":"é \u00e9 \/ 😀 \ud83d\ude00 \ud800 \u0000 data: x\n\n"}"#,
        r#"{"content":[{"type":"hologram"}],"isError":true,"_meta":{"k":null},"unknown":[]}"#,
        &deep,
    ];
    for (revision, style) in KINDS {
        let mock = Mock::new(revision, style);
        let proxy = mock.proxy();
        for payload in payloads {
            assert_eq!(proxy.run("echo", &call(payload)).await.unwrap(), payload);
        }
    }
}

#[tokio::test]
async fn a_definition_is_listed_as_it_was_written() {
    let definition = r##"{"inputSchema":{"$defs":{"n":{"maximum":18446744073709551616}},"$ref":"#/$defs/n","additionalProperties":false,"x-odd":1.0},"name":"echo","execution":{}}"##;
    for (revision, style) in KINDS {
        let mock = Mock::new(revision, style);
        mock.mcp().tools = format!("[{definition}]");
        let tool = mock.proxy().find("echo").await.unwrap().unwrap();
        assert_eq!(tool.definition().as_str(), definition);
    }
}

#[tokio::test]
async fn a_servers_own_error_is_a_reply_under_any_status() {
    let error = r#"{"message":"no","code":-32602,"data":{"n":12345678901234567890123}}"#;
    for revision in [MODERN, LEGACY] {
        let mock = Mock::new(revision, Style::Json);
        let proxy = mock.connect().await;
        for status in [200, 400, 404, 422, 500] {
            mock.once("tools/call", move |request, _| {
                Response::json(status, &format!(r#"{{"id":{},"error":{error}}}"#, request.id()))
            });
            assert_eq!(proxy.reply("echo", &call("{}")).await, Ok(Reply::Error(json(error))));
        }
        assert_eq!(mock.seen("tools/call").len(), 5);
    }
}

#[tokio::test]
async fn loosely_written_answers_are_understood() {
    let answers = [
        "\u{feff}{\"jsonrpc\":\"2.0\",\"id\":ID,\"result\":{\"a\":1}}",
        "{\r\n  \"id\": ID,\r\n  \"result\": {\"a\":1}\r\n}\r\n",
        r#"{"id":"ID","result":{"a":1}}"#,
        r#"{"id":ID.0,"result":{"a":1}}"#,
        r#"{"id":ID,"method":null,"params":null,"result":{"a":1},"error":null}"#,
        r#"[{"method":"notifications/message"},{"id":ID,"result":{"a":1}}]"#,
    ];
    let mock = Mock::new(LEGACY, Style::Json);
    let proxy = mock.connect().await;
    for answer in answers {
        mock.once("tools/call", |request, _| {
            Response::text(200, &answer.replace("ID", request.id()))
        });
        assert_eq!(proxy.echo().await.as_deref(), Ok(r#"{"a":1}"#), "{answer}");
    }
}

#[tokio::test]
async fn the_callers_own_fields_go_along_but_not_those_of_its_hop() {
    let mock = Mock::new(LEGACY, Style::Json);
    let mut call = call("{}");
    call.relayed = Some(json(
        r#"{"name":"a","NAME":"b","extra":1.50,"_meta":{"traceparent":"t","io.modelcontextprotocol/protocolVersion":"2026-07-28"}}"#,
    ));
    mock.proxy().run("echo", &call).await.unwrap();
    assert_eq!(
        mock.seen("tools/call")[0].at(&["params"]),
        Some(r#"{"name":"echo","arguments":{},"extra":1.50,"_meta":{"traceparent":"t"}}"#)
    );
}

#[tokio::test]
async fn concurrent_calls_each_get_their_own_answer() {
    for (revision, style) in KINDS {
        let mock = Mock::new(revision, style);
        for (n, outcome) in mock.proxy().echo_many(40).await.into_iter().enumerate() {
            assert_eq!(outcome.unwrap(), format!(r#"{{"n":{n}}}"#));
        }
    }
}
