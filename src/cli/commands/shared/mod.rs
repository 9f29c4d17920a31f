//! The arguments and the steps that several commands have in common.

pub mod export;
pub mod provider;
pub mod rewrite;
pub mod scope;
pub mod sessions;
pub mod values;
pub mod visit;
