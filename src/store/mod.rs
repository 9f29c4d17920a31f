//! Many sessions at once: finding them, and listing, searching, totalling or moving them on every core.

mod file;
mod filter;
mod find;
mod listing;
mod paths;
mod relocate;
mod search;
mod stats;

pub use file::{FileOutcome, FoundFile, visit};
pub use filter::SessionFilter;
pub use find::{continued_session, find, session_by_id};
pub use listing::{ListedSession, nest_forks};
pub use paths::project_folder_name;
pub use relocate::{ProjectMove, SessionMove};
pub use search::{FileHits, Hit, Query, Search};
pub use stats::{GroupTotal, Grouping, Spending, Stats};
