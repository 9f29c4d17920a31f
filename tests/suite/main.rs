//! The integration tests, in one binary so that they link once.

mod cli;
mod conformance;
mod damage;
mod diff;
mod pages;
mod rules;
mod salvage;
mod sent;
mod support;
mod writing;
