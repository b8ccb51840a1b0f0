//! The few changes that a reply or a definition needs to cross from one era to another.

use crate::Failure;
use crate::wire::{Era, Json, Object, ObjectBuilder, Raw, Reply, meta};

/// A reply to `tools/call`, fit for a client of some era.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Relayed {
    /// The reply. Unless an era demands a change, it is the server's own bytes.
    pub reply: Reply,
    /// Whether it is a JSON-RPC error, or a result with `isError`.
    pub is_error: bool,
}

impl Relayed {
    /// Fits `reply` to a client of `era`.
    ///
    /// The server's name in `_meta` is dropped, as it describes the other hop. A modern client
    /// gets `resultType`, and none of the error codes that its revision retired. A legacy client
    /// gets no modern fields, and structured output that is not an object inside `{"result": …}`.
    pub fn new(reply: Reply, era: Era) -> Result<Self, Failure> {
        match reply {
            Reply::Error(error) => {
                Ok(Self { reply: Reply::Error(fit_error(error, era)?), is_error: true })
            }
            Reply::Result(result) => {
                let fields = result.raw().object();
                let fields =
                    fields.ok_or_else(|| Failure::bad_reply("the result is not an object"))?;
                let is_error = fields.get("isError").and_then(Raw::bool) == Some(true);
                let changed = fit_result(result.raw(), &fields, era)?;
                Ok(Self { reply: Reply::Result(changed.unwrap_or(result)), is_error })
            }
        }
    }
}

fn fit_error(error: Json, era: Era) -> Result<Json, Failure> {
    let fields = error.raw().object().unwrap_or_default();
    let code = fields.get("code").and_then(Raw::integer);
    // A client drops an error that lacks either, and would wait for ever.
    if code.is_none() || !fields.get("message").is_some_and(Raw::is_string) {
        let error = crate::error::excerpt(error.as_str().as_bytes());
        return Err(Failure::bad_reply(format!("an error without a code and a message: {error}")));
    }
    let replacement = match (era, code) {
        (Era::Modern, Some(-32002)) => -32602,
        (Era::Modern, Some(-32042)) => -32603,
        _ => return Ok(error),
    };
    let mut changed = ObjectBuilder::default();
    changed.value("code", replacement);
    for member in fields.members().iter().filter(|member| !member.is("code")) {
        changed.member(member);
    }
    Ok(changed.build())
}

/// The changed result, or `None` if it can stay as it is.
fn fit_result(result: Raw<'_>, fields: &Object<'_>, era: Era) -> Result<Option<Json>, Failure> {
    let legacy = era == Era::Legacy;
    let kind = fields.get("resultType");
    if legacy && kind.and_then(Raw::string).is_some_and(|kind| kind == "input_required") {
        return Err(Failure::bad_reply("it asks for input, which this client cannot be asked for"));
    }
    let named = fields.get("_meta").and_then(Raw::object);
    let named = named.filter(|meta| meta.get(meta::SERVER_INFO).is_some());
    let bare = fields.get("structuredContent").filter(|v| legacy && !v.is_object());
    let lacks_kind = !legacy && kind.is_none();
    let rewrite = named.is_some() || bare.is_some() || legacy && kind.is_some();
    if !rewrite && !lacks_kind {
        return Ok(None);
    }
    let mut changed = ObjectBuilder::with_capacity(result.as_str().len() + 32);
    if lacks_kind {
        changed.string("resultType", "complete");
    }
    if !rewrite {
        return Ok(Some(changed.extend(result).build()));
    }
    for member in fields.members() {
        match (&*member.key(), &named, bare) {
            ("resultType" | "ttlMs" | "cacheScope", ..) if legacy => {}
            ("_meta", Some(meta), _) => {
                let mut rest = ObjectBuilder::default();
                for entry in meta.members().iter().filter(|entry| !entry.is(meta::SERVER_INFO)) {
                    rest.member(entry);
                }
                if !rest.is_empty() {
                    changed.raw("_meta", rest.build().raw());
                }
            }
            ("structuredContent", _, Some(value)) if value.is_null() => {}
            ("structuredContent", _, Some(value)) => {
                let wrapped = ObjectBuilder::default().raw("result", value).build();
                changed.raw("structuredContent", wrapped.raw());
            }
            _ => {
                changed.member(member);
            }
        }
    }
    Ok(Some(changed.build()))
}

impl crate::Tool {
    /// The definition under `name`, for the `tools/list` of a client of `era`.
    ///
    /// A legacy client rejects a whole list over an `outputSchema` that is not an object's, so it
    /// does not get one.
    pub fn listed_as(&self, name: &str, era: Era) -> Json {
        let definition = self.definition();
        let fields = definition.raw().object().unwrap_or_default();
        let of_object = |schema: Raw<'_>| {
            schema.get("type").and_then(Raw::string).is_some_and(|t| t == "object")
        };
        let drop_output = era == Era::Legacy
            && fields.get("outputSchema").is_some_and(|schema| !of_object(schema));
        if name == self.name() && !drop_output {
            return definition.clone();
        }
        let mut listed = ObjectBuilder::with_capacity(definition.as_str().len() + name.len());
        for member in fields.members() {
            match &*member.key() {
                "name" => listed.string("name", name),
                "outputSchema" if drop_output => continue,
                _ => listed.member(member),
            };
        }
        listed.build()
    }
}
