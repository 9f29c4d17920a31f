//! Taking images, long output and unused data out of single entries.

use foldhash::HashSet;
use rayon::prelude::*;
use serde_json::json;

use super::{SavingKind, Savings, SlimOptions};
use crate::json;
use crate::message::{Block, BlockKind, Entry, EntryType, Message, Role};
use crate::read::row::{Kind, RowFlags, RowId};
use crate::session::Session;
use crate::session::patch::Patch;
use crate::words::size;

/// Output of up to this many bytes stays.
const LONGEST_KEPT_OUTPUT: usize = 2000;
/// An image of up to this many bytes is not worth a note. This also keeps data that only names a file with the image.
const LONGEST_KEPT_IMAGE: usize = 100;
/// How many entries are held in parsed form at one time.
const ENTRIES_PER_BATCH: usize = 4096;

/// The patch that shrinks each entry that can be shrunk.
pub(super) fn entries<'s>(session: &'s Session, options: &SlimOptions, savings: &mut Savings) -> Patch<'s> {
    let shrinker = SessionShrinker::new(session, options);
    let rows: Vec<RowId> = session.entries().collect();
    let mut patch = Patch::new(session);
    for batch in rows.chunks(ENTRIES_PER_BATCH) {
        let shrunk_entries: Vec<ShrunkEntry> = batch.par_iter().filter_map(|&row| shrinker.shrink(row)).collect();
        for shrunk in shrunk_entries {
            patch.replace(shrunk.row, &shrunk.entry);
            savings.add_all(shrunk.savings);
        }
    }
    patch
}

struct ShrunkEntry {
    row: RowId,
    entry: Entry,
    savings: Savings,
}

/// Decides what each entry of a session may lose.
struct SessionShrinker<'a> {
    session: &'a Session,
    options: &'a SlimOptions,
    /// For each row, whether the context of any leaf uses it.
    is_in_use: Vec<bool>,
    /// The entries that keep their images when those in a context are removed too.
    newest_with_images: HashSet<RowId>,
}

impl<'a> SessionShrinker<'a> {
    fn new(session: &'a Session, options: &'a SlimOptions) -> SessionShrinker<'a> {
        let active_path = session.path_up_from(session.active_leaf());
        let with_images = active_path.filter(|&row| session.has(row, RowFlags::HAS_IMAGE));
        let newest_with_images = with_images.take(options.keep_images.unwrap_or(0)).collect();
        SessionShrinker { session, options, is_in_use: session.in_any_context(), newest_with_images }
    }

    /// `None` if the entry stays as it is.
    fn shrink(&self, row: RowId) -> Option<ShrunkEntry> {
        let is_folded = !self.is_in_use[row.index()];
        let has_old_images = self.options.keep_images.is_some() && !self.newest_with_images.contains(&row);
        let mut shrinker = EntryShrinker {
            options: self.options,
            removes_images: is_folded || has_old_images,
            removes_output: is_folded,
            savings: Savings::default(),
        };
        if !shrinker.may_shrink(self.session, row) {
            return None;
        }
        let mut entry = self.session.stored_entry(row);
        shrinker.shrink_entry(&mut entry);
        if shrinker.savings.is_empty() {
            return None;
        }
        Some(ShrunkEntry { row, entry, savings: shrinker.savings })
    }
}

/// Shrinks one entry, and counts what it removes.
struct EntryShrinker<'a> {
    options: &'a SlimOptions,
    removes_images: bool,
    removes_output: bool,
    savings: Savings,
}

impl EntryShrinker<'_> {
    /// Whether the entry is worth parsing, to judge by its row.
    fn may_shrink(&self, session: &Session, row: RowId) -> bool {
        let kind = session.kind(row);
        let may_have_images = session.has(row, RowFlags::HAS_IMAGE | RowFlags::HAS_TAIL);
        let may_have_long_output =
            matches!(kind, Kind::ToolResult | Kind::Bash) && session.entry_size(row) > LONGEST_KEPT_OUTPUT as u64;
        (self.removes_images && may_have_images)
            || (self.removes_output && may_have_long_output)
            || (self.options.details && kind == Kind::ToolResult)
            || (!self.options.custom.is_empty() && kind == Kind::Custom)
    }

    fn shrink_entry(&mut self, entry: &mut Entry) {
        if entry.entry_type() == EntryType::Custom {
            self.remove_custom_data(entry);
        }
        for message in entry.retained_tail_mut() {
            self.shrink_message(message);
        }
        self.shrink_message(entry.content_holder());
    }

    fn remove_custom_data(&mut self, entry: &mut Entry) {
        let Some(custom_type) = entry.custom_type() else { return };
        if !self.options.custom.iter().any(|unwanted| unwanted == custom_type) {
            return;
        }
        self.savings.add_one(SavingKind::Custom, json::to_string(entry.custom_data()).len() as u64);
        // The type changes too. Under its own, the note would reach an extension that expects its data.
        let note = json!({ "was": custom_type });
        entry.set_custom("pisess.slimmed", note);
    }

    fn shrink_message(&mut self, message: &mut Message) {
        if self.removes_output {
            self.remove_tool_output(message);
            self.remove_shell_output(message);
        }
        if self.removes_images {
            self.remove_images(message);
        }
        if self.options.details {
            self.remove_details(message);
        }
    }

    /// One note takes the place of all the text. Any other blocks follow it.
    fn remove_tool_output(&mut self, message: &mut Message) {
        if message.role() != Role::ToolResult {
            return;
        }
        let length = message.joined_text().len();
        if length <= LONGEST_KEPT_OUTPUT {
            return;
        }
        self.savings.add_one(SavingKind::Output, length as u64);
        let mut blocks = message.take_blocks().unwrap_or_default();
        blocks.retain(|block| block.kind() != BlockKind::Text);
        blocks.insert(0, Block::text(removal_note("Output", length)));
        message.set_content(blocks);
    }

    fn remove_shell_output(&mut self, message: &mut Message) {
        let Some(run) = message.as_shell_run_mut() else { return };
        let length = run.output().len();
        if length > LONGEST_KEPT_OUTPUT {
            self.savings.add_one(SavingKind::Output, length as u64);
            run.set_output(removal_note("Output", length));
        }
    }

    fn remove_images(&mut self, message: &mut Message) {
        for image in message.blocks_mut().filter(|block| block.kind() == BlockKind::Image) {
            let length = image.image_data().len();
            if length > LONGEST_KEPT_IMAGE {
                self.savings.add_one(SavingKind::Images, length as u64);
                *image = Block::text(removal_note("An image", length));
            }
        }
    }

    fn remove_details(&mut self, message: &mut Message) {
        let Some(result) = message.as_result_mut() else { return };
        if let Some(details) = result.take_details() {
            self.savings.add_one(SavingKind::Details, json::to_string(&details).len() as u64);
        }
    }
}

fn removal_note(what: &str, length: usize) -> String {
    format!("[{what} of {} was removed by pisess slim.]", size(length as u64))
}
