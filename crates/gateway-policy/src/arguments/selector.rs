//! Finds an argument in a call's JSON text, which keeps its digits and its repeated keys.

use std::cell::{Cell, OnceCell};
use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::verdict::Judged;
use crate::fold::{fold_name, is_same_argument, unfolded_bytes};

const MAX_STEPS: usize = 8;
/// The most members of an object, or items of a list, on the way to a value.
const MAX_CHILDREN: usize = 10_000;
/// The work that one call may cause, in bytes read or compared.
const MAX_WORK: usize = 128 << 20;
/// What a value or a member costs besides its bytes.
pub(super) const OVERHEAD: usize = 64;
/// What it costs to fold a byte.
pub(super) const FOLDING: usize = 8;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Step {
    Key(String),
    /// Each item of a list.
    Each,
}

/// The way to an argument, such as `edits[].path`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Selector(pub(crate) Vec<Step>);

impl Selector {
    /// The error follows "it".
    pub(super) fn parse(text: &str) -> Judged<Self> {
        let (mut steps, mut characters) = (Vec::new(), text.chars());
        let mut key = Some(String::new());
        while let Some(character) = characters.next() {
            match (character, &mut key) {
                ('.', _) => steps.extend(key.replace(String::new()).map(Step::Key)),
                ('[', _) if characters.next() == Some(']') => {
                    steps.extend(key.take().map(Step::Key).into_iter().chain([Step::Each]));
                }
                ('[' | ']', _) | (_, None) => return Err("has brackets that are not a plain `[]`"),
                ('*' | '?', _) => return Err("has a wildcard"),
                ('\\', Some(key)) => key.push(characters.next().ok_or("ends in a backslash")?),
                (_, Some(key)) => key.push(character),
            }
        }
        steps.extend(key.map(Step::Key));
        if steps.contains(&Step::Key(String::new())) {
            return Err("has an empty name");
        }
        if steps.len() > MAX_STEPS { Err("goes more than 8 levels deep") } else { Ok(Self(steps)) }
    }
}

struct Child<'j> {
    key: String,
    folded: String,
    json: &'j str,
}

/// An object's members, repeats included, or a list's items.
struct Children<'j>(Vec<(String, &'j str)>);

impl<'j> Deserialize<'j> for Children<'j> {
    fn deserialize<D: Deserializer<'j>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(Vec::new()))
    }
}

impl<'j> Children<'j> {
    fn push<E: Error>(&mut self, key: String, value: &'j RawValue) -> Result<(), E> {
        self.0.push((key, value.get()));
        if self.0.len() > MAX_CHILDREN { Err(E::custom("too many")) } else { Ok(()) }
    }
}

impl<'j> Visitor<'j> for Children<'j> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or a list")
    }

    fn visit_map<A: MapAccess<'j>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry()? {
            self.push(key, value)?;
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'j>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(value) = list.next_element()? {
            self.push(String::new(), value)?;
        }
        Ok(self)
    }
}

/// One call's arguments, read when first needed.
pub(super) struct Call<'j> {
    json: &'j str,
    top: OnceCell<Judged<Vec<Child<'j>>>>,
    work: Cell<usize>,
}

impl<'j> Call<'j> {
    pub(super) fn new(json: &'j str) -> Self {
        Self { json, top: OnceCell::new(), work: Cell::new(0) }
    }

    pub(super) fn spend(&self, work: usize) -> Judged<()> {
        self.work.set(self.work.get().saturating_add(work));
        if self.work.get() > MAX_WORK {
            Err("is part of a call too large to check")
        } else {
            Ok(())
        }
    }

