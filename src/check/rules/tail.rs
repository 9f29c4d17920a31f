//! A half-written end, and the tool batch that it leaves half-finished.

use serde_json::json;

use super::bytes::TORN_LINE;
use crate::check::pass::Pass;
use crate::check::report::Removed;
use crate::check::{Rule, Severity};
use crate::read::dialect::Reach;
use crate::read::row::{Flags, Kind, RowId};
use crate::session::context::StoredIn;
use crate::untyped::calls_in;
use crate::untyped::error_result;
use crate::words::count;

pub(crate) static TORN_TAIL: Rule = Rule {
    code: "session_corrupt::torn_tail",
    severity: Severity::Error,
    summary: "the last line is half-written",
    symptom: "Pi skips the line. If it still has the session open, it glues the next entry to it, and that is lost too.",
    cause: "A crash, a kill or a full disk in the middle of an append.",
    repair: "The file is cut back to the last save point: the last entry after which no tool call waits for its \
             result. At most one half-finished tool batch goes, never a prompt or an entry of another branch. \
             `--keep-partial` keeps every whole entry, and closes the waiting calls with an error result.",
};

pub(crate) static CUT_ARCHIVE: Rule = Rule {
    code: "session_corrupt::cut_archive",
    severity: Severity::Error,
    summary: "a `.gz` or `.zst` archive ends too early",
    symptom: "The end of the session is missing, and other tools unpack nothing.",
    cause: "A download, a copy or a compression that was interrupted.",
    repair: "`pisess repair ARCHIVE -o FILE` writes what can be unpacked, cut back to the last save point.",
};

pub(crate) fn cut_archive(pass: &mut Pass) {
    if pass.session.lines().end_at_a_cut {
        let last_line = pass.session.table().rows.last().map_or(1, |row| row.line);
        pass.report_line(&CUT_ARCHIVE, last_line, "the archive is cut short here").fix("keep what can be unpacked");
    }
}

pub(crate) fn back_to_save_point(pass: &mut Pass) {
    let session = pass.session;
    let is_torn = pass.notes.log.has(&TORN_TAIL) || pass.notes.log.has(&CUT_ARCHIVE);
    if !is_torn || session.dialect_traits().editing.reach < Reach::Structure {
        return;
    }
    // A dialect's filter would hide the waiting calls.
    let history = session.history_of(session.unfiltered_items(session.active_leaf()));
    let Some(place) =
        history.waiting.filter(|&place| !matches!(history.items[place].stored_in, StoredIn::RetainedTail(_)))
    else {
        return;
    };
    let reply = history.items[place].row;
    let batch: Vec<RowId> = session.table().entries().map(|(at, _)| at).skip_while(|&at| at < reply).collect();
    // The cut must neither take another branch's entry nor leave the session on that branch.
    let can_go = |&row: &RowId| {
        let is_in_line = session.parent(row) == session.entry_before(row) && session.kind(row).is_node();
        is_in_line && session.children(row).all(|child| child > row)
    };
    if pass.notes.keep_partial {
        let mut answered: Vec<_> =
            history.items[place + 1..].iter().map(|item| session.message(item)["toolCallId"].clone()).collect();
        let message = session.message(&history.items[place]);
        let is_waiting = |call: &&serde_json::Value| {
            answered.iter().position(|id| *id == call["id"]).map(|at| answered.remove(at)).is_none()
        };
        let waiting: Vec<_> = calls_in(&message).filter(is_waiting).collect();
        for call in &waiting {
            let mut result = error_result(
                call,
                "The session ended before this call's result was saved. It may or may not have run.",
            );
            result["timestamp"] = pass.patch.time_beside(session.active_leaf()).into();
            pass.patch.append(crate::message::Entry::new(json!({ "type": "message", "message": result })));
        }
        let fix = format!("close {} with an error result", count(waiting.len(), "waiting call"));
        pass.report(&TORN_TAIL, reply, &[], "the crash left this tool batch half-finished")
            .fix(fix)
            .consequence_if(true);
    } else if batch.iter().all(can_go) {
        (reply.index()..session.table().rows.len()).for_each(|row| pass.patch.remove(RowId::new(row)));
        let removed = |&row: &RowId| Removed {
            id: session.id(row),
            line: session.line(row),
            headline: session.view(row).headline(),
        };
        pass.notes.removed.extend(batch.iter().map(removed));
        let fix = format!("remove its {}, back to the last save point", count(batch.len(), "entry"));
        pass.report(&TORN_TAIL, reply, &[], "the crash left this tool batch half-finished")
            .fix(fix)
            .consequence_if(true);
    }
}

/// The lines of a dialect that is translated, of which only the last is ever mended.
pub(crate) fn foreign_lines(pass: &mut Pass) {
    let session = pass.session;
    let own = session.table().iter().filter(|(_, row)| !row.has(Flags::DERIVED));
    let last = own.clone().next_back().map(|(at, _)| at);
    let can_fix = session.dialect_traits().editing.reach >= Reach::TornTail;
    for (at, row) in own {
        let bytes = session.lines().bytes(at);
        match row.kind {
            Kind::Unparsed if Some(at) == last && can_fix => {
                pass.report(&TORN_TAIL, at, &[], "the last line is half-written").fix("remove it");
                pass.patch.remove(at);
            }
            Kind::Unparsed if Some(at) == last => {
                pass.report(&TORN_TAIL, at, &[], "the last line is half-written");
            }
            Kind::Unparsed => {
                pass.report(&TORN_LINE, at, &[], "this line is not JSON");
            }
            Kind::Blank if session.dialect_traits().reading.demands.needs_final_newline => {
                pass.report(
                    &TORN_LINE,
                    at,
                    &[],
                    format!("{} does not accept a blank line", session.dialect_traits().owner),
                );
            }
            _ if session.dialect_traits().reading.demands.needs_final_newline && !bytes.ends_with(b"\n") => {
                let message =
                    format!("the last line has no line feed, so {} will delete it", session.dialect_traits().owner);
                pass.report(&TORN_TAIL, at, &[], message).fix("add the line feed");
                pass.patch.remove(at);
                pass.patch.insert_line_before(at, bytes.to_vec(), row.line);
            }
            _ => {}
        }
    }
}
