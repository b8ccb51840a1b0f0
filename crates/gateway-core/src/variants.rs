//! Tools that are others with some values fixed.

use std::sync::Arc;

use gateway_config::{Credential, Launch, ServerEntry, Variant};
use gateway_policy::is_same_argument;
use gateway_policy::syntax::{did_you_mean, quoted};
use gateway_proxy::wire::{Json, Member, ObjectBuilder, Raw};
use gateway_proxy::{Tool, ToolList};
use indexmap::IndexMap;
use parking_lot::Mutex;

use crate::edit::{with_member, with_text};
use crate::slot::Slot;
use crate::{Error, ErrorCode, builtin, canonical};

/// Those of one server.
#[derive(Default)]
pub(crate) struct Variants {
    by_name: IndexMap<String, VariantTool>,
    /// The server's last list, and the same with these.
    listed: Mutex<Option<(Arc<ToolList>, Arc<ToolList>)>>,
}

pub(crate) struct VariantTool {
    pub(crate) base: String,
    description: Option<String>,
    fixed: Vec<(String, Json)>,
    /// The server with this variant's options and credentials, if it has any.
    pub(crate) slot: Option<Arc<Slot>>,
}

/// `entry` with the variant's options. `None` if the variant runs on the entry's own server.
pub(crate) fn entry_with_options(
    entry: Option<&ServerEntry>,
    variant: &Variant,
) -> Option<Result<ServerEntry, String>> {
    let mut entry = entry.cloned();
    let merged = match entry.as_mut().map(|entry| &mut entry.launch) {
        _ if !variant.runs_apart() => return None,
        Some(Launch::Builtin { options, .. }) => {
            options.as_object_mut().map(|all| all.extend(variant.options.clone()))
        }
        // It is off with its server, and for the same reason.
        Some(Launch::Disabled | Launch::Unusable { .. }) => return None,
        _ => None,
    };
    let why = || "only a built-in server takes `options` and `credentials`".into();
    Some(merged.and(entry).ok_or_else(why))
}

/// The variant's own credentials, with those `of_entry` unless it would take them somewhere else.
pub(crate) fn credentials(
    entry: Option<&Launch>,
    of_entry: &[Credential],
    variant: &Variant,
) -> Vec<Credential> {
    let mut all = variant.credentials.clone();
    let Some(Launch::Builtin { name: kind, options }) = entry else { return all };
    let has = |credentials: &[Credential], name: &str| credentials.iter().any(|it| it.name == name);
    // A credential takes the place of the option of its name, so to repeat that option is a change.
    let changed = (variant.options.iter())
        .filter(|(name, value)| options.get(name) != Some(value) || has(of_entry, name));
    let mut changed = changed.map(|(name, _)| name).chain(all.iter().map(|it| &it.name));
    if !changed.any(|name| builtin::steers_credentials(kind, name)) {
        all.extend(of_entry.iter().filter(|it| !has(&variant.credentials, &it.name)).cloned());
    }
    all
}

/// For each of the `fixed` arguments that the tool `base` does not take, what is wrong and a hint.
/// The argument that was meant is then the caller's to choose.
pub(crate) fn slips<'a>(
    (name, base): (&str, &str),
    fixed: impl Iterator<Item = &'a str>,
    taken: &[String],
) -> Vec<(String, String)> {
    let slips = fixed.filter(|fixed| taken.iter().all(|it| it != fixed)).map(|fixed| {
        let help = did_you_mean(fixed, taken.iter().map(String::as_str));
        let [name, fixed, base] = [name, fixed, base].map(quoted);
        let message = format!("variant {name} fixes {fixed}, which {base} does not take");
        (message, help.unwrap_or("correct or remove it".into()))
    });
    slips.collect()
}

impl Variants {
    pub(crate) fn add(&mut self, variant: &Variant, slot: Option<Arc<Slot>>) {
        let fixed = |(name, value): &(String, String)| {
            Some((name.clone(), Json::parse(value.clone()).ok()?))
        };
        let (base, description) = (variant.base.clone(), variant.description.clone());
        let fixed = variant.arguments.iter().filter_map(fixed).collect();
        self.by_name.insert(variant.name.clone(), VariantTool { base, description, fixed, slot });
    }

    pub(crate) fn get(&self, name: &str) -> Option<&VariantTool> {
        self.by_name.get(name)
    }

    /// The servers that those with options run on.
    pub(crate) fn slots(&self) -> impl Iterator<Item = &Arc<Slot>> {
        self.by_name.values().filter_map(|variant| variant.slot.as_ref())
    }

