//! Rerun mode, and one new question: the model's own replies are carried forward on a new branch.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};

use super::asker::{Asker, Place, Slots, entry};
use super::report::{StepReport, call_key};
use super::{Mode, Recording};
use crate::config::TargetModel;
use crate::error::Result;
use crate::json::text;
use crate::provider::ModelRequest;
use crate::read::row::{Flags, Kind, RowId};
use crate::session::Session;
use crate::session::patch::Patch;
use crate::untyped::calls_in;
use crate::untyped::error_result;
use crate::untyped::text_block;

const FEWEST_STEPS: usize = 10;
const NO_RECORDING: &str = "This call was not run. The conversation is a replay, and the recording has no result for a call with these arguments.";

/// What the user sent at one time, and the recorded replies to it.
#[derive(Default)]
struct Turn {
    /// Prompts, and whatever else shaped the context since the last turn.
    inputs: Vec<RowId>,
    has_prompt: bool,
    replies: Vec<RowId>,
}

fn turns_of(recording: &Recording) -> Vec<Turn> {
    let session = &recording.session;
    let (mut turns, mut next) = (Vec::<Turn>::new(), Turn::default());
    for &row in &recording.stretch {
        match session.kind(row) {
            Kind::Assistant if session.has(row, Flags::FAILED) => {}
            Kind::Assistant => {
                if next.has_prompt {
                    turns.push(std::mem::take(&mut next));
                }
                turns.last_mut().into_iter().for_each(|turn| turn.replies.push(row));
            }
            Kind::ToolResult => {}
            kind if kind.is_spoken() || kind == Kind::ContextEdit => {
                next.inputs.push(row);
                next.has_prompt |= matches!(kind, Kind::User | Kind::CustomMessage | Kind::Aside);
            }
            _ => {}
        }
    }
    let is_asked = next.inputs.iter().any(|&row| session.kind(row) == Kind::User);
    turns.extend((is_asked || recording.stretch.is_empty()).then_some(next));
    turns
}

/// The recorded result of each call, by its tool and arguments.
struct Results {
    /// Each with the number of its turn.
    by_call: HashMap<u64, Vec<(usize, RowId)>>,
    used: HashSet<RowId>,
}

impl Results {
    fn of(session: &Session, turns: &[Turn]) -> Results {
        let (mut by_call, mut waiting) = (HashMap::<u64, Vec<_>>::default(), HashMap::default());
        let mut turn = 0;
        for row in session.entries() {
            turn += usize::from(turns.get(turn).is_some_and(|next| next.inputs.first() == Some(&row)));
            if session.kind(row) == Kind::Assistant {
                let reply = session.load_entry(row);
                waiting =
                    calls_in(&reply["message"]).map(|call| (text(&call["id"]).to_owned(), call_key(call))).collect();
            } else if session.kind(row) == Kind::ToolResult
                && let Some(key) = waiting.remove(text(&session.load_entry(row)["message"]["toolCallId"]))
            {
                by_call.entry(key).or_default().push((turn, row));
            }
        }
        Results { by_call, used: HashSet::default() }
    }

    /// The same call may give something else each time, so the nearest in time is taken.
    fn take(&mut self, call: &Value, turn: usize) -> Option<RowId> {
        let found = self.by_call.get(&call_key(call))?;
        let unused = found.iter().find(|(its_turn, row)| *its_turn == turn && !self.used.contains(row));
        let &(_, row) = unused.or(found.iter().rfind(|(its_turn, _)| *its_turn <= turn)).or(found.first())?;
        self.used.insert(row);
        Some(row)
    }
}

/// The new branch as it grows.
struct Branch<'a> {
    recording: &'a Recording,
    slots: &'a Slots,
    session: Cow<'a, Session>,
    tip: Option<String>,
    /// Entries that are not yet in `session`.
    fresh: Vec<Value>,
    added: usize,
    /// The recorded inputs so far, each with the id of its copy.
    copies: Vec<(RowId, String)>,
}

impl<'a> Branch<'a> {
    fn new(recording: &'a Recording, slots: &'a Slots) -> Self {
        let session = &recording.session;
        let tip = recording.stretch.first().map_or(Some(recording.end().1), |&first| session.parent(first));
        Branch {
            recording,
            slots,
            session: Cow::Borrowed(session),
            tip: tip.map(|row| session.id(row)),
            fresh: Vec::new(),
            added: 0,
            copies: Vec::new(),
        }
    }

    fn push(&mut self, entry: Value) {
        self.tip = entry["id"].as_str().map(str::to_owned);
        self.fresh.push(entry);
    }

