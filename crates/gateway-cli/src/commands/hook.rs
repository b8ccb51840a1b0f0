//! `hook claude-code`: a `PreToolUse` hook that puts the sub-agent that Claude Code reports in the
//! place of the `agent_id` that the model wrote.

use std::borrow::Cow;
use std::io::{self, Read as _, Write as _};
use std::process::ExitCode;

use anyhow::{Context as _, ensure};
use clap::builder::NonEmptyStringValueParser;
use gateway_clients::in_tool_names;
use gateway_core::policy::Pattern;
use gateway_core::proxy::wire::{Object, ObjectBuilder, Raw};
use gateway_core::{Json, takes_agent_id};
use gateway_process::Setup;

const EVENT: &str = "PreToolUse";
const MAX_INPUT_BYTES: u64 = 64 << 20;
/// After any other failure, Claude Code makes the call as the model wrote it. Clap uses this too.
const BLOCK: u8 = 2;

#[derive(Debug, clap::Args)]
pub(crate) struct HookArgs {
    #[command(subcommand)]
    client: Client,
}

#[derive(Debug, clap::Subcommand)]
enum Client {
    /// A PreToolUse hook that sets agent_id to the calling sub-agent. Exits 2 to block the call
    ClaudeCode(ClaudeCode),
}

#[derive(Debug, clap::Args)]
struct ClaudeCode {
    /// Give a sub-agent another name in the rules. The most specific pattern (* and ?) applies
    #[arg(long, value_name = "PATTERN=AGENT", value_parser = renaming)]
    map: Vec<(Pattern, String)>,
    /// The main thread's agent [default: GATEWAY_DEFAULT_AGENT, else the gateway's own choice]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    default_agent: Option<String>,
    /// The gateway's name in Claude Code [default: any that the hook's matcher lets through]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    server: Option<String>,
}

fn renaming(text: &str) -> Result<(Pattern, String), &'static str> {
    // To the gateway an empty name is none, which would give the sub-agent the default agent.
    let halves = text.rsplit_once('=').filter(|(from, to)| !from.is_empty() && !to.is_empty());
    let (from, to) = halves.ok_or("expected PATTERN=AGENT, such as Explore=researcher")?;
    Ok((Pattern::new(from), to.to_owned()))
}

pub(crate) fn run(
    setup: &Setup,
    HookArgs { client: Client::ClaudeCode(hook) }: HookArgs,
) -> ExitCode {
    let Err(error) = hook.run(setup) else { return ExitCode::SUCCESS };
    let _ = writeln!(io::stderr(), "The gateway's hook blocked this call: {error:#}.");
    ExitCode::from(BLOCK)
}

impl ClaudeCode {
    fn run(&self, setup: &Setup) -> anyhow::Result<()> {
        ensure!(setup.agent.is_none(), "a hook takes --default-agent or --map, not --agent");
        let mut input = Vec::new();
        io::stdin().take(MAX_INPUT_BYTES + 1).read_to_end(&mut input)?;
        let limit = MAX_INPUT_BYTES >> 20;
        ensure!(input.len() as u64 <= MAX_INPUT_BYTES, "its input is over {limit} MiB");
        let input = Json::parse(input).context("its input is not JSON")?;
        let event = Event(input.raw().object().context("its input is not an object")?);
        ensure!(event.required("hook_event_name")? == EVENT, "it works only as a {EVENT} hook");
        if !self.covers(&event)? {
            return Ok(());
        }

        let given = event.field("tool_input")?.and_then(Raw::object);
        let given = given.context("`tool_input` is not an object")?;
        let mut arguments = ObjectBuilder::default();
        for member in given.members().iter().filter(|member| !member.is("agent_id")) {
            arguments.member(member);
        }
        if let Some(agent) = self.agent(&event, setup)? {
            arguments.string("agent_id", &agent);
        }
        // With no `permissionDecision`, Claude Code's own permission rules and prompts still apply.
        let mut output = ObjectBuilder::default();
        output.string("hookEventName", EVENT).raw("updatedInput", arguments.build().raw());
        let output =
            ObjectBuilder::default().raw("hookSpecificOutput", output.build().raw()).build();
        Ok(writeln!(io::stdout(), "{output}")?)
    }

    /// Whether the call is to one of the gateway's own tools: `mcp__SERVER__TOOL`.
    fn covers(&self, event: &Event<'_>) -> anyhow::Result<bool> {
        let name = event.required("tool_name")?;
        let halves = name.strip_prefix("mcp__").and_then(|rest| rest.rsplit_once("__"));
        let Some((server, _)) = halves.filter(|(_, tool)| takes_agent_id(tool)) else {
            return Ok(false);
        };
        let is_named = |name: &str| in_tool_names(name) == server;
        let reported = event.field("mcp_server")?.and_then(|it| it.get("name")?.string());
        Ok(match &self.server {
            Some(gateway) => is_named(gateway),
            // `mcp__gateway__db__list_servers` is a tool of `db`, which takes no `agent_id`.
            None => !server.contains("__") || reported.is_some_and(|name| is_named(&name)),
        })
    }

    /// `None` leaves it to the gateway: its bound agent, else its fallback.
    fn agent(&self, event: &Event<'_>, setup: &Setup) -> anyhow::Result<Option<String>> {
        // Claude Code's `agent_id` names one run of a sub-agent. `agent_type` cannot tell the main
        // thread apart, which has one too under `claude --agent`.
        if event.field("agent_id")?.is_none() {
            return Ok(self.default_agent.as_deref().or(setup.default_agent()).map(Into::into));
        }
        let kind = event.required("agent_type")?;
        let renamings = self.map.iter().filter(|(from, _)| from.matches(&kind));
        let renaming = renamings.max_by_key(|(from, _)| from.specificity());
        Ok(Some(renaming.map_or_else(|| kind.to_string(), |(_, to)| to.clone())))
    }
}

/// What Claude Code says about a call. Of this, the model writes only `tool_input`.
struct Event<'a>(Object<'a>);

impl<'a> Event<'a> {
    fn field(&self, key: &str) -> anyhow::Result<Option<Raw<'a>>> {
        let count = self.0.members().iter().filter(|member| member.is(key)).count();
        ensure!(count <= 1, "`{key}` is given twice");
        Ok(self.0.get(key).filter(|value| !value.is_null()))
    }

    fn required(&self, key: &str) -> anyhow::Result<Cow<'a, str>> {
        let text = self.field(key)?.and_then(Raw::string).filter(|text| !text.is_empty());
        text.with_context(|| format!("`{key}` is missing, or is not a name"))
    }
}
