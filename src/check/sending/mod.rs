//! What the rules about providers share: the record of what the server took and refused, and ways to change what is sent.

pub(super) mod complaint;
pub(super) mod evidence;
pub(super) mod outgoing;
pub(super) mod rewrite;
