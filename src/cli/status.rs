//! The exit status.

/// How a run ended, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Fine = 0,
    /// The command ran and its answer is no: it found errors or differences, or nothing matched.
    Negative = 1,
    CouldNotRun = 2,
    Interrupted = 130,
}

impl Status {
    /// Keeps the worse of the two.
    pub fn raise_to(&mut self, other: Status) {
        *self = other.max(*self);
    }

    pub fn code(self) -> u8 {
        self as u8
    }
}
