//! The rules. Each file has some related [`Rule`]s, which are their manual, and the checks that report and fix them.
//!
//! To add a rule:
//!
//! 1. Declare a `static` [`Rule`] in the file that it belongs in, and list it in [`RULES`].
//! 2. Write its check, a function that takes a [`Pass`], and list that in [`STRUCTURE`], [`SENDING`] or [`ADVICE`].
//! 3. Put a small session that breaks it, and no other rule, into `fixtures/rules/NAME.jsonl`. `fixtures/README.md`
//!    says what else the tests expect of it. For further cases, `Log` in `tests/suite/support/grow.rs` builds sessions.
//! 4. Run `scripts/update-generated`, which rewrites `docs/rules.md` and the snapshots, and read what changed.
//!
//! A check runs on every file, so it should decide from rows and outlines, and parse only what those leave in doubt.
//!
//! | A check needs | It uses | As in |
//! | --- | --- | --- |
//! | Every line | `pass.session.table()` | `advice::invalid_utf8_and_unknown_kind` |
//! | The messages that are sent | `pass.history()`, filtered by `Outline::is_sent` | `advice::giant_message` |
//! | The body of one | `pass.session.message(item)` | `advice::impossible_usage` |
//! | A reply's calls and their results | `Message::calls`, `Call::meaning`, `History::results_of` | `tail.rs` |
//! | To report | [`Pass::report`] | Any |
//! | To fix | `pass.patch`, and then `Finding::fix` | `ids::repeated_lines` |
//! | To offer the user a choice | `Finding::remedies` | `refused.rs` |

pub(super) mod advice;
pub(super) mod bytes;
mod calls;
pub(super) mod crash;
pub(super) mod graph;
pub(super) mod header;
mod hidden;
mod ids;
mod images;
mod pairs;
pub(super) mod refused;
mod signatures;
pub(super) mod tail;

use super::Rule;
use super::pass::Pass;

/// Looks at the session, reports what it finds, and plans the fixes in the pass's patch.
pub(super) type Check = fn(&mut Pass);

/// The checks of the header and the tree. They are repeated, in this order, until none changes anything.
pub(super) const STRUCTURE: &[Check] = &[
    header::bad_or_repeated_header,
    header::wrong_version,
    ids::repeated_lines,
    ids::duplicate_ids,
    ids::missing_ids,
    graph::cycles,
    graph::dangling_parents,
    graph::lost_boundaries,
];

/// The checks of what would be sent to a provider. They are repeated in the same way, once the tree is sound.
pub(super) const SENDING: &[Check] = &[
    pairs::split_batch,
    pairs::interrupted_batches,
    calls::bad_calls,
    pairs::stray_results,
    signatures::bad_signatures,
    signatures::stale_signatures,
    images::unsendable_images,
];

/// The checks that only warn. They run once, last, on the session as a repair would leave it.
pub(super) const ADVICE: &[Check] = &[
    hidden::hidden_history,
    advice::needs_convert,
    advice::future_version,
    advice::no_final_newline,
    advice::invalid_utf8_and_unknown_kind,
    advice::empty_summary,
    advice::keeps_nothing,
    advice::giant_message,
    advice::impossible_usage,
];

/// Every rule, class by class, in the order of the manual.
pub static RULES: &[&Rule] = &[
    &tail::TORN_TAIL,
    &tail::CUT_ARCHIVE,
    &bytes::TORN_LINE,
    &bytes::GLUED_LINE,
    &bytes::SPLIT_ENTRY,
    &bytes::BAD_ESCAPE,
    &bytes::JUNK_LINE,
    &bytes::NO_ENTRIES,
    &header::ENCODING,
    &header::BAD_HEADER,
    &header::REPEATED_HEADER,
    &header::WRONG_VERSION,
    &ids::MISSING_ID,
    &ids::REPEATED_LINE,
    &ids::DUPLICATE_ID,
    &graph::DANGLING_PARENT,
    &graph::CYCLE,
    &graph::LOST_BOUNDARY,
    &crash::MISSING_USAGE,
    &crash::BAD_CONTENT,
    &crash::BAD_BLOCK,
    &crash::MISSING_ARGUMENTS,
    &crash::BAD_FIELD,
    &crash::UNUSABLE_ENTRY,
    &pairs::ORPHAN_RESULT,
    &pairs::REPEATED_RESULT,
    &pairs::INTERRUPTED_BATCH,
    &pairs::SPLIT_BATCH,
    &calls::BAD_CALL_ID,
    &calls::BAD_TOOL_NAME,
    &calls::BAD_ARGUMENTS,
    &images::BAD_IMAGE,
    &images::IMAGE_TOO_LARGE,
    &images::REQUEST_TOO_LARGE,
    &images::REFUSED_IMAGE,
    &signatures::BAD_SIGNATURE,
    &signatures::STALE_SIGNATURE,
    &hidden::STALE_LEAF,
    &hidden::TWO_WRITERS,
    &hidden::SECOND_ROOT,
    &advice::NEEDS_CONVERT,
    &advice::EMPTY_SUMMARY,
    &advice::KEEPS_NOTHING,
    &advice::IMPOSSIBLE_USAGE,
    &advice::GIANT_MESSAGE,
    &refused::REFUSED_REQUEST,
    &refused::CONTEXT_OVERFLOW,
    &refused::FAILED_REPLIES,
    &advice::NO_FINAL_NEWLINE,
    &advice::INVALID_UTF8,
    &advice::FUTURE_VERSION,
    &advice::UNKNOWN_KIND,
];
