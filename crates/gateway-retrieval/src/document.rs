//! What is searched: one tool, with its text already cut to the limits.

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use crate::limits::{
    MAX_DESCRIPTION_BYTES, MAX_NAME_BYTES, MAX_PARAMETER_BYTES, MAX_PARAMETER_DESCRIPTION_BYTES,
    MAX_PARAMETER_VALUES, MAX_PARAMETERS, MAX_SERVER_DESCRIPTION_BYTES,
};
use crate::schema;
use crate::text::prefix;

/// A tool, or any other short document. Text beyond the [`limits`](crate::limits) is dropped, and
/// [`cuts`](Self::cuts) says where.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Document {
    server: String,
    name: String,
    description: String,
    server_description: String,
    instance: Option<String>,
    parameters: Vec<Parameter>,
    parameter_bytes: usize,
    cuts: Vec<Cut>,
}

impl Document {
    /// A document without parameters. `server` is whatever groups documents, and may be empty.
    pub fn new(server: &str, name: &str, description: &str) -> Self {
        let mut document = Self {
            server: prefix(server, MAX_NAME_BYTES).to_owned(),
            name: prefix(name, MAX_NAME_BYTES).to_owned(),
            description: prefix(description, MAX_DESCRIPTION_BYTES).to_owned(),
            server_description: String::new(),
            instance: None,
            parameters: Vec::new(),
            parameter_bytes: 0,
            cuts: Vec::new(),
        };
        document.note(Cut::Name, server.len().max(name.len()) > MAX_NAME_BYTES);
        document.note(Cut::Description, description.len() > MAX_DESCRIPTION_BYTES);
        document
    }

    /// Says what the server is for. That tells like tools of two servers apart, and counts for
    /// less than a document's own words.
    #[must_use]
    pub fn with_server_description(mut self, description: &str) -> Self {
        prefix(description, MAX_SERVER_DESCRIPTION_BYTES).clone_into(&mut self.server_description);
        self
    }

    /// Marks this as a general tool's variant for one instance: `analytics` for `query_analytics`.
    /// A query that names the instance lifts it, and any other query prefers the general tool.
    #[must_use]
    pub fn with_instance(mut self, instance: &str) -> Self {
        self.instance = Some(prefix(instance, MAX_NAME_BYTES).to_owned());
        self.note(Cut::Name, instance.len() > MAX_NAME_BYTES);
        self
    }

    /// Adds one parameter, if there is room for it.
    #[must_use]
    pub fn with_parameter(mut self, parameter: Parameter) -> Self {
        let bytes = self.parameter_bytes + parameter.bytes();
        let fits = self.parameters.len() < MAX_PARAMETERS && bytes <= MAX_PARAMETER_BYTES;
        self.note(Cut::Parameters, parameter.cut || !fits);
        if fits {
            self.parameter_bytes = bytes;
            self.parameters.push(parameter);
        }
        self
    }

    /// Adds the properties of a JSON Schema as parameters, outermost first. It follows nested
    /// objects, arrays, alternatives and local `$ref`s, and ignores what is not a schema.
    #[must_use]
    pub fn with_schema(mut self, schema: &Value) -> Self {
        let found = schema::parameters(schema);
        self.note(Cut::Parameters, found.cut);
        found.parameters.into_iter().fold(self, Self::with_parameter)
    }

    /// The server, or other group, that the document belongs to.
    pub fn server(&self) -> &str {
        &self.server
    }

    /// The document's own name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The description, as far as it was kept.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// What the server is for, as far as it was kept.
    pub fn server_description(&self) -> &str {
        &self.server_description
    }

    /// The instance, if this is a variant.
    pub fn instance(&self) -> Option<&str> {
        self.instance.as_deref()
    }

    /// The parameters that were kept.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// Where text was dropped. Empty for all but oversized documents.
    pub fn cuts(&self) -> &[Cut] {
        &self.cuts
    }

    fn note(&mut self, cut: Cut, happened: bool) {
        if happened && !self.cuts.contains(&cut) {
            self.cuts.push(cut);
        }
    }
}

/// One input of a tool.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Parameter {
    name: String,
    description: String,
    values: Vec<String>,
    cut: bool,
}

impl Parameter {
    /// A parameter that takes any value.
    pub fn new(name: &str, description: &str) -> Self {
        Self {
            name: prefix(name, MAX_NAME_BYTES).to_owned(),
            description: prefix(description, MAX_PARAMETER_DESCRIPTION_BYTES).to_owned(),
            values: Vec::new(),
            cut: name.len() > MAX_NAME_BYTES || description.len() > MAX_PARAMETER_DESCRIPTION_BYTES,
        }
    }

    /// Adds values of its enum.
    #[must_use]
    pub fn with_values<'a>(mut self, values: impl IntoIterator<Item = &'a str>) -> Self {
        for value in values {
            if self.values.len() == MAX_PARAMETER_VALUES {
                self.cut = true;
                break;
            }
            self.cut |= value.len() > MAX_NAME_BYTES;
            self.values.push(prefix(value, MAX_NAME_BYTES).to_owned());
        }
        self
    }

    /// The parameter's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its description, as far as it was kept.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The enum values that were kept.
    pub fn values(&self) -> &[String] {
        &self.values
    }

    fn bytes(&self) -> usize {
        self.name.len()
            + self.description.len()
            + self.values.iter().map(String::len).sum::<usize>()
    }
}

/// A part of a [`Document`] that was too large to keep whole. It displays as a sentence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cut {
    /// The name, server or instance.
    Name,
    /// The description.
    Description,
    /// The parameters: too many, too long or too deeply nested.
    Parameters,
}

impl fmt::Display for Cut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name => write!(f, "only the first {MAX_NAME_BYTES} bytes of a name are searched"),
            Self::Description => write!(
                f,
                "only the first {MAX_DESCRIPTION_BYTES} bytes of the description are searched"
            ),
            Self::Parameters => f.write_str(
                "only part of the parameters is searched: they are too many, too long or too deep",
            ),
        }
    }
}
