//! The ways to name an entry: id, prefix, label, `@`, `:LINE`, and `~N` after any of them.

use std::collections::BTreeMap;

use super::Session;
use crate::error::{Result, refuse};
use crate::read::row::{Kind, RowId};
use crate::words;

const MOST_CANDIDATES: usize = 10;

impl Session {
    /// The label of each entry that has one.
    pub fn labels(&self) -> BTreeMap<RowId, String> {
        self.labels_among(self.entries())
    }

    /// The labels that these entries set, for output that must hold nothing of any other entry.
    pub fn labels_among(&self, rows: impl Iterator<Item = RowId>) -> BTreeMap<RowId, String> {
        let mut labels = BTreeMap::new();
        for row in rows.filter(|&row| self.kind(row) == Kind::Label) {
            match (self.target(row), self.entry(row)["label"].as_str()) {
                (Some(target), Some(label)) if !label.is_empty() => labels.insert(target, label.to_owned()),
                (Some(target), _) => labels.remove(&target),
                (None, _) => None,
            };
        }
        labels
    }

    /// The entry that a reference names. An ambiguous one is an error that lists the candidates.
    pub fn resolve(&self, reference: &str) -> Result<RowId> {
        // A label may itself end in `~N`, so the whole text is tried first.
        let (mut name, mut steps) = (reference, 0usize);
        let mut candidates = self.candidates(name);
        while candidates.is_empty()
            && let Some((before, digits)) = name.rsplit_once('~')
            && let Some(more) = if digits.is_empty() { Some(1) } else { digits.parse().ok() }
        {
            (name, steps) = (before, steps.saturating_add(more));
            candidates = self.candidates(name);
        }
        match candidates[..] {
            [] if name == "@" => refuse!("{} has no entry to resume from", self.path().display()),
            [] => {
                refuse!("no entry matches `{reference}` in {}; `pisess tree --all` lists them", self.path().display())
            }
            [found] => match self.ancestors(found).nth(steps) {
                Some(row) => Ok(row),
                None => refuse!(
                    "`{reference}` goes above the root: `{name}` has {}",
                    words::count(self.ancestors(found).count() - 1, "ancestor")
                ),
            },
            _ => {
                let describe = |&row: &RowId| {
                    format!("\n  {}  line {}  {}", self.id(row), self.line(row), self.view(row).headline())
                };
                let list: String = candidates.iter().take(MOST_CANDIDATES).map(describe).collect();
                let more = if candidates.len() > MOST_CANDIDATES { "\n  …" } else { "" };
                refuse!("`{name}` matches {}:{list}{more}", words::count(candidates.len(), "entry"))
            }
        }
    }

    /// Like [`Session::resolve`]; with no reference, the active leaf if there is one.
    pub fn resolve_or_active(&self, reference: Option<&str>) -> Result<Option<RowId>> {
        reference.map_or(Ok(self.active_leaf()), |reference| self.resolve(reference).map(Some))
    }

    fn candidates(&self, name: &str) -> Vec<RowId> {
        if name == "@" {
            return self.active_leaf().into_iter().collect();
        }
        if let Some(line) = name.strip_prefix(':').and_then(|digits| digits.parse::<u32>().ok()) {
            return self.entries().filter(|&row| self.line(row) == line).collect();
        }
        if let Some(row) = self.find(name).filter(|&row| self.kind(row).is_node()) {
            return vec![row];
        }
        let labelled: Vec<RowId> =
            self.labels().into_iter().filter(|(_, label)| label == name).map(|(row, _)| row).collect();
        if !labelled.is_empty() || name.is_empty() || name.contains('~') {
            return labelled;
        }
        self.entries().filter(|&row| self.id(row).starts_with(name)).collect()
    }
}
