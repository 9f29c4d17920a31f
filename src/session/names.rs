//! The names that the user gave to a session and to its entries.

use std::collections::BTreeMap;

use super::Session;
use crate::read::dialect::session_title;
use crate::read::row::{Kind, RowId};

impl Session {
    /// The name that the user last gave it.
    pub fn name(&self) -> Option<String> {
        let newest = self.newest_naming_entry().map(|row| self.load_entry(row));
        as_name(session_title(&self.lines.first_loaded(), newest.as_ref()))
    }

    /// The name that these entries give it, for output that must hold nothing of any other entry.
    pub fn name_among(&self, rows: impl Iterator<Item = RowId>) -> Option<String> {
        let newest = rows.filter(|&row| self.kind(row) == Kind::SessionInfo).max();
        if newest == self.newest_naming_entry() {
            return self.name();
        }
        as_name(self.load_entry(newest?).session_name())
    }

    fn newest_naming_entry(&self) -> Option<RowId> {
        self.entries().rfind(|&row| self.kind(row) == Kind::SessionInfo)
    }

    /// The label of each entry that has one.
    pub fn labels(&self) -> BTreeMap<RowId, String> {
        self.labels_among(self.entries())
    }

    /// The labels that these entries set, for output that must hold nothing of any other entry.
    pub fn labels_among(&self, rows: impl Iterator<Item = RowId>) -> BTreeMap<RowId, String> {
        let mut labels = BTreeMap::new();
        for row in rows.filter(|&row| self.kind(row) == Kind::Label) {
            let Some(target) = self.target(row) else { continue };
            match self.load_entry(row).label() {
                "" => labels.remove(&target),
                label => labels.insert(target, label.to_owned()),
            };
        }
        labels
    }
}

/// A blank name is how a name is taken off.
fn as_name(text: &str) -> Option<String> {
    let name = text.trim();
    if name.is_empty() { None } else { Some(name.to_owned()) }
}
