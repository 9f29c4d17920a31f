//! Many sessions at once: finding them, and listing, searching, totalling or moving them on every core.

mod file;
mod filter;
mod find;
mod listing;
mod paths;
mod relocate;
mod search;
mod stats;

pub use file::{Found, Visit, visit};
pub use filter::Scope;
pub use find::{continued_session, find, session_by_id};
pub use listing::{Listing, nest_forks};
pub use paths::project_folder_name;
pub use relocate::{Move, Relocation};
pub use search::{Hit, Hits, Query, Search};
pub use stats::{Group, Grouping, Spending, Stats};
