//! What a session and its entries cost.

use rayon::prelude::*;

use super::Session;
use crate::read::ledger::{Ledger, Totals, Usage};
use crate::read::parser::{LineParser, Parsed};
use crate::read::row::RowId;

/// How many entries one thread parses at a time.
const ROWS_PER_TASK: usize = 1024;

impl Session {
    /// What all branches together have cost.
    pub fn usage(&self) -> Usage {
        self.ledger().total()
    }

    /// The model that an entry's usage is put down to, as `provider/model`.
    pub fn model_at(&self, row: RowId) -> Option<&str> {
        let ledger = self.ledger();
        ledger.at(row).map(|spend| ledger.model(spend))
    }

    /// What these entries cost.
    pub fn usage_of(&self, rows: &[RowId]) -> Usage {
        // The parts are added in order, so that rounding gives the same sum each time.
        let parts: Vec<Usage> =
            rows.par_chunks(ROWS_PER_TASK).map(|rows| self.ledger_of(rows.iter().copied()).total()).collect();
        parts.into_iter().sum()
    }

    /// The ledger from when the file was read, or else one that is made now by parsing it again.
    pub(crate) fn ledger(&self) -> &Ledger {
        self.ledger.get_or_init(|| self.whole_ledger())
    }

    pub(crate) fn into_itemised_ledger(mut self) -> Ledger {
        match self.ledger.take() {
            Some(ledger) if ledger.detail == Totals::Itemised => ledger,
            _ => self.whole_ledger(),
        }
    }

    fn whole_ledger(&self) -> Ledger {
        self.ledger_of(self.table().iter().map(|(at, _)| at))
    }

    fn ledger_of(&self, rows: impl Iterator<Item = RowId>) -> Ledger {
        let mut parsed = Parsed::new(Totals::Itemised);
        LineParser::with(|parser| {
            for row in rows {
                // A line outside the tree is given as a blank one, so that the rows keep their numbers.
                let bytes = if self.kind(row).is_node() { self.lines.bytes(row) } else { b"" };
                parser.push(bytes, 0, &mut parsed);
            }
        });
        parsed.ledger.unwrap_or_default()
    }
}
