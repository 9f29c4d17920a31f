//! What can be made of the remains of damaged lines, and where in the tree it belongs.

pub(super) mod parentage;
pub(super) mod restore;
pub(super) mod revive;