    fn add(&mut self, body: Value) -> String {
        let id = self.slots.id("entry", self.added);
        self.added += 1;
        self.push(entry(&id, self.tip.as_deref(), body));
        id
    }

    fn begin(&mut self, turn: &Turn) {
        let (recording, session) = (self.recording, &self.recording.session);
        if let Mode::Prompt(question) = &recording.options.mode {
            let message =
                json!({ "role": "user", "content": [text_block(question.as_str())], "timestamp": crate::time::now() });
            self.add(json!({ "type": "message", "message": message }));
        }
        for &row in &turn.inputs {
            let mut copy = session.load_entry(row);
            crate::json::remove(&mut copy, "usage");
            // What an entry points at is above the branch, or has a copy on it, or lies in a turn that has one.
            match (session.kind(row), session.target(row).filter(|&target| target >= recording.stretch[0])) {
                (Kind::Compaction, Some(kept)) => {
                    let nearest = self.copies.iter().rfind(|&&(input, _)| input <= kept && kept != row);
                    copy["firstKeptEntryId"] =
                        nearest.map_or(self.slots.id("entry", self.added), |(_, id)| id.clone()).into();
                }
                (Kind::ContextEdit, Some(target)) => match self.copies.iter().find(|&&(input, _)| input == target) {
                    Some((_, id)) => copy["targetId"] = id.as_str().into(),
                    None => continue,
                },
                _ => {}
            }
            let id = self.add(copy.into_json());
            self.copies.push((row, id));
        }
    }

    fn request(&mut self, target: &TargetModel) -> Result<ModelRequest> {
        let mut patch = Patch::new(&self.session);
        self.fresh.drain(..).for_each(|entry| drop(patch.append(crate::message::Entry::new(entry))));
        self.session = Cow::Owned(patch.apply()?);
        self.recording.request(&self.session, self.session.active_leaf().unwrap_or(self.recording.end().1), target, 1)
    }
}

pub(super) fn first_request(recording: &Recording, target: &TargetModel) -> Result<ModelRequest> {
    let slots = Slots::new(recording, target);
    let mut branch = Branch::new(recording, &slots);
    turns_of(recording).first().into_iter().for_each(|turn| branch.begin(turn));
    branch.request(target)
}

pub(super) fn run(asker: &Asker) -> Result<Vec<StepReport>> {
    let (recording, session) = (asker.recording, &asker.recording.session);
    let is_rerun = recording.options.mode == Mode::Rerun;
    let turns = turns_of(recording);
    let mut results = is_rerun.then(|| Results::of(session, &turns));
    let (mut branch, mut reports) = (Branch::new(recording, &asker.slots), Vec::<StepReport>::new());
    for (number, turn) in turns.iter().enumerate() {
        let before = branch.fresh.len();
        branch.begin(turn);
        let mut inputs = branch.fresh[before..].to_vec();
        // A prompt that the user typed in mid-run comes after as many replies as it did then.
        let was_interrupted = number + 1 < turns.len()
            && turn.replies.last().is_some_and(|&last| !session.table().calls_of(session.row(last)).is_empty());
        let bound = recording.options.max_steps.unwrap_or(FEWEST_STEPS.max(2 * turn.replies.len()));
        for nth in 0..if was_interrupted { bound.min(turn.replies.len()) } else { bound } {
            let place =
                Place { step: reports.len(), parent: branch.tip.clone(), recorded: turn.replies.get(nth).copied() };
            let lead_up = std::mem::take(&mut inputs);
            let Some((report, reply)) =
                asker.ask(place, lead_up, || branch.request(asker.target).map(ModelRequest::encode))?
            else {
                return Ok(reports);
            };
            reports.push(report);
            let Some(reply) = reply else { return Ok(reports) };
            let calls: Vec<Value> = calls_in(&reply["message"]).cloned().collect();
            branch.push(reply);
            let Some(results) = results.as_mut().filter(|_| !calls.is_empty()) else { break };
            let mut divergences = 0;
            for call in &calls {
                let recorded = results.take(call, number + 1).map(|row| session.load_entry(row)["message"].take());
                divergences += usize::from(recorded.is_none());
                let mut message = recorded.unwrap_or_else(|| error_result(call, NO_RECORDING));
                crate::json::remove(&mut message, "usage");
                (message["toolCallId"], message["timestamp"]) = (call["id"].clone(), crate::time::now().into());
                branch.add(json!({ "type": "message", "message": message }));
            }
            asker.save(&branch.fresh[branch.fresh.len() - calls.len()..])?;
            reports
                .last_mut()
                .into_iter()
                .for_each(|report| (report.divergences, report.is_cut_off) = (divergences, nth + 1 == bound));
        }
    }
    Ok(reports)
}
