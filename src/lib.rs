//! Check, repair, compare and replay the JSONL session files of the Pi coding agent.
//!
//! The library never touches the terminal, and writes a file only through [`edit`].
//!
//! ```
//! use pisess::{Session, check};
//!
//! let session = Session::open("fixtures/crashed.jsonl")?;
//! let report = check::validate(&session, &check::Options::default())?;
//! assert_eq!(report.findings[0].rule.code, "session_corrupt::torn_line");
//!
//! // The repair is planned in memory; `pisess::edit::replace` would write it.
//! let repair = check::plan_repair(&session, &check::Options::default())?;
//! let repaired = repair.repaired.expect("there is something to fix");
//! let messages = |session: &Session| session.context(session.active_leaf()).messages.len();
//! assert!(messages(&repaired) > messages(&session));
//! # Ok::<(), pisess::Error>(())
//! ```

pub mod check;
pub mod config;
pub mod diff;
pub mod edit;
mod environment;
pub mod error;
pub mod json;
mod message;
pub mod provider;
mod read;
pub mod replay;
mod session;
pub mod store;
mod time;
mod words;

pub use error::{Error, Result};
pub use read::ledger::{Totals, Usage};
pub use read::row::{Kind, RowId};
pub use read::{a_mapped_file_shrank, survive_truncation};
pub use session::limits::Api;
pub use session::{Context, Detail, Fold, Header, Leaf, Node, Overview, Part, ReadOptions, Session, View, Watch};
