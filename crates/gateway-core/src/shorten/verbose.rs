//! Dropping the fields that the owner calls verbose, at any depth.

use gateway_proxy::wire::{Json, ObjectBuilder, Raw};

use super::Body;

/// Each level reads its values again, so this bounds the work. Deeper fields stay.
const MAX_DEPTH: usize = 16;

/// `body` without those of `names` that its structured content and its JSON texts have, and which
/// those were. `None` if there were none.
pub(super) fn without<'n>(body: &Body, names: &'n [String]) -> Option<(Body, Vec<&'n str>)> {
    if names.is_empty() {
        return None;
    }
    let mut filter = Filter { names, dropped: Vec::new() };
    let structured = body.structured.as_ref();
    let structured = structured.map(|json| filter.value(json.raw(), 0).unwrap_or(json.clone()));
    let blocks = body.blocks.iter().map(|block| filter.block(block).unwrap_or(block.clone()));
    let slim = Body { blocks: blocks.collect(), structured };
    (!filter.dropped.is_empty()).then_some((slim, filter.dropped))
}

struct Filter<'n> {
    names: &'n [String],
    dropped: Vec<&'n str>,
}

/// Each method returns `None` for what stays as it is.
impl Filter<'_> {
    fn block(&mut self, block: &Json) -> Option<Json> {
        let fields = block.raw().object()?;
        let text = fields.get("text")?.string()?;
        let slim = self.value(Json::parse(text.into_owned()).ok()?.raw(), 0)?;
        let mut changed = ObjectBuilder::default();
        for member in fields.members() {
            match member.is("text") {
                true => changed.string("text", slim.as_str()),
                false => changed.member(member),
            };
        }
        Some(changed.build())
    }

    fn value(&mut self, value: Raw<'_>, depth: usize) -> Option<Json> {
        if depth == MAX_DEPTH {
            return None;
        }
        if value.is_array() {
            let items = value.items(usize::MAX)?;
            let slim: Vec<_> = items.iter().map(|item| self.value(*item, depth + 1)).collect();
            slim.iter().flatten().next()?;
            let kept =
                slim.iter().zip(items).map(|(slim, item)| slim.as_ref().map_or(item, Json::raw));
            return Some(Json::array(kept));
        }
        let (fields, mut changed) = (value.object()?, false);
        let mut kept = ObjectBuilder::default();
        for member in fields.members() {
            if let Some(name) = self.names.iter().find(|name| member.is(name)) {
                if !self.dropped.contains(&name.as_str()) {
                    self.dropped.push(name);
                }
            } else if let Some(slim) = self.value(member.value(), depth + 1) {
                kept.raw(&member.key(), slim.raw());
            } else {
                kept.member(member);
                continue;
            }
            changed = true;
        }
        changed.then(|| kept.build())
    }
}
