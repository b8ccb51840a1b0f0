//! Reading a server entry's options.

use std::fmt::Display;

use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::OpenError;

/// The options of one kind of server.
pub(crate) trait Options: DeserializeOwned + JsonSchema {
    const SERVER: &'static str;
    const EXAMPLE: &'static str;

    /// Checks what the types cannot, quickly and without changing anything.
    fn validate(&self) -> Result<(), OpenError>;

    fn parse(options: &Value) -> Result<Self, OpenError> {
        // Serde would also fill the struct from an array.
        if !options.is_object() {
            return Err(Self::invalid("expected an object"));
        }
        let options: Self = serde_path_to_error::deserialize(options).map_err(Self::invalid)?;
        options.validate()?;
        Ok(options)
    }

    fn schema() -> Value {
        let settings = SchemaSettings::draft07().with(|settings| {
            (settings.inline_subschemas, settings.meta_schema) = (true, None);
        });
        // A strict validator refuses formats that it does not know, such as `uint64`.
        let settings = settings.with_transform(RecursiveTransform(|schema: &mut Schema| {
            drop(schema.remove("format"))
        }));
        let mut schema = settings.into_generator().into_root_schema_for::<Self>();
        schema.remove("title");
        schema.to_value()
    }

    fn invalid(reason: impl Display) -> OpenError {
        let reason = reason.to_string();
        OpenError::Options { server: Self::SERVER, reason, example: Self::EXAMPLE }
    }

    /// Refuses a number that is 0, or above `max`.
    fn within(name: &str, value: Option<u64>, max: u64) -> Result<(), OpenError> {
        match value {
            Some(value) if !(1..=max).contains(&value) => {
                Err(Self::invalid(format_args!("`{name}` must be from 1 to {max}")))
            }
            _ => Ok(()),
        }
    }
}

/// The text of a seed file, in UTF-8 or with a byte-order mark. Its lines end in LF.
#[cfg(any(feature = "db", feature = "ticket"))]
pub(crate) fn read_seed(path: &std::path::Path) -> Result<String, OpenError> {
    const MAX_BYTES: u64 = 64 << 20;

    let blame = |cause| OpenError::file(path, cause);
    let found = path.metadata().map_err(blame)?;
    if !found.is_file() || found.len() > MAX_BYTES {
        return Err(OpenError::file(path, "a seed must be a file of at most 64 MiB"));
    }
    match encoding_rs::UTF_8.decode(&std::fs::read(path).map_err(blame)?) {
        // To SQLite only LF ends a `--` comment.
        (text, _, false) => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
        (text, ..) => {
            let line = text.lines().take_while(|it| !it.contains('\u{fffd}')).count() + 1;
            Err(OpenError::file(path, format!("line {line} is not UTF-8; save it as that")))
        }
    }
}
