//! A fixed set of documents, and the ranking of their sections.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashSet},
    fmt,
    sync::Arc,
};

use async_trait::async_trait;
use gateway_retrieval::{
    self as retrieval, Index, Retriever,
    limits::{MAX_DOCUMENTS, MAX_HITS},
};

use super::{
    Backend, Contents, Document, Hit, Related, Relation,
    outline::{Outline, Section},
};
use crate::{
    BackendError,
    toolkit::{clip, one_line, unblock},
};

const MAX_SNIPPET_BYTES: usize = 300;
/// How much of a document stands for it, when looking for similar ones.
const MAX_GIST_BYTES: usize = 1024;

/// Documents held in memory, and ranked by `gateway-retrieval`. Clones share them.
#[derive(Clone)]
pub struct Memory(Arc<Shelf>);

struct Shelf {
    /// In order of id.
    documents: Vec<(Arc<Document>, Outline)>,
    /// For each entry of the index, its document and its section in that.
    sections: Vec<(usize, usize)>,
    index: Index,
}

impl Memory {
    /// Indexes `documents`, which blocks for a while. Of two with one id, the later is kept.
    ///
    /// # Errors
    ///
    /// If they have more than a million sections.
    pub fn new(
        documents: impl IntoIterator<Item = impl Into<Arc<Document>>>,
    ) -> Result<Self, BackendError> {
        let by_id = documents.into_iter().map(Into::into).map(|one| (one.entry.id.clone(), one));
        let documents: Vec<_> = BTreeMap::from_iter(by_id)
            .into_iter()
            .map(|(id, document)| (document.clone(), Outline::of(&id, &document.text)))
            .collect();
        let (mut sections, mut passages) = (Vec::new(), Vec::new());
        for (position, (document, outline)) in documents.iter().enumerate() {
            for (number, section) in outline.sections.iter().enumerate() {
                sections.push((position, number));
                passages.push(passage(document, section));
            }
        }
        if passages.len() > MAX_DOCUMENTS {
            return Err(BackendError::new(format!("there are over {MAX_DOCUMENTS} sections")));
        }
        let index =
            Index::build(passages, &retrieval::Options::default()).map_err(BackendError::new)?;
        Ok(Self(Arc::new(Shelf { documents, sections, index })))
    }
}

fn passage(document: &Document, section: &Section) -> retrieval::Document {
    let title = &document.entry.title;
    let name = match &section.heading {
        Some(heading) if heading != title => format!("{title} {heading}"),
        _ => title.clone(),
    };
    // The path often holds a word that the text lacks. Its ending says nothing.
    let id = document.entry.id.as_str();
    let path = id.rsplit_once('.').map_or(id, |(path, _)| path);
    retrieval::Document::new("", &name, body(document, section)).with_server_description(path)
}

fn body<'a>(document: &'a Document, section: &Section) -> &'a str {
    document.text.get(section.body.clone()).unwrap_or_default()
}

fn is_in(document: &Document, source: Option<&str>) -> bool {
    source.is_none_or(|source| document.entry.source == source)
}

impl Shelf {
    fn find(&self, id: &str) -> Option<&(Arc<Document>, Outline)> {
        let position = self.documents.binary_search_by(|(one, _)| one.entry.id.as_str().cmp(id));
        self.documents.get(position.ok()?)
    }

    fn section(&self, position: usize) -> Option<(&Document, &Section)> {
        let &(document, section) = self.sections.get(position)?;
        let (document, outline) = self.documents.get(document)?;
        Some((document, outline.sections.get(section)?))
    }

    /// The best section of each allowed document, best first.
    fn rank(
        &self,
        query: &str,
        allowed: impl Fn(&Document) -> bool,
    ) -> Result<impl Iterator<Item = (&Document, &Section)>, BackendError> {
        let allowed = |position| self.section(position).is_some_and(|(one, _)| allowed(one));
        let hits = self.index.search(query, MAX_HITS, &allowed).map_err(BackendError::new)?;
        let mut seen = HashSet::new();
        let sections = hits.into_iter().filter_map(|hit| self.section(hit.document));
        Ok(sections.filter(move |(document, _)| seen.insert(&document.entry.id)))
    }

