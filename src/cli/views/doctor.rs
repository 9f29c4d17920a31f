//! What `doctor` shows.

use pisess::config::Setting;
use pisess::replay::Probe;
use serde::Serialize;

#[derive(Serialize)]
pub struct Checkup<'a> {
    pub settings: &'a [Setting],
    pub warnings: &'a [&'a str],
    pub checks: &'a [Probe],
}
