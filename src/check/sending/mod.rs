//! What the rules about providers share: the record of what the server took and refused, and ways to change what is
//! sent.
//!
//! A *place* here is the index of a message in the history that [`super::pass::Pass::history`] gives.

pub(super) mod call_changes;
pub(super) mod complaint;
pub(super) mod content;
pub(super) mod evidence;
pub(super) mod failures;
pub(super) mod item_ids;
pub(super) mod provider_state;
