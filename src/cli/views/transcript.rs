//! What `show` shows: the path to a leaf, and what there is to say about each entry on it.

use std::collections::{BTreeMap, HashSet};

use pisess::{Kind, RowId, Session, View};
use serde::Serialize;

use crate::cli::text::fit;

const LABEL_COLUMNS: usize = 30;

/// Enough for a UUID. An id can be any text, so a longer one is cut.
pub const ID_COLUMNS: usize = 36;

/// Who is going to read a transcript.
#[derive(Clone, Copy)]
pub enum Audience {
    /// The user, who sees the session's name and labels wherever in the file they were set.
    User,
    /// Anyone who is sent the document. Even a name or a label from off the path stays out of it.
    Public,
}

pub struct Transcript<'s> {
    pub session: &'s Session,
    pub path: Vec<RowId>,
    name: Option<String>,
    labels: BTreeMap<RowId, String>,
    in_context: HashSet<RowId>,
    newest_fold: Option<RowId>,
}

impl<'s> Transcript<'s> {
    pub fn new(session: &'s Session, leaf: Option<RowId>, audience: Audience) -> Transcript<'s> {
        let mut path = Vec::new();
        let mut in_context = HashSet::new();
        if let Some(leaf) = leaf {
            path = session.path_to(leaf);
            in_context.extend(session.context_rows(leaf));
        }
        let name = match audience {
            Audience::User => session.name(),
            Audience::Public => session.name_among(path.iter().copied()),
        };
        let labels = match audience {
            Audience::User => session.labels(),
            Audience::Public => session.labels_among(path.iter().copied()),
        };
        let newest_fold = path.iter().copied().rfind(|&row| session.kind(row).is_fold());
        Transcript { session, path, name, labels, in_context, newest_fold }
    }

    pub fn title(&self) -> String {
        match &self.name {
            Some(name) => name.clone(),
            None => format!("Session {}", self.session.header().id),
        }
    }

    /// Whether the entry is part of the conversation, but the model no longer receives it.
    pub fn is_folded(&self, row: RowId) -> bool {
        !self.in_context.contains(&row) && self.session.kind(row).is_spoken()
    }

    /// What follows the entry's title. It is empty for most entries.
    pub fn remark(&self, row: RowId) -> String {
        let mut remarks = Vec::new();
        if self.session.is_cut_off(row) {
            remarks.push("what came before is cut off".to_owned());
        }
        if let Some(label) = self.labels.get(&row) {
            remarks.push(format!("<{}>", fit(label, LABEL_COLUMNS)));
        }
        if self.session.kind(row) == Kind::Compaction {
            remarks.push(self.effect_of_compaction(row));
        }
        if self.is_folded(row) {
            remarks.push("folded".to_owned());
        }
        remarks.join(" · ")
    }

    /// What a compaction does to the context at the end of the path. Only the newest one does anything.
    fn effect_of_compaction(&self, row: RowId) -> String {
        if Some(row) != self.newest_fold {
            return "no longer in force".to_owned();
        }
        match self.session.boundary(row) {
            Some(first_kept) => format!("folds all before {}", fit(&self.session.id(first_kept), ID_COLUMNS)),
            None => "folds all before it".to_owned(),
        }
    }

    /// The fields of the JSON that come before the list of entries.
    pub fn head_json(&self) -> impl Serialize {
        TranscriptHeadJson { leaf: self.path.last().map(|&leaf| self.session.id(leaf)) }
    }

    pub fn entry_json(&self, row: RowId) -> impl Serialize {
        TranscriptEntryJson { folded: self.is_folded(row), view: self.session.view(row) }
    }
}

#[derive(Serialize)]
struct TranscriptHeadJson {
    leaf: Option<String>,
}

#[derive(Serialize)]
struct TranscriptEntryJson {
    folded: bool,
    #[serde(flatten)]
    view: View,
}