    fn search(
        &self,
        query: &str,
        source: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Hit>, BackendError> {
        let best = self.rank(query, |document| is_in(document, source))?.take(limit);
        let hits = best.map(|(document, section)| Hit {
            entry: document.entry.clone(),
            section: section.heading.clone(),
            line: section.line,
            snippet: snippet(body(document, section), query),
        });
        Ok(hits.collect())
    }

    fn related(
        &self,
        id: &str,
        source: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Related>, BackendError> {
        let Some((document, outline)) = self.find(id) else { return Ok(Vec::new()) };
        // Wikis and site generators leave the ending out of a link.
        let target = |link: &String| self.find(link).or_else(|| self.find(&format!("{link}.md")));
        let links_here = |link: &String| link == id || Some(&**link) == id.strip_suffix(".md");
        let to = outline.links.iter().filter_map(target);
        let from = self.documents.iter().filter(|(_, other)| other.links.iter().any(links_here));

        let headings = outline.sections.iter().filter_map(|section| section.heading.as_deref());
        let headings = clip(&headings.collect::<Vec<_>>().join(" "), MAX_GIST_BYTES / 2);
        let opening = clip(&document.text, MAX_GIST_BYTES / 2);
        let gist = clip(&format!("{} {headings} {opening}.", document.entry.title), MAX_GIST_BYTES);
        let allowed = |other: &Document| other.entry.id != id && is_in(other, source);

        let mut seen = HashSet::new();
        let all = to
            .map(|(other, _)| (&**other, Relation::LinksTo))
            .chain(from.map(|(other, _)| (&**other, Relation::LinkedFrom)))
            .chain(self.rank(&gist, allowed)?.map(|(other, _)| (other, Relation::Similar)))
            .filter(|(other, _)| allowed(other) && seen.insert(&other.entry.id))
            .map(|(other, relation)| Related { entry: other.entry.clone(), relation });
        Ok(all.take(limit).collect())
    }
}

/// The text from the first of the sentences that share the most with the query.
fn snippet(body: &str, query: &str) -> String {
    let query = query.to_lowercase();
    // Chinese has no spaces to split at, so its characters count one by one.
    let ideograph = |letter: char| letter >= '\u{2e80}' && letter.is_alphanumeric();
    let words = query.split(|letter: char| !letter.is_alphanumeric() || ideograph(letter));
    let words: Vec<_> = words.chain(query.matches(ideograph)).take(256).collect();

    let mut next = 0;
    let sentences = body.split_inclusive(['\n', '。']).flat_map(|line| line.split_inclusive(". "));
    let weighed = sentences.map(|sentence| {
        let (start, lower) = (next, sentence.to_lowercase());
        next += sentence.len();
        let shared = words.iter().filter(|word| lower.contains(**word));
        (shared.map(|word| word.len()).sum::<usize>(), Reverse(start))
    });
    let start = weighed.max().map_or(0, |(_, Reverse(start))| start);
    clip(&one_line(body.split_at(start).1), MAX_SNIPPET_BYTES)
}

#[async_trait]
impl Backend for Memory {
    async fn search(
        &self,
        query: &str,
        source: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Hit>, BackendError> {
        let (shelf, query, source) = (self.0.clone(), query.to_owned(), source.map(str::to_owned));
        unblock(move |_| shelf.search(&query, source.as_deref(), limit)).await
    }

    async fn fetch(&self, id: &str) -> Result<Option<Arc<Document>>, BackendError> {
        Ok(self.0.find(id).map(|(document, _)| document.clone()))
    }

    async fn contents(&self) -> Result<Contents, BackendError> {
        let entries = self.0.documents.iter().map(|(document, _)| document.entry.clone());
        Ok(Contents { entries: entries.collect(), note: None })
    }

    async fn related(
        &self,
        id: &str,
        source: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Related>, BackendError> {
        let (shelf, id, source) = (self.0.clone(), id.to_owned(), source.map(str::to_owned));
        unblock(move |_| shelf.related(&id, source.as_deref(), limit)).await
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Memory").field("documents", &self.0.documents.len()).finish_non_exhaustive()
    }
}
