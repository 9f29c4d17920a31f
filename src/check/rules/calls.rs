//! Tool calls whose id, name or arguments a provider refuses.

use foldhash::HashSet;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::check::pass::Pass;
use crate::check::sending::complaint::{Complaint, Demands};
use crate::check::sending::evidence::Grounds;
use crate::check::sending::rewrite::{Edits, Rewrite, rewrite_calls, rewrites_for};
use crate::check::{Rule, Severity};
use crate::json::{self, text};
use crate::read::row::Flags;
use crate::session::limits::Api;
use crate::session::limits::Limits;
use crate::session::limits::plain_id;
use crate::session::recipient::Recipient;
use crate::untyped::calls_in;
use crate::words::gist;

pub(crate) static BAD_CALL_ID: Rule = Rule {
    code: "provider_reject::bad_call_id",
    severity: Severity::Error,
    summary: "a call's id is empty, malformed or used twice",
    symptom: "Every request fails with HTTP 400.",
    cause: "A proxy or a local model that makes up its own ids, or ids that collide once Pi has cut them to fit.",
    repair: "The call and its results, on every branch, get a new id. The old one is kept as `originalId`.",
};

pub(crate) static BAD_TOOL_NAME: Rule = Rule {
    code: "provider_reject::bad_tool_name",
    severity: Severity::Error,
    summary: "a call's name is empty, too long, or has characters that the API refuses",
    symptom: "Every request fails with HTTP 400.",
    cause: "A model that put a whole command where the tool's name belongs.",
    repair: "The call and its results get a plain name. The old one is kept in the arguments as `originalName`.",
};

pub(crate) static BAD_ARGUMENTS: Rule = Rule {
    code: "provider_reject::bad_arguments",
    severity: Severity::Error,
    summary: "a call's arguments are not an object, or hold half of a character",
    symptom: "Every request fails with HTTP 400.",
    cause: "Arguments stored as the text that was streamed, or text cut in the middle of an emoji.",
    repair: "Text that is a JSON object is parsed, and anything else is kept under `value`. A lone surrogate is deleted.",
};

/// What the last refusal demands of ids or of names, ready to apply.
struct Stated {
    unique: bool,
    longest: usize,
    prefix: String,
    allows: Box<dyn Fn(&str) -> bool>,
}

impl Stated {
    fn new(demands: &Demands) -> Stated {
        Stated {
            unique: demands.unique,
            longest: demands.longest.unwrap_or(64),
            prefix: demands.prefix().to_owned(),
            allows: Box::new(demands.test()),
        }
    }
}

/// Goes through the calls of the history in order.
#[derive(Default)]
struct Judge {
    /// Hashes of the ids so far, as they are sent.
    used: HashSet<u64>,
    ids: Option<Stated>,
    names: Option<Stated>,
    refuses_arguments: bool,
}

pub(crate) fn calls(pass: &mut Pass) {
    let (session, history) = (pass.session, pass.history());
    let mut judge = Judge::default();
    match pass.complaint() {
        Some(Complaint::CallId(demands)) => judge.ids = Some(Stated::new(demands)),
        Some(Complaint::ToolName(demands)) => judge.names = Some(Stated::new(demands)),
        Some(Complaint::Arguments) => judge.refuses_arguments = true,
        _ => {}
    }
    let reads_every_reply = judge.ids.is_some() || judge.names.is_some();
    let mut edits = Edits::default();
    for (place, outline) in history.outlines.iter().enumerate() {
        if !outline.is_good_reply() || outline.calls.is_empty() {
            continue;
        }
        let is_plain = !reads_every_reply && !outline.flags.contains(Flags::NEEDS_READING);
        if is_plain && judge.admit_if_fresh(&outline.calls) {
            continue;
        }
        let reply = session.message(&history.items[place]);
        let is_own = pass.recipient().wrote(&reply);
        let mut rewrites = rewrites_for(&reply);
        for (call, rewrite) in calls_in(&reply).zip(&mut rewrites) {
            rewrite.id = judge.id(pass, place, rewrite, is_own);
            rewrite.name = judge.name(pass, place, text(&call["name"]));
            rewrite.mends_arguments = judge.arguments(pass, place, &call["arguments"]);
        }
        if rewrites.iter().any(Rewrite::changes_anything) {
            rewrite_calls(pass, place, &reply, rewrites, &mut edits);
        }
    }
}

/// The id that the server gets. Pi adapts another model's ids, and splits those of Responses.
fn id_as_sent(id: &str, recipient: &Recipient, is_own: bool) -> String {
    match recipient.limits().map(|limits| limits.api) {
        Some(Api::Responses) if is_own => id.split('|').next().unwrap_or_default().to_owned(),
        _ if is_own => id.to_owned(),
        // Pi cuts such an id to 40 characters, with a hash that keeps it unique.
        Some(Api::Chat) if id.contains('|') => format!("{:016x}", xxh3_64(id.as_bytes())),
        Some(Api::Chat) if recipient.provider == "openai" => id.chars().take(40).collect(),
        Some(Api::Chat) => id.to_owned(),
        _ => plain_id(id, 64),
    }
}

