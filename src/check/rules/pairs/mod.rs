//! Tool results that do not directly follow their call.
//!
//! A *batch* is a reply together with the results of its calls.

mod as_message;
mod interrupted;
mod split;
mod stray;

pub(crate) use interrupted::{INTERRUPTED_BATCH, interrupted_batches};
pub(crate) use split::{SPLIT_BATCH, split_batch};
pub(crate) use stray::{ORPHAN_RESULT, REPEATED_RESULT, stray_results};

use crate::check::pass::Pass;
use crate::read::row::{Kind, RowId};
use crate::session::Session;

/// The most entries that are looked at between a result and its call. A result further off is never moved up to it.
const MOST_ENTRIES_BETWEEN: usize = 200;

/// The nearest reply above `row` in the tree, whether or not it is in the context.
fn reply_above(pass: &Pass, row: RowId) -> Option<RowId> {
    pass.cache.last_replies.get_or_init(|| last_reply_for_each_row(pass.session))[row.index()]
}

fn last_reply_for_each_row(session: &Session) -> Vec<Option<RowId>> {
    session.inherit(None, |&above, row| if session.kind(row) == Kind::Assistant { Some(row) } else { above })
}

/// The reply that has, in the file, the call of the result at `place`. An edit or a fold may keep it from the context.
fn stored_reply_with_call(pass: &Pass, place: usize) -> Option<RowId> {
    let session = pass.session;
    let history = pass.history();
    let call = history.outlines[place].calls.first()?;
    let reply = reply_above(pass, history.items[place].row)?;
    let has_call = session.is_good_reply(reply) && session.table().calls_of(session.row(reply)).contains(call);
    has_call.then_some(reply)
}
