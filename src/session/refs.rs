//! The ways to name an entry: id, prefix, label, `@`, `:LINE`, and `~N` after any of them.

use super::Session;
use crate::error::{Match, ReferenceError, Result};
use crate::read::row::RowId;

/// How many of the entries that a name matches are described in the error.
const MOST_DESCRIBED: usize = 10;

impl Session {
    /// The entry that a reference names. An ambiguous one is an error that lists the candidates.
    pub fn resolve(&self, reference: &str) -> Result<RowId> {
        let mut name = reference;
        let mut steps_up = 0usize;
        // A label may itself end in `~N`, so an ending is taken for steps only while nothing matches with it.
        let mut matches = self.entries_named(name);
        while matches.is_empty()
            && let Some((before, steps)) = split_steps(name)
        {
            name = before;
            steps_up = steps_up.saturating_add(steps);
            matches = self.entries_named(name);
        }
        let error = match matches[..] {
            [found] => match self.ancestors(found).nth(steps_up) {
                Some(row) => return Ok(row),
                None => ReferenceError::AboveRoot {
                    reference: reference.to_owned(),
                    name: name.to_owned(),
                    ancestors: self.ancestors(found).count() - 1,
                },
            },
            [] if name == "@" => ReferenceError::NoLeaf { path: self.path().to_owned() },
            [] => ReferenceError::NoMatch { reference: reference.to_owned(), path: self.path().to_owned() },
            _ => ReferenceError::Ambiguous {
                name: name.to_owned(),
                total: matches.len(),
                first: matches.iter().take(MOST_DESCRIBED).map(|&row| self.describe_match(row)).collect(),
            },
        };
        Err(error.into())
    }

    /// Like [`Session::resolve`]; with no reference, the active leaf if there is one.
    pub fn resolve_or_active(&self, reference: Option<&str>) -> Result<Option<RowId>> {
        match reference {
            Some(reference) => self.resolve(reference).map(Some),
            None => Ok(self.active_leaf()),
        }
    }

    /// A whole id comes before a label, and a label before the start of an id.
    fn entries_named(&self, name: &str) -> Vec<RowId> {
        if name == "@" {
            return Vec::from_iter(self.active_leaf());
        }
        if let Some(digits) = name.strip_prefix(':')
            && let Ok(line) = digits.parse::<u32>()
        {
            return self.entries().filter(|&row| self.line(row) == line).collect();
        }
        if let Some(row) = self.find(name).filter(|&row| self.kind(row).is_node()) {
            return vec![row];
        }
        let mut labels = self.labels();
        labels.retain(|_, label| label == name);
        if !labels.is_empty() || name.is_empty() || name.contains('~') {
            return labels.into_keys().collect();
        }
        self.entries().filter(|&row| self.id(row).starts_with(name)).collect()
    }

    fn describe_match(&self, row: RowId) -> Match {
        Match { id: self.id(row), line: self.line(row), headline: self.view(row).headline() }
    }
}

/// Splits `name~3` into the name and the number of steps. A bare `~` is one step.
fn split_steps(reference: &str) -> Option<(&str, usize)> {
    let (name, digits) = reference.rsplit_once('~')?;
    let steps = if digits.is_empty() { 1 } else { digits.parse().ok()? };
    Some((name, steps))
}
