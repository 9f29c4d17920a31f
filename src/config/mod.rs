//! Settings from the environment, `agent.config.*` and Pi's own files. Nothing here writes.
//!
//! Everything starts from an [`Environment`]. It finds the [`SessionFolder`], and turns the user's [`Flags`] into the
//! [`Target`] that a replay asks.

mod agent;
mod base_url;
mod catalogue;
mod chooser;
mod facts;
mod files;
mod folders;
mod keys;
mod pi_settings;
mod preferences;
mod price;
mod resolve;
mod routing;
mod secret;
mod setting;
mod target;
mod thinking;

pub(crate) use facts::Compat;
pub(crate) use files::read_text;
pub use folders::SessionFolder;
pub use preferences::Flags;
pub(crate) use price::BilledTokens;
pub use setting::Setting;
pub(crate) use target::Credentials;
pub use target::Target;
pub use thinking::Thinking;

pub use crate::environment::Environment;
