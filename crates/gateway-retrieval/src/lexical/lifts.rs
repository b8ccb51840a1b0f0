//! Factors for what a query names or leaves out: a server, an instance, a change.

use foldhash::HashMap;

use super::postings::{Postings, Rows};
use super::query::Query;
use crate::Document;
use crate::text::{Term, TokenKind, Vocabulary, prefix};

const NAMED_SERVER: f32 = 1.15;
const NAMED_INSTANCE: f32 = 1.25;
const UNNAMED_INSTANCE: f32 = 0.7;
/// Somebody who says only "issues" would sooner list them than delete or create one.
const UNASKED_REMOVAL: f32 = 0.8;
const UNASKED_WRITE: f32 = 0.9;
/// A tool that says it is deprecated gives way to its successor.
const DEPRECATED: f32 = 0.9;
/// Further into a description than this, the word is more likely about a parameter.
const DEPRECATION_BYTES: usize = 200;

/// Words in a server's name that do not tell it from any other.
const GENERIC: &str = "mcp server tool";
/// Verbs in a tool's name that say it destroys, changes or only reads something.
const REMOVING: &str = "delete remove drop destroy purge uninstall";
const WRITING: &str = "create add update edit write set insert modify patch append";
const READING: &str = "get list read search find fetch retrieve show describe";
/// Verbs for other changes, each of which has to be asked for by itself.
const ACTING: &str = "apply approve archive assign cancel close fork install kill merge move \
    publish push reply rerun reset restart send stop submit upload";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Effect {
    Removes,
    Writes,
    Acts(Term),
    Other,
}

#[derive(Debug)]
struct Traits {
    server: u32,
    instance: Option<u32>,
    effect: Effect,
    deprecated: bool,
}

#[derive(Debug)]
pub(super) struct Lifts {
    documents: Vec<Traits>,
    /// From a term to the servers and instances that have it, with its share of their name.
    labels: Postings,
    label_count: usize,
    removing: Vec<Term>,
    writing: Vec<Term>,
    acting: Vec<Term>,
}

impl Lifts {
    pub(super) fn build(documents: &[&Document], vocabulary: &mut Vocabulary) -> Self {
        let [generic, removing, writing, reading, acting] =
            [GENERIC, REMOVING, WRITING, READING, ACTING].map(|words| terms(words, vocabulary));
        let (mut numbers, mut rows) = (HashMap::default(), Rows::new());
        let mut traits = Vec::with_capacity(documents.len());
        for document in documents {
            let mut number = |label| {
                *numbers.entry(label).or_insert_with(|| {
                    let mut words = terms(label, vocabulary);
                    words.retain(|word| !generic.contains(word));
                    rows.push(words.iter().map(|word| (word.key(), 1.0 / words.len() as f32)));
                    u32::try_from(rows.len() - 1).unwrap_or(u32::MAX)
                })
            };
            let (server, instance) = (number(document.server()), document.instance().map(number));
            let name = terms(document.name(), vocabulary);
            // The first verb decides: `list_deleted_files` only reads.
            let effect = name.iter().find_map(|word| match word {
                _ if removing.contains(word) => Some(Effect::Removes),
                _ if writing.contains(word) => Some(Effect::Writes),
                _ if reading.contains(word) => Some(Effect::Other),
                _ => acting.contains(word).then_some(Effect::Acts(*word)),
            });
            let effect = effect.unwrap_or(Effect::Other);
            let opening = prefix(document.description(), DEPRECATION_BYTES);
            let deprecated = ["DEPRECATED", "Deprecated"].iter().any(|mark| opening.contains(mark));
            traits.push(Traits { server, instance, effect, deprecated });
        }
        let labels = Postings::invert(vocabulary.len(), &rows);
        Self { documents: traits, labels, label_count: rows.len(), removing, writing, acting }
    }

    /// Each document's factor. It depends on that document and the query alone.
    pub(super) fn factors(&self, query: &Query) -> Vec<f32> {
        let mut named = vec![0.0_f32; self.label_count];
        for alternative in query.clauses.iter().flat_map(|clause| &clause.alternatives) {
            self.labels.accumulate(alternative.term.index(), alternative.weight, &mut named);
        }
        let named = |label: u32| named.get(label as usize).map_or(0.0, |share| share.min(1.0));
        let unless_asked = |verbs: &[Term], factor| {
            if query.meant.iter().any(|term| verbs.contains(term)) { 1.0 } else { factor }
        };
        let removes = unless_asked(&self.removing, UNASKED_REMOVAL);
        let writes = unless_asked(&self.writing, UNASKED_WRITE);
        let asked: Vec<_> = self.acting.iter().filter(|verb| query.meant.contains(verb)).collect();

        let factors = self.documents.iter().map(|traits| {
            let server = 1.0 + (NAMED_SERVER - 1.0) * named(traits.server);
            let instance = traits.instance.map_or(1.0, |instance| {
                UNNAMED_INSTANCE + (NAMED_INSTANCE - UNNAMED_INSTANCE) * named(instance).sqrt()
            });
            let effect = match traits.effect {
                Effect::Removes => removes,
                Effect::Writes => writes,
                Effect::Acts(verb) if !asked.contains(&&verb) => UNASKED_WRITE,
                Effect::Acts(_) | Effect::Other => 1.0,
            };
            server * instance * effect * if traits.deprecated { DEPRECATED } else { 1.0 }
        });
        factors.collect()
    }

    pub(super) fn memory_bytes(&self) -> usize {
        size_of_val(&*self.documents) + self.labels.memory_bytes()
    }
}

fn terms(text: &str, vocabulary: &mut Vocabulary) -> Vec<Term> {
    let mut tokens = Vec::new();
    vocabulary.learn(text, &mut tokens);
    tokens.retain(|token| !token.stop && token.kind != TokenKind::Compound);
    tokens.iter().filter_map(|token| token.term).collect()
}
