//! A half-written end of the file, and the tool batch that it leaves half-finished.
//!
//! A crash can fall between a reply's calls and the last of their results:
//!
//! ```text
//! prompt                 <- the last save point
//! reply with two calls
//! result of the first
//! {"type":"message","id  <- the result of the second, torn
//! ```
//!
//! Once the torn line is gone, a call still waits for its result. So the whole batch is removed too, or else the call
//! is closed with an error result.

use super::bytes::TORN_LINE;
use crate::check::pass::Pass;
use crate::check::report::Removed;
use crate::check::{Rule, Severity};
use crate::message::{Entry, ToolResult};
use crate::read::dialect::Reach;
use crate::read::row::{Kind, RowFlags, RowId};
use crate::session::Session;
use crate::session::context::StoredIn;
use crate::session::history::History;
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

/// An archive ends too early, so it can only be repaired into a new file.
pub static CUT_ARCHIVE: Rule = Rule {
    code: "session_corrupt::cut_archive",
    severity: Severity::Error,
    summary: "a `.gz` or `.zst` archive ends too early",
    symptom: "The end of the session is missing, and other tools unpack nothing.",
    cause: "A download, a copy or a compression that was interrupted.",
    repair: "`pisess repair ARCHIVE -o FILE` writes what can be unpacked, cut back to the last save point.",
};

/// What the model is told about a call that the crash left waiting.
const RESULT_LOST: &str = "The session ended before this call's result was saved. It may or may not have run.";

pub(crate) fn cut_archive(pass: &mut Pass) {
    if pass.session.lines().end_at_a_cut {
        let last_line = pass.session.table().rows.last().map_or(1, |row| row.line);
        pass.report_line(&CUT_ARCHIVE, last_line, "the archive is cut short here").fix("keep what can be unpacked");
    }
}

/// After a torn end has been found, leaves no call waiting for its result.
pub(crate) fn half_finished_batch(pass: &mut Pass) {
    let session = pass.session;
    let is_torn = pass.notes.log.has(&TORN_TAIL) || pass.notes.log.has(&CUT_ARCHIVE);
    if !is_torn || session.dialect_traits().editing.reach < Reach::Structure {
        return;
    }
    // A dialect's filter would hide the waiting calls.
    let history = session.history_of(session.unfiltered_items(session.active_leaf()));
    let Some(place) = history.waiting else { return };
    let reply = &history.items[place];
    // A reply that a compaction carries is older than that whole line, so the crash did not interrupt it.
    if matches!(reply.stored_in, StoredIn::RetainedTail(_)) {
        return;
    }
    if pass.notes.keep_partial {
        close_waiting_calls(pass, &history, place);
    } else {
        cut_back_to_save_point(pass, reply.row);
    }
}

/// `place` is that of the reply in `history`.
fn close_waiting_calls(pass: &mut Pass, history: &History, place: usize) {
    let session = pass.session;
    let item = &history.items[place];
    let reply = session.message(item);
    let mut closed = 0;
    for (call, is_answered) in reply.calls().zip(history.answered_calls(place)) {
        if is_answered {
            continue;
        }
        let mut result = ToolResult::error_for(call, RESULT_LOST);
        result.set_time(Some(pass.patch.time_beside(session.active_leaf())));
        pass.patch.append(Entry::for_message(result));
        closed += 1;
    }
    report_batch(pass, item.row, format!("close {} with an error result", count(closed, "waiting call")));
}

/// Removes `reply` and every line after it, unless that would touch another branch.
fn cut_back_to_save_point(pass: &mut Pass, reply: RowId) {
    let session = pass.session;
    let batch: Vec<RowId> = session.table().entries().map(|(at, _)| at).skip_while(|&at| at < reply).collect();
    if !batch.iter().all(|&row| can_be_cut(session, row)) {
        return;
    }
    for row in reply.index()..session.table().rows.len() {
        pass.patch.remove(RowId::new(row));
    }
    for &row in &batch {
        let headline = session.view(row).headline();
        pass.notes.removed.push(Removed { id: session.id(row), line: session.line(row), headline });
    }
    report_batch(pass, reply, format!("remove its {}, back to the last save point", count(batch.len(), "entry")));
}

/// The cut must neither take another branch's entry nor leave the session on that branch.
fn can_be_cut(session: &Session, row: RowId) -> bool {
    let follows_the_line_before = session.parent(row) == session.entry_before(row) && session.kind(row).is_node();
    follows_the_line_before && session.children(row).all(|child| child > row)
}

fn report_batch(pass: &mut Pass, reply: RowId, fix: String) {
    pass.report(&TORN_TAIL, reply, &[], "the crash left this tool batch half-finished").fix(fix).mark_as_consequence();
}

/// Checks the lines of a dialect that is translated as it is read. Only the last of them is ever mended.
pub(crate) fn translated_lines(pass: &mut Pass) {
    let session = pass.session;
    let dialect = session.dialect_traits();
    let is_strict = dialect.reading.demands.needs_final_newline;
    let lines_of_the_file = session.table().iter().filter(|(_, row)| !row.has(RowFlags::DERIVED));
    let last = lines_of_the_file.clone().next_back().map(|(at, _)| at);
    for (at, row) in lines_of_the_file {
        let bytes = session.lines().bytes(at);
        if row.kind == Kind::Unparsed && Some(at) == last {
            let finding = pass.report(&TORN_TAIL, at, &[], "the last line is half-written");
            if dialect.editing.reach >= Reach::TornTail {
                finding.fix("remove it");
                pass.patch.remove(at);
            }
        } else if row.kind == Kind::Unparsed {
            pass.report(&TORN_LINE, at, &[], "this line is not JSON");
        } else if is_strict && row.kind == Kind::Blank {
            pass.report(&TORN_LINE, at, &[], format!("{} does not accept a blank line", dialect.owner));
        } else if is_strict && !bytes.ends_with(b"\n") {
            let message = format!("the last line has no line feed, so {} will delete it", dialect.owner);
            pass.report(&TORN_TAIL, at, &[], message).fix("add the line feed");
            // A line that a patch inserts gets a line feed.
            pass.patch.remove(at);
            pass.patch.insert_line_before(at, bytes.to_vec(), row.line);
        }
    }
}
