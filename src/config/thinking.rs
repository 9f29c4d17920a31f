//! The levels of thinking that a model can be asked for.

use std::str::FromStr;

/// How hard a model is asked to think, from least to most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Thinking {
    /// The model answers without thinking.
    #[default]
    Off,
    /// Pi's `minimal`.
    Minimal,
    /// Pi's `low`.
    Low,
    /// Pi's `medium`.
    Medium,
    /// Pi's `high`, the most that a model allows unless it says otherwise.
    High,
    /// Pi's `xhigh`.
    XHigh,
    /// Pi's `max`.
    Max,
}

impl Thinking {
    const ALL: [Self; 7] = [Self::Off, Self::Minimal, Self::Low, Self::Medium, Self::High, Self::XHigh, Self::Max];

    /// Pi's name for the level.
    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Minimal => "minimal",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::XHigh => "xhigh",
            Self::Max => "max",
        }
    }

    /// The levels to try in place of this one: itself, those above it, then those below it, the nearest first.
    pub(super) fn nearest_first(self) -> impl Iterator<Item = Thinking> {
        let upwards = Self::ALL.into_iter().filter(move |level| *level >= self);
        let downwards = Self::ALL.into_iter().rev().filter(move |level| *level < self);
        upwards.chain(downwards)
    }
}

impl FromStr for Thinking {
    type Err = String;

    fn from_str(name: &str) -> Result<Thinking, String> {
        let found = Self::ALL.into_iter().find(|level| level.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| format!("use one of {}", Self::ALL.map(Self::name).join(", ")))
    }
}