fn is_malformed(id: &str, sent: &str, limits: &Limits) -> bool {
    // Pi sends the second half only if it has the form of an item id. Copilot's does not.
    let item = id.split_once('|').map(|(_, item)| item).filter(|item| item.starts_with("fc_"));
    let has_long_item = limits.api == Api::Responses && item.is_some_and(|item| item.len() > limits.longest_call_id);
    has_long_item
        || sent.len() > limits.longest_call_id
        || (limits.plain_call_ids && plain_id(sent, sent.len()) != sent)
}

impl Judge {
    /// Notes these ids as used and returns true, unless any of them has been used before.
    fn admit_if_fresh(&mut self, ids: &[u64]) -> bool {
        let fresh = ids.iter().take_while(|&&id| self.used.insert(id)).count();
        if fresh < ids.len() {
            for id in &ids[..fresh] {
                self.used.remove(id);
            }
        }
        fresh == ids.len()
    }

    /// The call's new id, if it needs one.
    fn id(&mut self, pass: &mut Pass, place: usize, call: &Rewrite, is_own: bool) -> Option<String> {
        let (id, recipient) = (call.old_id.as_str(), pass.recipient());
        let sent = id_as_sent(id, recipient, is_own);
        // A gateway may make ids plain before it compares them, so after a refusal those count as the same.
        let compared = if self.ids.is_some() { plain_id(&sent, usize::MAX) } else { sent.clone() };
        let is_reused = !self.used.insert(xxh3_64(compared.as_bytes()));
        let shown = gist(id, 40);
        let (malformed, reused) =
            (format!("a call has the id `{shown}`"), format!("the call id {shown} is used twice"));
        let breaks_its_protocol =
            |limits: &Limits| is_own && recipient.speaks(limits) && is_malformed(id, &sent, limits);
        let (grounds, fault) = match &self.ids {
            _ if sent.is_empty() => (Grounds::Universal, "a call has no id".to_owned()),
            Some(stated) if stated.unique && is_reused => (Grounds::Stated, reused),
            Some(stated) if !(stated.allows)(&sent) => (Grounds::Stated, malformed),
            _ => match pass.forecast(place, breaks_its_protocol) {
                Some(grounds) => (grounds, malformed),
                None => (pass.forecast(place, |limits| call.nth > 0 || (is_reused && limits.unique_call_ids))?, reused),
            },
        };
        let mut new_id = None;
        if grounds.is_certain() {
            new_id = Some(self.fresh_id(&sent, &pass.patch.new_id())?);
        }
        let fix = format!("rename the call and its result to {}", new_id.as_deref().unwrap_or_default());
        pass.report_refusal(&BAD_CALL_ID, grounds, place, "toolCall", &fault, &fix);
        new_id
    }

    /// An id with these digits to take the place of `old`. One that would be refused is no cure.
    fn fresh_id(&self, old: &str, digits: &str) -> Option<String> {
        let prefix = self.ids.as_ref().map_or("", |stated| &stated.prefix);
        let mut forms = [format!("call_{digits}"), format!("c{digits}"), format!("{prefix}{digits}")];
        // Nine letters and digits are all that the strictest servers take, and an id like that comes from one.
        if old.len() == 9 && old.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            forms.swap(0, 1);
        }
        forms.into_iter().find(|form| self.ids.as_ref().is_none_or(|stated| (stated.allows)(form)))
    }

    /// The call's new name, if it needs one.
    fn name(&self, pass: &mut Pass, place: usize, name: &str) -> Option<String> {
        let grounds = match &self.names {
            Some(stated) if name.is_empty() || !(stated.allows)(name) => Grounds::Stated,
            _ => pass.forecast(place, |limits| !limits.takes_tool_name(name))?,
        };
        let longest = self.names.as_ref().map_or(64, |stated| stated.longest.min(64));
        let first_word = plain_id(name.split_whitespace().next().unwrap_or_default(), longest);
        let is_allowed = |form: &String| {
            form.starts_with(|c: char| c.is_ascii_alphabetic())
                && self.names.as_ref().is_none_or(|stated| (stated.allows)(form))
        };
        let from_first_letter = first_word.trim_start_matches(|c: char| !c.is_ascii_alphabetic());
        let forms =
            [from_first_letter, &from_first_letter.replace('-', "_"), "unknown_tool", "unknown"].map(str::to_owned);
        let new_name = forms.into_iter().find(is_allowed)?;
        let fault = match name {
            "" => "a call has no name".to_owned(),
            _ => format!("a call has the name `{}`", gist(name, 40)),
        };
        let fix = format!("name the call and its result `{new_name}`");
        pass.report_refusal(&BAD_TOOL_NAME, grounds, place, "name", &fault, &fix);
        grounds.is_certain().then_some(new_name)
    }

    /// Whether the call's arguments are to be mended.
    fn arguments(&self, pass: &mut Pass, place: usize, arguments: &Value) -> bool {
        let is_object = arguments.is_object() || arguments.is_null();
        let has_half = json::strip_lone_surrogates(&mut arguments.clone());
        let grounds = if self.refuses_arguments && (!is_object || has_half) {
            Some(Grounds::Stated)
        } else {
            pass.forecast(place, |limits| !is_object || (has_half && limits.inline_arguments))
        };
        let Some(grounds) = grounds else { return false };
        let (fault, fix) = match is_object {
            true => ("a call's arguments hold half of a character", "delete the lone surrogate"),
            false => ("a call's arguments are not an object", "make them an object"),
        };
        pass.report_refusal(&BAD_ARGUMENTS, grounds, place, "arguments", fault, fix);
        grounds.is_certain()
    }
}
