//! What `inspect` shows.

use std::borrow::Cow;

use pisess::check::{Finding, Report, Resume, Severity};
use pisess::{Fold, Header, Kind, Leaf, Overview, RowId, Session, Usage};
use rayon::prelude::*;
use serde::Serialize;

use super::findings;
use crate::cli::text::{money, percent};
use crate::words::{count, number, size};

pub struct Inspection<'a> {
    pub session: &'a Session,
    pub report: &'a Report,
    pub overview: Overview,
}

/// The state of a session, with a sentence on the worst that is wrong with it.
pub enum Health {
    Errors(String),
    Warnings(String),
    Fine,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LeafRow {
    pub id: String,
    pub active: bool,
    pub line: u32,
    pub entries: u32,
    pub last_prompt: String,
    pub model: String,
    pub cost: f64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FoldRow {
    pub id: String,
    pub line: u32,
    pub folded: u32,
    pub kept: u32,
    pub first_kept: Option<String>,
    pub tokens_before: Option<u64>,
}

#[derive(Serialize)]
pub struct ModelRow<'a> {
    pub model: &'a str,
    pub usage: Usage,
}

/// How much of the file one kind of entry takes.
#[derive(Serialize)]
pub struct KindRow {
    pub kind: Kind,
    pub lines: usize,
    pub bytes: u64,
}

impl Inspection<'_> {
    pub fn health(&self) -> Health {
        if let Some(damage) = findings::damage(self.session.path(), self.report) {
            return Health::Errors(damage);
        }
        let Some(first) = self.report.findings.iter().find(|finding| finding.severity == Severity::Warning) else {
            return Health::Fine;
        };
        let warnings = count(self.report.count(Severity::Warning), "warning");
        Health::Warnings(format!("{warnings}, on line {}: {}", first.line, first.message))
    }

    /// Such as `40 entries, 36 messages, 2 leaves, 12.5 kB`.
    pub fn contents(&self) -> String {
        let session = self.session;
        let messages = session.entries().filter(|&row| session.kind(row).is_message()).count();
        let parts = [
            count(session.entries().count(), "entry"),
            count(messages, "message"),
            count(self.overview.leaves.len(), "leaf"),
            size(session.size()),
        ];
        parts.join(", ")
    }

    pub fn spending(&self) -> String {
        let usage = self.session.usage();
        let cached = percent(usage.cache_share());
        format!("{} tokens, {cached} of input cached, {}", number(usage.tokens()), money(usage.cost))
    }

    pub fn save_point(&self) -> Option<String> {
        let row = self.session.save_point()?;
        let mut text = format!("{}, line {}", self.session.id(row), self.session.line(row));
        if Some(row) != self.session.active_leaf() {
            text += "; tool calls after it are waiting";
        }
        Some(text)
    }

    pub fn leaf_row(&self, leaf: &Leaf) -> LeafRow {
        let session = self.session;
        LeafRow {
            id: session.id(leaf.entry),
            active: leaf.active,
            line: session.line(leaf.entry),
            entries: leaf.entries,
            last_prompt: leaf.last_prompt.map(|row| session.view(row).gist()).unwrap_or_default(),
            model: leaf.last_model.map(|row| self.model_without_provider(row)).unwrap_or_default(),
            cost: leaf.cost,
        }
    }

    fn model_without_provider(&self, row: RowId) -> String {
        let name = match self.session.model_at(row) {
            Some(name) => name.to_owned(),
            None => self.session.view(row).subject,
        };
        match name.split_once('/') {
            Some((_provider, model)) => model.to_owned(),
            None => name,
        }
    }

    pub fn fold_row(&self, fold: &Fold) -> FoldRow {
        let session = self.session;
        FoldRow {
            id: session.id(fold.entry),
            line: session.line(fold.entry),
            folded: fold.folded,
            kept: fold.kept,
            first_kept: fold.first_kept.map(|row| session.id(row)),
            tokens_before: session.tokens_before(fold.entry),
        }
    }

    pub fn model_rows(&self) -> Vec<ModelRow<'_>> {
        self.overview.models.iter().map(|(model, usage)| ModelRow { model, usage: *usage }).collect()
    }

    pub fn kind_rows(&self) -> Vec<KindRow> {
        self.overview.kinds.iter().map(|&(kind, lines, bytes)| KindRow { kind, lines, bytes }).collect()
    }

    pub fn json(&self) -> impl Serialize {
        let session = self.session;
        InspectionJson {
            path: session.path().to_string_lossy(),
            dialect: session.dialect(),
            header: session.header(),
            name: session.name(),
            bytes: session.size(),
            entries: session.entries().count(),
            health: HealthJson {
                errors: self.report.count(Severity::Error),
                warnings: self.report.count(Severity::Warning),
                findings: &self.report.findings,
                resume: self.report.resume.as_ref(),
            },
            save_point: session.save_point().map(|row| session.id(row)),
            usage: session.usage(),
            models: self.model_rows(),
            kinds: self.kind_rows(),
            largest: self.overview.largest.iter().map(|&row| LargeEntryJson::new(session, row)).collect(),
            leaves: self.overview.leaves.par_iter().map(|leaf| self.leaf_row(leaf)).collect(),
            folds: self.overview.folds.par_iter().map(|fold| self.fold_row(fold)).collect(),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct InspectionJson<'a> {
    path: Cow<'a, str>,
    dialect: &'a str,
    header: &'a Header,
    name: Option<String>,
    bytes: u64,
    entries: usize,
    health: HealthJson<'a>,
    save_point: Option<String>,
    usage: Usage,
    models: Vec<ModelRow<'a>>,
    kinds: Vec<KindRow>,
    largest: Vec<LargeEntryJson>,
    leaves: Vec<LeafRow>,
    folds: Vec<FoldRow>,
}

#[derive(Serialize)]
struct HealthJson<'a> {
    errors: usize,
    warnings: usize,
    findings: &'a [Finding],
    resume: Option<&'a Resume>,
}

#[derive(Serialize)]
struct LargeEntryJson {
    id: String,
    line: u32,
    kind: Kind,
    bytes: u64,
}

impl LargeEntryJson {
    fn new(session: &Session, row: RowId) -> LargeEntryJson {
        let bytes = session.entry_size(row);
        LargeEntryJson { id: session.id(row), line: session.line(row), kind: session.kind(row), bytes }
    }
}
