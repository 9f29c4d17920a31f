//! The integration tests, in one binary so that they link once.

mod cli;
mod conformance;
mod damage;
mod dialects;
mod diff;
mod evidence;
mod folder;
mod hidden;
mod invention;
mod limits;
mod pages;
mod real_server;
mod replay;
mod requests;
mod rules;
mod salvage;
mod sent;
mod setup;
mod slim;
#[cfg(unix)]
mod snapshots;
mod stored;
mod support;
mod writing;
