//! What `replay` shows before it sends anything, and after it has finished.

pub mod plan;
pub mod results;
