//! Tool definitions, kept as their server wrote them.

use std::collections::HashMap;
use std::sync::Arc;

use crate::wire::{Json, ObjectBuilder, Raw};

/// One tool of a server.
#[derive(Debug, PartialEq, Eq)]
pub struct Tool {
    name: Arc<str>,
    definition: Json,
    read_only: bool,
    idempotent: bool,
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
        Some(Self { name: name.into(), definition, read_only, idempotent })
    }

    /// Its name on its server.
    pub fn name(&self) -> &str {
        &self.name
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
}

/// All the tools of a server, in its order. Of two with one name, the first counts.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct ToolList {
    tools: Vec<Arc<Tool>>,
    positions: HashMap<Arc<str>, usize>,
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

impl FromIterator<Tool> for ToolList {
    fn from_iter<I: IntoIterator<Item = Tool>>(tools: I) -> Self {
        let mut list = Self::default();
        for tool in tools {
            if !list.positions.contains_key(&tool.name) {
                list.positions.insert(tool.name.clone(), list.tools.len());
                list.tools.push(Arc::new(tool));
            }
        }
        list
    }
}
