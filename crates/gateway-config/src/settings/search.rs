//! The `search` section of the settings.

use std::path::{Path, PathBuf};

use gateway_policy::syntax::{Node, Reader};

use super::{file_path, present_fields};
use crate::variables::Variables;

const KEYS: [&str; 4] = ["dimensions", "fusion", "model", "synonyms"];
// The index has the same limits, but could not say which line is at fault.
const MAX_GROUPS: usize = 10_000;
const MAX_GROUP_SIZE: usize = 64;
const MAX_SYNONYM_BYTES: usize = 128;

/// How tools are ranked for a query.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SearchSettings {
    /// How the signals become one score.
    pub fusion: Fusion,
    /// The size of the hashed vectors: 4,096 or 512.
    pub dimensions: u32,
    /// Groups of words or phrases that mean the same.
    pub synonyms: Vec<Vec<String>>,
    /// The sentence model. `None` leaves the choice to the program.
    pub model: Option<Model>,
}

/// How the signals of a search become one score.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fusion {
    /// By their ranks.
    Rrf,
    /// By their scores.
    Score,
}

/// Which sentence model a search uses.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Model {
    /// None.
    Off,
    /// The one that the program recommends.
    Default,
    /// `owner/name` on Hugging Face.
    Named(String),
    /// The one in this folder.
    Folder(PathBuf),
}

impl Default for SearchSettings {
    fn default() -> Self {
        Self { fusion: Fusion::Rrf, dimensions: 4096, synonyms: Vec::new(), model: None }
    }
}

impl SearchSettings {
    pub(super) fn read(
        reader: &mut Reader<'_>,
        node: &Node,
        variables: &mut Variables<'_>,
    ) -> Self {
        const FUSIONS: [(&str, Fusion); 2] = [("rrf", Fusion::Rrf), ("score", Fusion::Score)];
        let mut search = Self::default();
        for field in present_fields(reader, node, &KEYS) {
            match (field.key(), field.as_f64()) {
                ("fusion", _) => {
                    search.fusion = reader.choice(field, &FUSIONS).unwrap_or(search.fusion);
                }
                ("dimensions", Some(size @ (512.0 | 4096.0))) => search.dimensions = size as u32,
                ("dimensions", _) => {
                    let message = "`dimensions` must be 4096 or 512";
                    reader.error(field.offset(), message, "write one of them, without quotes");
                }
                ("model", _) => search.model = model(reader, field, variables),
                _ => search.synonyms = synonyms(reader, field),
            }
        }
        search
    }
}

fn model(reader: &mut Reader<'_>, node: &Node, variables: &mut Variables<'_>) -> Option<Model> {
    if let Some(on) = node.as_bool() {
        return Some(if on { Model::Default } else { Model::Off });
    }
    let text = reader.string(node)?;
    if text.starts_with(['.', '~', '$']) || Path::new(text).has_root() {
        return file_path(reader, node, variables).map(Model::Folder);
    }
    if text.split('/').count() != 2 {
        let help = "write a Hugging Face name such as `sentence-transformers/all-MiniLM-L6-v2`, \
                    a folder that starts with `./`, or true or false";
        reader.error(node.offset(), "`model` is neither a name nor a folder", help);
    }
    Some(Model::Named(text.to_owned()))
}

/// A list of groups, or an object in which each key has its synonyms.
fn synonyms(reader: &mut Reader<'_>, node: &Node) -> Vec<Vec<String>> {
    let keyed = node.as_object().is_some();
    let groups = if keyed { reader.entries(node) } else { reader.list(node).iter().collect() };
    if let Some(excess) = groups.get(MAX_GROUPS) {
        let message = format!("there are more than {MAX_GROUPS} groups of synonyms");
        reader.error(excess.offset(), message, "keep the ones that your queries use");
    }
    let group = |group: &Node| {
        let mut words = Vec::from_iter(keyed.then(|| (group.key(), group.key_offset())));
        for word in reader.list(group) {
            words.extend(reader.string(word).map(|text| (text, word.offset())));
        }
        if group.as_list().is_some() && !(2..=MAX_GROUP_SIZE).contains(&words.len()) {
            let message = format!("a group of synonyms needs 2 to {MAX_GROUP_SIZE} members");
            reader.error(group.offset(), message, r#"write one as ["sku", "product"]"#);
        }
        for (word, offset) in &words {
            if word.len() > MAX_SYNONYM_BYTES || !word.contains(char::is_alphanumeric) {
                let help = format!("write a word or phrase of at most {MAX_SYNONYM_BYTES} bytes");
                reader.error(*offset, "this cannot be a synonym", help);
            }
        }
        words.into_iter().map(|(word, _)| word.to_owned()).collect()
    };
    groups.into_iter().map(group).collect()
}
