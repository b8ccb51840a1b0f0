//! What a caller may choose about ranking.

use serde::{Deserialize, Serialize};

use crate::BuildError;
use crate::limits::{MAX_SYNONYM_BYTES, MAX_SYNONYM_GROUPS, MAX_SYNONYMS_PER_GROUP};

/// How an [`Index`](crate::Index) ranks.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Options {
    /// How the lexical signals are combined. An index with a model always fuses scores.
    pub fusion: Fusion,
    /// The size of the hashed trigram vectors.
    pub dimensions: Dimensions,
    /// Groups of words or phrases that mean the same, in any language, added to the built-in ones.
    pub synonyms: Vec<Vec<String>>,
}

impl Options {
    /// Checks the options as [`Index::build`](crate::Index::build) does.
    ///
    /// # Errors
    ///
    /// Names the first synonym or group that is out of bounds.
    pub fn validate(&self) -> Result<(), BuildError> {
        if self.synonyms.len() > MAX_SYNONYM_GROUPS {
            return Err(BuildError::TooManySynonymGroups { groups: self.synonyms.len() });
        }
        for (group, members) in self.synonyms.iter().enumerate() {
            if !(2..=MAX_SYNONYMS_PER_GROUP).contains(&members.len()) {
                return Err(BuildError::SynonymGroupSize { group, members: members.len() });
            }
            let invalid = |synonym: &String| {
                synonym.len() > MAX_SYNONYM_BYTES || !synonym.chars().any(char::is_alphanumeric)
            };
            if let Some(member) = members.iter().position(invalid) {
                return Err(BuildError::InvalidSynonym { group, member });
            }
        }
        Ok(())
    }
}

/// How signals become one score.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fusion {
    /// Weighted reciprocal rank fusion, with k = 60.
    #[default]
    Rrf,
    /// A weighted sum of scores, each divided by the best one.
    Score,
}

/// The size of the hashed trigram vectors. In settings it is the number itself.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
#[non_exhaustive]
pub enum Dimensions {
    /// 512: a little less memory, and more collisions.
    D512,
    /// 4,096.
    #[default]
    D4096,
}

impl From<Dimensions> for u32 {
    fn from(dimensions: Dimensions) -> Self {
        match dimensions {
            Dimensions::D512 => 512,
            Dimensions::D4096 => 4096,
        }
    }
}

impl TryFrom<u32> for Dimensions {
    type Error = BuildError;

    fn try_from(dimensions: u32) -> Result<Self, BuildError> {
        match dimensions {
            512 => Ok(Self::D512),
            4096 => Ok(Self::D4096),
            _ => Err(BuildError::UnsupportedDimensions { dimensions }),
        }
    }
}
