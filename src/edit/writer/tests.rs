//! Failures and races at each step of a replacement.

use tempfile::TempDir;

use super::*;
use crate::check::{Options, plan_repair};

const HEADER: &str = "{\"type\":\"session\",\"version\":3,\"id\":\"s\"}\n";
const STEPS: [ReplaceStep; 5] =
    [ReplaceStep::Backup, ReplaceStep::Write, ReplaceStep::Sync, ReplaceStep::Check, ReplaceStep::Rename];

/// A session with a torn last line, alone in a folder.
struct TornFile {
    folder: TempDir,
    path: PathBuf,
    original: Vec<u8>,
}

impl TornFile {
    fn new() -> TornFile {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("s.jsonl");
        let original = format!("{HEADER}{{\"type\":\"mess").into_bytes();
        fs::write(&path, &original).unwrap();
        TornFile { folder, path, original }
    }

    fn repaired(&self) -> Session {
        let session = Session::open(&self.path).unwrap();
        plan_repair(&session, &Options::default()).unwrap().repaired.unwrap()
    }

    fn files_in_folder(&self) -> usize {
        self.folder.path().read_dir().unwrap().count()
    }
}

/// Replaces a session, and runs `action` just before one step.
fn replace_with_action(changed: &Session, at: ReplaceStep, action: impl Fn() -> io::Result<()>) -> Result<Replaced> {
    Writer::new().replace_in_steps(changed, &|step| if step == at { action() } else { Ok(()) })
}

#[test]
fn a_failure_at_any_step_leaves_the_old_file_and_nothing_else() {
    for step in STEPS {
        let torn = TornFile::new();
        let repaired = torn.repaired();
        let outcome = replace_with_action(&repaired, step, || Err(io::ErrorKind::StorageFull.into()));
        assert!(matches!(outcome, Err(Error::Io { .. })), "{step:?}");
        assert_eq!(fs::read(&torn.path).unwrap(), torn.original);
        assert_eq!(torn.files_in_folder(), 1, "{step:?}");

        let backup = replace(&repaired).unwrap().backup;
        assert_eq!(fs::read(backup).unwrap(), torn.original);
        assert_eq!(fs::read_to_string(&torn.path).unwrap(), HEADER);
    }
}

#[test]
fn a_result_that_is_not_what_was_planned_is_not_kept() {
    for extra in ["junk\n", "{\"type\":\"custom\",\"id\":\"a\",\"parentId\":null}\n"] {
        let torn = TornFile::new();
        let spoil = || fs::write(temporary_name(&torn.path), format!("{HEADER}{extra}"));
        let error = replace_with_action(&torn.repaired(), ReplaceStep::Check, spoil).unwrap_err();
        assert!(error.to_string().contains("not kept"), "{extra}");
        assert_eq!(fs::read(&torn.path).unwrap(), torn.original);
        assert_eq!(torn.files_in_folder(), 1);
    }
}

#[test]
fn an_append_at_any_step_stays_in_the_session() {
    for step in STEPS {
        let torn = TornFile::new();
        let append = || OpenOptions::new().append(true).open(&torn.path)?.write_all(b"late\n");
        let outcome = replace_with_action(&torn.repaired(), step, append);
        assert_eq!(matches!(outcome, Err(Error::Changed(_))), step != ReplaceStep::Rename, "{step:?}");
        assert!(fs::read_to_string(&torn.path).unwrap().ends_with("late\n"), "{step:?}");
    }
}

#[test]
fn a_second_repair_at_any_step_is_turned_away() {
    for step in STEPS {
        let torn = TornFile::new();
        let rival = torn.repaired();
        let try_rival = || {
            assert!(matches!(replace(&rival), Err(Error::Edit(EditError::Locked { .. }))));
            Ok(())
        };
        replace_with_action(&torn.repaired(), step, try_rival).unwrap();
        assert!(matches!(replace(&rival), Err(Error::Changed(_))));
        assert_eq!(torn.files_in_folder(), 2);
    }
}
