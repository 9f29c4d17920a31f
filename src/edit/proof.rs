//! Reading back a session that has been written, before it gets its real name.

use std::path::Path;

use crate::check::{self, Class, Finding, Severity};
use crate::error::{EditError, Error, Result, ResultFault};
use crate::session::{ReadOptions, Session};

/// The errors that belong to the file as a whole, whichever leaf it resumes from.
pub(super) fn damage_in(session: &Session) -> Result<Vec<Finding>> {
    let mut findings = check::validate(session, &check::Options::default())?.findings;
    findings.retain(|finding| finding.severity == Severity::Error && finding.rule.class() != Class::ProviderReject);
    Ok(findings)
}

/// Fails unless the file at `written` holds the entries of `planned`, and no kind of damage that its source lacked.
pub(super) fn read_back(planned: &Session, written: &Path) -> Result<()> {
    let Some(fault) = find_fault(planned, written)? else { return Ok(()) };
    let source = planned.source();
    // If the source changed while it was being copied, that is the cause, and there is no bug to report.
    source.verify()?;
    Err(EditError::BadResult { path: source.path.clone(), fault }.into())
}

fn find_fault(planned: &Session, written: &Path) -> Result<Option<ResultFault>> {
    let actual = match Session::open(written) {
        Err(Error::NotASession { .. }) => return Ok(Some(ResultFault::NotASession)),
        outcome => outcome?,
    };
    if actual.entries().count() != planned.entries().count() || active_leaf_id(&actual) != active_leaf_id(planned) {
        return Ok(Some(ResultFault::NotAsPlanned));
    }
    let damage = damage_in(&actual)?;
    if damage.is_empty() {
        return Ok(None);
    }
    // Moving and slimming repair nothing, so the result may have whatever damage the original has.
    let original = Session::read(planned.source().clone(), ReadOptions::default())?;
    let inherited = damage_in(&original)?;
    for finding in damage {
        let is_inherited = inherited.iter().any(|old| old.rule.code == finding.rule.code);
        if !is_inherited {
            return Ok(Some(ResultFault::Damaged { line: finding.line, problem: finding.message }));
        }
    }
    Ok(None)
}

fn active_leaf_id(session: &Session) -> Option<String> {
    session.active_leaf().map(|leaf| session.id(leaf))
}
