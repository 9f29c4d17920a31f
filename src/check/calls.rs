//! Tool calls whose id, name or arguments a provider refuses.

use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::outgoing::{Refusal, holder_in};
use super::pass::Pass;
use super::{Rule, Severity};
use crate::json::{self, text};
use crate::read::row::{Flags, Kind, RowId};
use crate::session::context::{Item, Origin};
use crate::session::limits::{Api, LIMITS, Limits, plain_id};
use crate::session::sent::{Pairing, calls_in};
use crate::session::shape::content_holder;
use crate::words::gist;

pub(super) static BAD_CALL_ID: Rule = Rule {
    code: "provider_reject::bad_call_id",
    severity: Severity::Error,
    summary: "a call's id is empty, malformed or used twice",
    symptom: "Every request fails with HTTP 400.",
    cause: "A proxy or a local model that makes up its own ids, or ids that collide once Pi has cut them to fit.",
    repair: "The call and its results, on every branch, get a new id. The old one is kept as `originalId`.",
};

pub(super) static BAD_TOOL_NAME: Rule = Rule {
    code: "provider_reject::bad_tool_name",
    severity: Severity::Error,
    summary: "a call's name is empty, too long, or has characters that the API refuses",
    symptom: "Every request fails with HTTP 400.",
    cause: "A model that put a whole command where the tool's name belongs.",
    repair: "The call and its results get a plain name. The old one is kept in the arguments as `originalName`.",
};

pub(super) static BAD_ARGUMENTS: Rule = Rule {
    code: "provider_reject::bad_arguments",
    severity: Severity::Error,
    summary: "a call's arguments are not an object, or hold half of a character",
    symptom: "Every request fails with HTTP 400.",
    cause: "Arguments stored as the text that was streamed, or text cut in the middle of an emoji.",
    repair: "Text that is a JSON object is parsed, and anything else is kept under `value`. A lone surrogate is deleted.",
};

/// A change to one call: the `nth` in its reply that has the id `old_id`.
#[derive(Default)]
pub(super) struct Rewrite {
    pub old_id: String,
    pub nth: usize,
    pub id: Option<String>,
    pub name: Option<String>,
    pub mends_arguments: bool,
}

/// A rewrite that changes nothing yet, for each call of a reply.
pub(super) fn rewrites_for(reply: &Value) -> impl Iterator<Item = (&Value, Rewrite)> {
    let mut counts: HashMap<&str, usize> = HashMap::default();
    calls_in(reply).map(move |call| {
        let count = counts.entry(text(&call["id"])).or_default();
        (
            call,
            Rewrite {
                old_id: text(&call["id"]).to_owned(),
                nth: std::mem::replace(count, *count + 1),
                ..Rewrite::default()
            },
        )
    })
}

pub(super) fn calls(pass: &mut Pass) {
    let (session, history) = (pass.session, pass.history());
    let mut used: HashSet<u64> = HashSet::default();
    let mut edits = None;
    for (place, outline) in history.outlines.iter().enumerate().filter(|(_, outline)| outline.is_good_reply()) {
        if !outline.flags.contains(Flags::SUSPECT) {
            let fresh = outline.calls.iter().take_while(|&&id| used.insert(id)).count();
            if fresh == outline.calls.len() {
                continue;
            }
            for id in &outline.calls[..fresh] {
                used.remove(id);
            }
        }
        let item = &history.items[place];
        let reply = session.message(item);
        let is_own = pass.recipient().wrote(&reply);
        let mut rewrites = Vec::new();
        for (call, mut rewrite) in rewrites_for(&reply) {
            judge_id(pass, item, is_own, &mut used, &mut rewrite);
            judge_name(pass, item, text(&call["name"]), &mut rewrite);
            judge_arguments(pass, item, &call["arguments"], &mut rewrite);
            rewrites
                .extend((rewrite.id.is_some() || rewrite.name.is_some() || rewrite.mends_arguments).then_some(rewrite));
        }
        if !rewrites.is_empty() {
            rewrite_calls(pass, place, &rewrites, &mut edits);
        }
    }
}