    /// The JSON text of each value that `selector` leads to; `None` for each that is missing.
    pub(super) fn select(&self, selector: &Selector) -> Judged<Vec<Option<&'j str>>> {
        let top = self.top.get_or_init(|| self.children(self.json.trim_start(), '{'));
        let mut found = Vec::new();
        self.follow(top.as_ref().map_err(|doubt| *doubt)?, &selector.0, &mut found)?;
        Ok(found)
    }

    fn follow(
        &self,
        children: &[Child<'j>],
        steps: &[Step],
        found: &mut Vec<Option<&'j str>>,
    ) -> Judged<()> {
        self.spend((children.len() + 1) * OVERHEAD)?;
        let Some((step, rest)) = steps.split_first() else { return Ok(()) };
        let values: Vec<_> = match step {
            Step::Key(key) => member(children, key, rest)?.into_iter().collect(),
            Step::Each => children.iter().map(|child| child.json).collect(),
        };
        // To many tools an empty list means "all of them", so it counts as missing.
        if values.is_empty() {
            found.push(None);
        }
        for json in values {
            match rest.first() {
                None => found.push(Some(json)),
                Some(Step::Key(_)) => self.follow(&self.children(json, '{')?, rest, found)?,
                Some(Step::Each) => self.follow(&self.children(json, '[')?, rest, found)?,
            }
        }
        Ok(())
    }

    fn children(&self, json: &'j str, opening: char) -> Judged<Vec<Child<'j>>> {
        self.spend(json.len())?;
        if !json.starts_with(opening) {
            return Err(if opening == '[' { "is not in a list" } else { "is not in an object" });
        }
        let Children(children) = serde_json::from_str(json)
            .map_err(|_| "is in JSON that is invalid, or has over 10,000 members or items")?;
        let key_bytes: usize = children.iter().map(|(key, _)| unfolded_bytes(key)).sum();
        self.spend(key_bytes.saturating_mul(FOLDING))?;
        let child = |(key, json): (String, &'j str)| Child { folded: fold_name(&key), key, json };
        Ok(children.into_iter().map(child).collect())
    }
}

/// The one value that `path` leads to, or `null` if it is missing. `None` if that is in doubt.
pub(crate) fn only_value<'j>(json: &'j str, path: &str) -> Option<&'j str> {
    let selector = Selector::parse(path).ok().filter(|it| !it.0.contains(&Step::Each))?;
    Some(Call::new(json).select(&selector).ok()?.pop()?.unwrap_or("null"))
}

/// The object `json` with a variant's `fixed` members. `None` if it gives one of them another value.
pub(crate) fn with_fixed(json: &str, fixed: &[(String, String)]) -> Option<String> {
    // Any rule refuses what cannot be read.
    let Ok(given) = Call::new(json).children(json.trim_start(), '{') else {
        return Some(json.to_owned());
    };
    let member = |key: &str, json: &str| format!("{}:{json}", serde_json::Value::from(key));
    let value = |json: &str| serde_json::from_str::<serde_json::Value>(json).ok();
    let mut members = Vec::new();
    for child in &given {
        match fixed.iter().find(|(key, _)| is_same_argument(key, &child.key)) {
            None => members.push(member(&child.key, child.json)),
            Some((_, json)) if value(json) == value(child.json) => {}
            Some(_) => return None,
        }
    }
    members.extend(fixed.iter().map(|(key, json)| member(key, json)));
    Some(format!("{{{}}}", members.join(",")))
}

/// The member named `key`, provided that no other could be taken for it.
fn member<'j>(members: &[Child<'j>], key: &str, rest: &[Step]) -> Judged<Option<&'j str>> {
    let folded = fold_name(key);
    // Some servers unfold `a.b` or `a[b]` into a member of `a`.
    let is_alike = |name: &str| match name.strip_prefix(&folded) {
        Some(after) => after.is_empty() || (!rest.is_empty() && after.starts_with(['.', '['])),
        None => false,
    };
    // In JavaScript, copying an object turns the members of `__proto__` into inherited ones.
    let mut alike = members.iter().filter(|one| is_alike(&one.folded) || one.key == "__proto__");
    match (alike.next(), alike.next()) {
        (None, _) => Ok(None),
        (Some(only), None) if only.key == key => Ok(Some(only.json)),
        (Some(_), None) => Err("is named in another spelling"),
        (Some(_), Some(_)) => Err("is given more than once"),
    }
}
