//! What can be made of the remains of damaged lines, and where in the tree it belongs.
//!
//! [`stretch`] collects neighbouring damaged lines, and has `read::salvage` split them into segments. [`revive`]
//! decides which of the remains were part of the conversation, and [`restore`] makes entries of those. Where a link is
//! lost for good, [`parentage`] guesses it.

pub(super) mod parentage;
pub(super) mod restore;
pub(super) mod revive;
pub(super) mod stretch;