fn judge_id(pass: &mut Pass, item: &Item, is_own: bool, used: &mut HashSet<u64>, rewrite: &mut Rewrite) {
    let (id, recipient) = (rewrite.old_id.as_str(), pass.recipient());
    let own_limits = recipient.limits();
    let adapts_ids = !is_own && own_limits.is_none_or(|limits| limits.api != Api::Chat);
    let is_reused = !used.insert(xxh3_64(if adapts_ids { plain_id(id, 64) } else { id.to_owned() }.as_bytes()));
    // Another model's id is adapted by Pi. Other vendors' servers accept whatever id they issued.
    let is_malformed = |limits: &Limits| match limits.api {
        _ if !is_own => false,
        Api::Responses => id.starts_with('|') || id.split('|').any(|half| half.len() > limits.longest_call_id),
        Api::Chat => recipient.provider == "openai" && id.len() > limits.longest_call_id,
        _ => id.len() > limits.longest_call_id || (limits.plain_call_ids && plain_id(id, id.len()) != id),
    };
    let certain = Refusal { by: own_limits.unwrap_or(&LIMITS[0]), is_certain: true };
    let shown = gist(id, 40);
    let (refusal, fault) = match own_limits {
        _ if id.is_empty() => (Some(certain), "a call has no id".to_owned()),
        _ if rewrite.nth > 0 => (Some(certain), format!("two calls have the id {shown}")),
        Some(limits) if is_malformed(limits) => (Some(certain), format!("a call has the id `{shown}`")),
        _ => (
            pass.refusal(|limits| is_reused && limits.unique_call_ids),
            format!("the call id {shown} has been used before"),
        ),
    };
    if let Some(refusal) = refusal {
        rewrite.id = refusal.is_certain.then(|| format!("call_{}", pass.patch.new_id()));
        let fix = format!("rename the call and its result to {}", rewrite.id.as_deref().unwrap_or_default());
        pass.report_refusal(&BAD_CALL_ID, refusal, item, "toolCall", &fault, &fix);
    }
}

fn judge_name(pass: &mut Pass, item: &Item, name: &str, rewrite: &mut Rewrite) {
    let Some(refusal) = pass.refusal(|limits| !limits.takes_tool_name(name)) else { return };
    let first_word = plain_id(name.split_whitespace().next().unwrap_or_default(), 64);
    let plain = Some(first_word)
        .filter(|word| word.starts_with(|c: char| c.is_ascii_alphabetic()))
        .unwrap_or("unknown_tool".into());
    let fault = if name.is_empty() {
        "a call has no name".to_owned()
    } else {
        format!("a call has the name `{}`", gist(name, 40))
    };
    pass.report_refusal(
        &BAD_TOOL_NAME,
        refusal,
        item,
        "name",
        &fault,
        &format!("name the call and its result `{plain}`"),
    );
    rewrite.name = refusal.is_certain.then_some(plain);
}

fn judge_arguments(pass: &mut Pass, item: &Item, arguments: &Value, rewrite: &mut Rewrite) {
    let is_object = arguments.is_object() || arguments.is_null();
    let has_half = json::strip_lone_surrogates(&mut arguments.clone());
    let Some(refusal) = pass.refusal(|limits| !is_object || (has_half && limits.inline_arguments)) else { return };
    let (fault, fix) = match is_object {
        true => ("a call's arguments hold half of a character", "delete the lone surrogate"),
        false => ("a call's arguments are not an object", "make them an object"),
    };
    pass.report_refusal(&BAD_ARGUMENTS, refusal, item, "arguments", fault, fix);
    rewrite.mends_arguments = refusal.is_certain;
}

/// The `context_edit`s of each entry, on any branch.
pub(super) type Edits = Option<HashMap<RowId, Vec<RowId>>>;

