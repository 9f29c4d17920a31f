use std::io::Write;
use std::path::{Path, PathBuf};

use pisess::check::{self, Repair};
use pisess::edit;
use pisess::words::count;
use serde_json::{Value, json};

use super::app::{App, Format, Outcome, formats, refuse};
use super::render::health::at_line;
use super::render::{self, BOLD, GREEN, RED, YELLOW, fit, hang, health, paint};
use super::rewrite::{RESTART, Rewrite, Saved};

/// Fix every error in place, keeping the original beside the file
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pisess repair crashed.jsonl --dry-run
  pisess repair crashed.jsonl
  pisess repair stuck.jsonl --portable
  pisess repair stuck.jsonl --omit 4f2a
  pisess repair stuck.jsonl --leaf @~4
  pisess repair crashed.jsonl --undo")]
pub struct Args {
    #[command(flatten)]
    files: Rewrite,
    /// After a torn tail, keep the half-finished tool batch and close its waiting calls
    #[arg(long)]
    keep_partial: bool,
    /// Make the session resume from this entry
    #[arg(long, value_name = "REF")]
    leaf: Option<String>,
    /// Take signatures, encrypted reasoning and item ids off the active branch; readable text stays
    #[arg(long)]
    portable: bool,
    /// On the active branch, send a short note in place of this entry's content; can be repeated
    #[arg(long, value_name = "REF")]
    omit: Vec<String>,
    /// Put the first entry under the second, where the repair had to guess; can be repeated
    #[arg(long, value_name = "REF=REF", value_parser = child_and_parent)]
    parent: Vec<(String, String)>,
    /// Put back the newest backup, byte for byte
    #[arg(long, conflicts_with_all = ["output", "keep_partial", "leaf", "portable", "omit", "parent"])]
    undo: bool,
    /// How to print the report
    #[arg(long, default_value = "human", value_parser = formats(&[]))]
    format: Format,
}

fn child_and_parent(text: &str) -> Result<(String, String), &'static str> {
    let (child, parent) = text.split_once('=').ok_or("give an entry and its parent, such as 4f2a=9c1e")?;
    Ok((child.to_owned(), parent.to_owned()))
}

struct Done {
    repair: Repair,
    has_changes: bool,
    saved: Saved,
}

pub fn run(app: &mut App, args: Args) -> Outcome {
    let (files, is_one_file) = args.files.find(app)?;
    let names_an_entry = args.leaf.is_some() || !args.omit.is_empty() || !args.parent.is_empty();
    if names_an_entry && !is_one_file {
        return refuse("--leaf, --omit and --parent take one session, not a folder or several");
    }
    if args.undo {
        return undo(app, files, &args);
    }
    let options = check::Options { leaf: args.leaf.clone(), keep_partial: args.keep_partial };
    let choices = check::Choices { portable: args.portable, omit: args.omit.clone(), parents: args.parent.clone() };
    let visited = app.visit(files, |file, reading| {
        let session = file.open(reading)?;
        let mut repair = check::plan_repair_with(&session, &options, &choices)?;
        let repaired = repair.repaired.take();
        let can_write = !args.files.dry_run && (repaired.is_some() || repair.remaining.is_empty());
        let saved = if can_write {
            Saved::write(&session, repaired.as_ref(), args.files.output.as_deref())?
        } else {
            Saved::default()
        };
        Ok(Done { repair, has_changes: repaired.is_some(), saved })
    });
    app.fail_if(visited.done.iter().any(|(_, done)| !done.repair.remaining.is_empty()));
    if args.format == Format::Json {
        let describe = |(path, done): &(PathBuf, Done)| {
            let mut file = done.saved.describe(path, json!(done.repair));
            health::add_commands(path, &done.repair.fixes, &mut file["fixes"]);
            health::add_commands(path, &done.repair.advice, &mut file["advice"]);
            file["changed"] = done.has_changes.into();
            file
        };
        let files: Value = visited.done.iter().map(describe).collect();
        return app.json(json!({ "dryRun": args.files.dry_run, "files": files, "skipped": visited.skipped, "unreadable": visited.unreadable }));
    }
    for (path, done) in
        visited.done.iter().filter(|(_, done)| is_one_file || done.has_changes || !done.repair.remaining.is_empty())
    {
        report(app, path, done)?;
    }
    let changed = visited.done.iter().filter(|(_, done)| done.has_changes).count();
    if !is_one_file {
        let failed = visited.unreadable.len()
            + visited.done.iter().filter(|(_, done)| !done.repair.remaining.is_empty()).count();
        let sound =
            visited.done.iter().filter(|(_, done)| !done.has_changes && done.repair.remaining.is_empty()).count();
        let verb = if args.files.dry_run { "Would repair" } else { "Repaired" };
        writeln!(
            app.out,
            "{verb} {}; {sound} had no error; {failed} could not be repaired.",
            count(changed, "session")
        )?;
    }
    if args.files.dry_run {
        writeln!(app.out, "This was a dry run: nothing was written.")?;
    } else if visited.done.iter().any(|(_, done)| done.saved.backup.is_some()) {
        writeln!(app.out, "{}", hang("", RESTART))?;
    }
    Ok(())
}

