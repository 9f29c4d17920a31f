//! Checking a session that has been written, before it counts.

use std::path::Path;

use crate::check::{self, Finding, Severity};
use crate::error::{Error, Result, refuse};
use crate::session::{ReadOptions, Session};

/// The errors that belong to the file as a whole, whichever leaf it resumes from.
pub(crate) fn damage_in(session: &Session) -> Result<Vec<Finding>> {
    let mut findings = check::validate(session, &check::Options::default())?.findings;
    findings.retain(|finding| {
        finding.severity == Severity::Error && finding.rule.class() != crate::check::Class::ProviderReject
    });
    Ok(findings)
}

/// Fails unless the file at `written` holds the entries of `planned`, and no kind of damage that its source lacked.
pub(super) fn read_back(planned: &Session, written: &Path) -> Result<()> {
    let source = &planned.source();
    let fail = |what: String| {
        source.verify()?;
        refuse!("the result for {} {what}, so it was not kept; please report this", source.path.display())
    };
    let actual = match Session::open(written) {
        Err(Error::NotASession { .. }) => return fail("would have too little left to be a session".to_owned()),
        opened => opened?,
    };
    let outline = |session: &Session| (session.entries().count(), session.active_leaf().map(|leaf| session.id(leaf)));
    if outline(&actual) != outline(planned) {
        return fail("does not read back as it was planned".to_owned());
    }
    let damage = damage_in(&actual)?;
    if damage.is_empty() {
        return Ok(());
    }
    // `move` and `slim` carry over what they find.
    let inherited = damage_in(&Session::read((*source).clone(), ReadOptions::default())?)?;
    for finding in damage {
        if !inherited.iter().any(|old| old.rule.code == finding.rule.code) {
            return fail(format!("would be damaged (line {}: {})", finding.line, finding.message));
        }
    }
    Ok(())
}