/// Rewrites calls wherever they are stored, and their results on every branch.
pub(super) fn rewrite_calls(pass: &mut Pass, place: usize, rewrites: &[Rewrite], edits: &mut Edits) {
    let (session, history) = (pass.session, pass.history());
    let item = &history.items[place];
    let edits = edits.get_or_insert_with(|| {
        let mut edits: HashMap<RowId, Vec<RowId>> = HashMap::default();
        for edit in session.entries().filter(|&row| session.kind(row) == Kind::ContextEdit) {
            session.target(edit).into_iter().for_each(|target| edits.entry(target).or_default().push(edit));
        }
        edits
    });
    pass.patch.edit(item.row, |entry| rewrite_blocks(holder_in(entry, item), rewrites));
    for &edit in edits.get(&item.row).into_iter().flatten() {
        pass.patch.edit(edit, |entry| rewrite_blocks(content_holder(entry), rewrites));
    }
    let mut seen = HashMap::default();
    let later = &history.results[history.results.partition_point(|&(result, _)| result < place)..];
    let in_tail = later
        .iter()
        .map(|&(result, pairing)| (&history.items[result], pairing))
        .take_while(|(result, _)| result.row == item.row);
    for (result, _) in in_tail.filter(|(result, pairing)| {
        matches!(result.origin, Origin::Tail(_)) && *pairing == Pairing::Answers { reply: place }
    }) {
        pass.patch.edit(result.row, |entry| rewrite_result(holder_in(entry, result), rewrites, &mut seen));
    }
    let mut branches: Vec<_> = session.children(item.row).map(|child| (child, seen.clone())).collect();
    while let Some((row, mut seen)) = branches.pop() {
        match session.kind(row) {
            Kind::Assistant if !session.has(row, Flags::FAILED) => continue,
            Kind::ToolResult => {
                pass.patch.edit(row, |entry| rewrite_result(&mut entry["message"], rewrites, &mut seen))
            }
            _ => {}
        }
        branches.extend(session.children(row).map(|child| (child, seen.clone())));
    }
}

fn next_for<'r>(id: &str, rewrites: &'r [Rewrite], seen: &mut HashMap<String, usize>) -> Option<&'r Rewrite> {
    rewrites.iter().find(|rewrite| rewrite.old_id == id)?;
    let count = seen.entry(id.to_owned()).or_default();
    let nth = std::mem::replace(count, *count + 1);
    rewrites.iter().find(|rewrite| rewrite.old_id == id && rewrite.nth == nth)
}

fn rewrite_blocks(holder: &mut Value, rewrites: &[Rewrite]) {
    let mut seen = HashMap::default();
    for call in json::items_mut(holder, "content").iter_mut().filter(|block| block["type"] == "toolCall") {
        let Some(rewrite) = next_for(text(&call["id"]), rewrites, &mut seen) else { continue };
        if !call["arguments"].is_object() {
            let parsed = json::parse(text(&call["arguments"]).as_bytes()).filter(Value::is_object);
            call["arguments"] = parsed.unwrap_or_else(|| json!({ "value": call["arguments"] }));
        }
        if let Some(id) = &rewrite.id {
            call["originalId"] = std::mem::replace(&mut call["id"], id.as_str().into());
        }
        if let Some(name) = &rewrite.name {
            let old = std::mem::replace(&mut call["name"], name.as_str().into());
            json::is_truthy(&old).then(|| call["arguments"]["originalName"] = old);
        }
        if rewrite.mends_arguments {
            json::strip_lone_surrogates(&mut call["arguments"]);
        }
    }
}

fn rewrite_result(result: &mut Value, rewrites: &[Rewrite], seen: &mut HashMap<String, usize>) {
    let Some(rewrite) = next_for(text(&result["toolCallId"]), rewrites, seen) else { return };
    for (key, value) in [("toolCallId", &rewrite.id), ("toolName", &rewrite.name)] {
        value.iter().for_each(|value| result[key] = value.as_str().into());
    }
}