    /// `list`, then each variant whose base is in it and accepted. A variant hides a tool of its name.
    pub(crate) fn added_to(&self, list: Arc<ToolList>, slot: &Slot) -> Arc<ToolList> {
        if self.by_name.is_empty() {
            return list;
        }
        let mut listed = self.listed.lock();
        listed.take_if(|(of, _)| !Arc::ptr_eq(of, &list));
        let (_, extended) = listed.get_or_insert_with(|| {
            let own = list.as_slice().iter().filter(|tool| self.get(tool.name()).is_none());
            let variants = self.by_name.iter().filter_map(|(name, variant)| {
                let Some(base) = list.get(&variant.base) else {
                    tracing::warn!(
                        "{}: the variant {name} is off, for there is no tool {}",
                        slot.name,
                        variant.base
                    );
                    return None;
                };
                for (message, help) in variant.slips(name, base) {
                    tracing::warn!("{}: {message}; {help}", slot.name);
                }
                slot.accepts(base).then(|| variant.definition(name, base))?.map(Arc::new)
            });
            (list.clone(), Arc::new(own.cloned().chain(variants).collect()))
        });
        extended.clone()
    }
}

impl VariantTool {
    /// None if the schema of `base` does not name its arguments.
    fn slips(&self, name: &str, base: &Tool) -> Vec<(String, String)> {
        let schema = base.definition().raw().get("inputSchema");
        let Some(taken) = schema.and_then(|it| it.get("properties")?.object()) else {
            return Vec::new();
        };
        let taken: Vec<_> = taken.members().iter().map(|it| it.key().into_owned()).collect();
        slips((name, &self.base), self.fixed.iter().map(|(fixed, _)| &**fixed), &taken)
    }

    fn definition(&self, name: &str, base: &Tool) -> Option<Tool> {
        let is_open = |name: &str| self.fixed.iter().all(|(fixed, _)| fixed != name);
        let mut schema = base.definition().raw().get("inputSchema")?.to_json();
        if let Some(all) = schema.raw().get("properties").and_then(Raw::object) {
            let mut open = ObjectBuilder::default();
            all.members().iter().filter(|it| is_open(&it.key())).for_each(|it| _ = open.member(it));
            schema = with_member(schema.raw(), "properties", Some(open.build().raw()));
        }
        if let Some(all) = schema.raw().get("required").and_then(|names| names.items(usize::MAX)) {
            let open = Json::array(
                all.into_iter().filter(|name| name.string().is_none_or(|it| is_open(&it))),
            );
            schema = with_member(schema.raw(), "required", Some(open.raw()));
        }
        let mut tool = with_text(base.definition().raw(), "name", name);
        tool = with_member(tool.raw(), "inputSchema", Some(schema.raw()));
        if let Some(description) = &self.description {
            tool = with_text(tool.raw(), "description", description);
        }
        // Clients would show every variant under the title of its base.
        let annotations = tool.raw().get("annotations").map(|all| with_member(all, "title", None));
        tool = with_member(tool.raw(), "annotations", annotations.as_ref().map(Json::raw));
        Tool::parse(with_member(tool.raw(), "title", None).raw())
    }

    /// `given` with the fixed values. It may repeat one, but not change it under any spelling.
    pub(crate) fn arguments(&self, given: &Json) -> Result<Json, Error> {
        let invalid = |message: String| Error::new(ErrorCode::InvalidArguments, message);
        let given =
            given.raw().object().ok_or_else(|| invalid("There are too many arguments.".into()))?;
        // What a server makes of such a name is anybody's guess.
        if given.members().iter().any(|member| member.raw_key().string().is_none()) {
            return Err(invalid("An argument's name is not valid Unicode.".into()));
        }
        let fixed_as = |member: &Member<'_>| {
            let key = member.key();
            self.fixed.iter().find(|(name, _)| is_same_argument(name, &key))
        };
        let mut merged = ObjectBuilder::default();
        for member in given.members() {
            match fixed_as(member) {
                None => _ = merged.member(member),
                Some((_, value))
                    if canonical::text(value) == canonical::text(&member.value().to_json()) => {}
                Some((name, _)) => {
                    let name = quoted(name);
                    return Err(invalid(format!(
                        "This tool has a fixed {name}, so nothing was run. Leave it out."
                    )));
                }
            }
        }
        self.fixed.iter().for_each(|(name, value)| _ = merged.raw(name, value.raw()));
        Ok(merged.build())
    }
}