fn report(app: &mut App, path: &Path, Done { repair, has_changes, saved }: &Done) -> Outcome {
    let out = &mut app.out;
    writeln!(out, "{}", paint(BOLD, render::path(path)))?;
    health::write_fixes(out, &repair.fixes, &repair.omitted)?;
    for entry in &repair.removed {
        writeln!(
            out,
            "{}{}",
            at_line(entry.line),
            fit(&format!("removed {}  {}", entry.id, entry.headline), render::width() - 14)
        )?;
    }
    for change in &repair.chosen {
        writeln!(out, "{}", hang("  ", &format!("{change}.")))?;
    }
    if let Some(leaf) = &repair.new_leaf {
        writeln!(out, "  Resume from {}; every other branch stays in the file.", fit(leaf, 40))?;
    }
    for finding in health::shortlist(&repair.remaining, &Default::default()).0 {
        writeln!(
            out,
            "{}{} {}",
            at_line(finding.line),
            paint(RED, "cannot be repaired:"),
            render::line(&finding.message)
        )?;
    }
    // What is left to the user is said last, with the commands that decide it.
    let result = saved.output.as_deref().unwrap_or(path);
    let is_open = |finding: &&check::Finding| !finding.candidates.is_empty() || !finding.remedies.is_empty();
    for finding in repair.fixes.iter().chain(&repair.advice).filter(is_open).take(health::MOST_PER_RULE) {
        let question = if finding.fix.is_some() { "its parent could be another of these" } else { &finding.message };
        writeln!(out, "{}", paint(YELLOW, hang(&at_line(finding.line), &render::line(question))))?;
        for tip in health::candidates(finding, render::width() - 14).lines().skip(1) {
            writeln!(out, "{:14}{tip}", "")?;
        }
        for (place, command) in health::commands(result, finding).iter().enumerate() {
            let lead = match finding.remedies.get(place) {
                _ if finding.candidates.is_empty() => "To try",
                Some(check::Remedy::Leaf(_)) => "To resume there instead",
                _ => "To choose",
            };
            writeln!(out, "{:14}{lead}: {command}", "")?;
        }
    }
    if repair.remaining.is_empty() {
        writeln!(
            out,
            "  {}.",
            paint(GREEN, if *has_changes { repair.resume.gain() } else { "Nothing to repair".to_owned() })
        )?;
    }
    Ok(saved.report(out, path)?)
}

fn undo(app: &mut App, files: Vec<pisess::store::Found>, args: &Args) -> Outcome {
    let files: Vec<_> =
        files.into_iter().filter(|file| file.is_named || edit::undo(&file.path, true).is_ok()).collect();
    if files.is_empty() {
        return refuse("no session there has a backup to go back to");
    }
    let visited = app.visit(files, |file, _| edit::undo(&file.path, args.files.dry_run));
    if args.format == Format::Json {
        let files: Value =
            visited.done.iter().map(|(path, undone)| Saved::default().describe(path, json!(undone))).collect();
        return app.json(json!({ "dryRun": args.files.dry_run, "files": files, "unreadable": visited.unreadable }));
    }
    for (path, undone) in &visited.done {
        let (restore, is) = if args.files.dry_run { ("Would restore", "would be") } else { ("Restored", "is") };
        writeln!(app.out, "{restore} {} from {}", render::path(path), render::path(&undone.restored))?;
        if let Some(saved) = &undone.saved {
            writeln!(
                app.out,
                "It had changed since that backup; the later version {is} kept as {}",
                render::path(saved)
            )?;
        }
    }
    Ok(())
}
