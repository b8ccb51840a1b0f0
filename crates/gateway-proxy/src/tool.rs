//! Tool definitions, kept as their server wrote them.

use std::borrow::Cow;
use std::sync::Arc;

use crate::wire::{Json, ObjectBuilder, Raw};

/// One tool of a server.
#[derive(Debug, PartialEq, Eq)]
pub struct Tool {
    name: Arc<str>,
    definition: Json,
    read_only: bool,
    idempotent: bool,
    required: Vec<String>,
}

impl Tool {
    /// Reads a definition. Only a name is required.
    ///
    /// A missing `inputSchema` is filled in, because clients reject a whole list over one.
    pub fn parse(definition: Raw<'_>) -> Option<Self> {
        let fields = definition.object()?;
        let name = fields.get("name")?.string().filter(|name| !name.is_empty())?;
        let hints = fields.get("annotations").and_then(Raw::object).unwrap_or_default();
        let hint = |key| hints.get(key).and_then(Raw::bool) == Some(true);
        let required = fields.get("inputSchema").and_then(required_arguments).unwrap_or_default();
        let definition = if fields.get("inputSchema").is_some_and(Raw::is_object) {
            definition.to_json()
        } else {
            let mut whole = ObjectBuilder::default();
            for member in fields.members().iter().filter(|member| !member.is("inputSchema")) {
                whole.member(member);
            }
            whole.value("inputSchema", serde_json::json!({"type": "object"})).build()
        };
        let (read_only, idempotent) = (hint("readOnlyHint"), hint("idempotentHint"));
        Some(Self { name: name.into(), definition, read_only, idempotent, required })
    }

    /// Its name on its server.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What its server says that it does.
    pub fn description(&self) -> Option<Cow<'_, str>> {
        self.definition.raw().get("description")?.string()
    }

    /// The JSON Schema of its arguments.
    pub fn input_schema(&self) -> Json {
        let schema = self.definition.raw().get("inputSchema");
        schema.map_or(Json::empty_object(), |schema| self.definition.share(schema))
    }

    /// The whole definition.
    pub fn definition(&self) -> &Json {
        &self.definition
    }

    /// Whether its server says that it changes nothing.
    pub fn read_only_hint(&self) -> bool {
        self.read_only
    }

    /// Whether its server says that repeating a call changes nothing more.
    pub fn idempotent_hint(&self) -> bool {
        self.idempotent
    }

    /// The arguments that its schema requires and gives no default for.
    pub fn required_arguments(&self) -> &[String] {
        &self.required
    }
}

fn required_arguments(schema: Raw<'_>) -> Option<Vec<String>> {
    /// A longer list is left to the server to enforce.
    const MAX_REQUIRED: usize = 256;
    let schema = schema.object()?;
    let names = schema.get("required")?.items(MAX_REQUIRED)?.into_iter().filter_map(Raw::string);
    let properties = schema.get("properties").and_then(Raw::object).unwrap_or_default();
    // Some schema generators call an argument required although the server fills it in.
    let has_default = |name: &str| properties.get(name).and_then(|p| p.get("default")).is_some();
    Some(names.filter(|name| !has_default(name)).map(Into::into).collect())
}

/// All the tools of a server, in its order. Of two with one name, the first counts.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct ToolList {
    tools: Vec<Arc<Tool>>,
    positions: foldhash::HashMap<Arc<str>, usize>,
}

impl ToolList {
    /// The tool of this name.
    pub fn get(&self, name: &str) -> Option<&Arc<Tool>> {
        self.tools.get(*self.positions.get(name)?)
    }

    /// Every tool.
    pub fn as_slice(&self) -> &[Arc<Tool>] {
        &self.tools
    }
}

impl<T: Into<Arc<Tool>>> FromIterator<T> for ToolList {
    fn from_iter<I: IntoIterator<Item = T>>(tools: I) -> Self {
        let mut list = Self::default();
        for tool in tools.into_iter().map(Into::into) {
            if !list.positions.contains_key(&tool.name) {
                list.positions.insert(tool.name.clone(), list.tools.len());
                list.tools.push(tool);
            }
        }
        list
    }
}
