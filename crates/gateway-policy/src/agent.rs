//! One agent's compiled rules, and the order in which they apply.

use crate::decision::Decision;
use crate::pattern_map::PatternMap;

/// Longer server and tool names are denied unmatched, which bounds the cost of a decision.
const MAX_CALLED_NAME_BYTES: usize = 1024;

/// A place in the rules file that a decision can name: one pattern, or a whole list.
#[derive(Debug, Clone, Default)]
pub(crate) struct Rule {
    pub(crate) path: Box<str>,
    pub(crate) line: usize,
    pub(crate) is_wildcard: bool,
    pub(crate) offset: usize,
}

/// A list of patterns.
#[derive(Debug, Clone, Default)]
pub(crate) struct RuleList {
    /// The list itself, which is named when nothing in it matches.
    pub(crate) whole: Rule,
    pub(crate) rules: PatternMap<Rule>,
}

/// An agent's `allow` or `deny` section.
#[derive(Debug, Clone, Default)]
pub(crate) struct Section {
    pub(crate) servers: RuleList,
    pub(crate) tools: PatternMap<RuleList>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Agent {
    pub(crate) name: Box<str>,
    pub(crate) allow: Section,
    pub(crate) deny: Section,
}

/// Keeps the rule to name: an exact one before a wildcard, then the first in the file.
fn prefer<'p>(best: &mut Option<&'p Rule>, candidate: Option<&'p Rule>) {
    let rank = |rule: &Rule| (rule.is_wildcard, rule.offset);
    if candidate.is_some_and(|rule| best.is_none_or(|best| rank(rule) < rank(best))) {
        *best = candidate;
    }
}

impl RuleList {
    #[inline]
    pub(crate) fn find(&self, name: &str) -> Option<&Rule> {
        let mut best = self.rules.exact(name);
        if best.is_none() {
            self.rules.each_wildcard(name, |rule| prefer(&mut best, Some(rule)));
        }
        best
    }
}

impl Agent {
    pub(crate) fn server(&self, server: &str) -> Decision<'_> {
        if server.len() > MAX_CALLED_NAME_BYTES {
            return self.name_too_long();
        }
        if let Some(rule) = self.deny.servers.find(server) {
            return self.decide(false, rule);
        }
        self.allow_if_found(self.allow.servers.find(server), &self.allow.servers.whole)
    }

    pub(crate) fn tool(&self, server: &str, tool: &str) -> Decision<'_> {
        let server_decision = self.server(server);
        if !server_decision.is_allowed() {
            return server_decision;
        }
        if tool.len() > MAX_CALLED_NAME_BYTES {
            return self.name_too_long();
        }

        // Every matching key of `deny.tools` applies.
        let mut denial = self.deny.tools.exact(server).and_then(|list| list.find(tool));
        self.deny.tools.each_wildcard(server, |list| prefer(&mut denial, list.find(tool)));
        if let Some(rule) = denial {
            return self.decide(false, rule);
        }

        // An exact key of `allow.tools` applies alone; otherwise all the matching keys do.
        if let Some(list) = self.allow.tools.exact(server) {
            return self.allow_if_found(list.find(tool), &list.whole);
        }
        let (mut grant, mut first_list) = (None, None);
        self.allow.tools.each_wildcard(server, |list| {
            prefer(&mut grant, list.find(tool));
            prefer(&mut first_list, Some(&list.whole));
        });
        // With no list for this server, the grant of the server covers all its tools.
        first_list.map_or(server_decision, |list| self.allow_if_found(grant, list))
    }

    fn allow_if_found<'p>(&'p self, found: Option<&'p Rule>, list: &'p Rule) -> Decision<'p> {
        self.decide(found.is_some(), found.unwrap_or(list))
    }

    fn decide<'p>(&'p self, allowed: bool, rule: &'p Rule) -> Decision<'p> {
        Decision { allowed, agent: &self.name, rule: &rule.path, line: rule.line }
    }

    fn name_too_long(&self) -> Decision<'_> {
        Decision { allowed: false, agent: &self.name, rule: "limits.name_length", line: 0 }
    }
}
