//! Giving a project's sessions a new home after its folder was renamed.
//!
//! Every header is rewritten before any file is moved, and side files move before their session. So whatever is left
//! after an interruption can be seen in the files, and a second run finishes it.

mod plan;
mod side_files;

use std::fs;
use std::path::PathBuf;

use rayon::prelude::*;
use serde::Serialize;

use crate::edit::{self, Writer};
use crate::error::{Error, Result, StoreError};
use crate::json::{serialize_optional_path, serialize_path};
use crate::read::dialect::Reach;
use crate::session::Session;
use crate::session::patch::Patch;
use side_files::OldFolders;

/// The move of a project from one folder to another.
pub struct Move {
    /// Where the project was.
    pub old: PathBuf,
    /// Where it is now.
    pub new: PathBuf,
    /// The sessions that it touches.
    pub sessions: Vec<Relocation>,
    /// How many sessions belong to the new folder already, and stay where they are.
    pub settled: usize,
}

/// What is to be done to one session.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Relocation {
    /// Where it is.
    #[serde(serialize_with = "serialize_path")]
    pub path: PathBuf,
    /// Where it goes, if it moves.
    #[serde(serialize_with = "serialize_optional_path")]
    pub to: Option<PathBuf>,
    /// Its new `cwd`, if that changes.
    pub cwd: Option<String>,
    /// Its new `parentSession`, if that changes.
    pub parent_session: Option<String>,
    /// Why it is left as it is, or was not finished.
    #[serde(skip)]
    pub error: Option<Error>,
}

impl Move {
    /// Carries out the plan. A session that fails gets its `error`, and does not stop the rest.
    ///
    /// `progress` is called once for each session that the plan has no error for.
    pub fn run(&mut self, progress: &(dyn Fn() + Sync)) {
        self.rewrite_headers(progress);
        self.move_files();
    }

    fn rewrite_headers(&mut self, progress: &(dyn Fn() + Sync)) {
        let writer = Writer::new();
        let pending = self.sessions.par_iter_mut().filter(|session| session.error.is_none());
        pending.for_each(|session| {
            session.error = session.rewrite_header(&writer).err();
            progress();
        });
    }

    fn move_files(&mut self) {
        // The folders are listed anew, because the backups that have just been made move too.
        let mut old_folders = OldFolders::default();
        for session in &mut self.sessions {
            if session.error.is_none() {
                session.error = session.move_with_side_files(&mut old_folders).err();
            }
        }
        for folder in old_folders.paths() {
            // This fails, as it should, for a folder that still holds anything.
            let _ = fs::remove_dir(folder);
        }
    }
}

impl Relocation {
    fn changes_header(&self) -> bool {
        self.cwd.is_some() || self.parent_session.is_some()
    }

    fn rewrite_header(&self, writer: &Writer) -> Result<()> {
        if !self.changes_header() {
            return Ok(());
        }
        let session = Session::open(&self.path)?;
        let header_row = match session.header_row() {
            Some(row) if session.dialect_traits().editing.reach >= Reach::Structure => row,
            _ => return Err(StoreError::FixedHeader { dialect: session.dialect() }.into()),
        };
        let mut patch = Patch::new(&session);
        patch.edit(header_row, |header| {
            if let Some(cwd) = &self.cwd {
                header.set_cwd(cwd);
            }
            if let Some(parent) = &self.parent_session {
                header.set_parent_session(parent);
            }
        });
        writer.replace(&patch.apply()?)?;
        Ok(())
    }

    fn move_with_side_files(&self, old_folders: &mut OldFolders) -> Result<()> {
        let Some(to) = &self.to else { return Ok(()) };
        for file in old_folders.file_moves(&self.path, to) {
            edit::move_new(&file.from, &file.to)?;
        }
        Ok(())
    }
}
