//! What a repair does on disk.

use std::fs;

#[cfg(unix)]
use crate::support::grow::Log;
use crate::support::grow::{Branches, grow};
use crate::support::{Sandbox, fixture};

fn crashed() -> (Sandbox, Vec<u8>) {
    let sandbox = Sandbox::new();
    sandbox.copy("s.jsonl", "crashed.jsonl");
    (sandbox, fs::read(fixture("crashed.jsonl")).unwrap())
}

#[test]
fn a_dry_run_prints_the_same_fixes_and_writes_nothing() {
    let (sandbox, original) = crashed();
    let dry = sandbox.run("repair s.jsonl --dry-run --format json").json();
    assert_eq!((sandbox.read("s.jsonl"), sandbox.names("").len()), (original.clone(), 1));
    let real = sandbox.run("repair s.jsonl --format json").json();
    assert_eq!(dry["files"][0]["fixes"], real["files"][0]["fixes"]);
    assert_eq!(fs::read(real["files"][0]["backup"].as_str().unwrap()).unwrap(), original);
    sandbox.run("repair s.jsonl").ends(0, "Nothing to repair");
    assert_eq!(sandbox.names("").len(), 2);
}

#[test]
fn backups_pile_up_and_undo_saves_what_came_after() {
    let (sandbox, original) = crashed();
    sandbox.run("repair s.jsonl").ends(0, "restart");
    let torn_again = [sandbox.read("s.jsonl"), b"{\"type\":".to_vec()].concat();
    sandbox.write("s.jsonl", &torn_again);
    sandbox.run("repair s.jsonl").ends(0, "pisess-2-");
    sandbox.run("repair s.jsonl --undo").ends(0, "Restored");
    assert_eq!(sandbox.read("s.jsonl"), torn_again);
    sandbox.run("repair s.jsonl --undo").ends(0, "s.jsonl.pisess-1.undone");
    assert_eq!((sandbox.read("s.jsonl"), sandbox.read("s.jsonl.pisess-1.undone")), (original, torn_again));
    sandbox.run("repair s.jsonl --undo").ends(2, "no backup");
}

#[test]
fn an_output_file_is_never_one_that_exists() {
    let (sandbox, original) = crashed();
    sandbox.write("taken.jsonl", "mine");
    sandbox.run("repair s.jsonl -o taken.jsonl").ends(2, "already exists");
    sandbox.run("repair s.jsonl -o ./s.jsonl").ends(2, "already exists");
    sandbox.run("repair s.jsonl -o new.jsonl").ends(0, "Wrote new.jsonl");
    sandbox.run("validate new.jsonl").ends(0, "no problems");
    assert_eq!(
        (sandbox.read("s.jsonl"), sandbox.read("taken.jsonl"), sandbox.names("").len()),
        (original, b"mine".to_vec(), 3)
    );
}

#[test]
fn a_folder_is_repaired_file_by_file() {
    let (sandbox, _) = crashed();
    sandbox.copy("fine.jsonl", "branched.jsonl");
    sandbox.write("empty.jsonl", "");
    sandbox.run("repair .").ends(1, "Repaired 1 session; 1 had no error; 1 could not be repaired.");
    sandbox.run("repair").ends(2, "required");
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_mode_and_time_are_kept() {
    use std::os::unix::fs::PermissionsExt;
    let (sandbox, _) = crashed();
    let path = sandbox.path("s.jsonl");
    let then = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_700_000_000);
    fs::File::open(&path).unwrap().set_modified(then).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    std::os::unix::fs::symlink(&path, sandbox.path("link.jsonl")).unwrap();
    sandbox.run("repair link.jsonl").ends(0, "s.jsonl.pisess-1-");
    assert!(sandbox.path("link.jsonl").is_symlink());
    for name in sandbox.names("") {
        let metadata = sandbox.path(&name).metadata().unwrap();
        assert_eq!(metadata.permissions().mode() & 0o777, 0o640, "{name}");
        assert_eq!(metadata.modified().unwrap(), then, "{name}");
    }
    sandbox.run("validate s.jsonl").ends(0, "no problems");
}

#[cfg(unix)]
#[test]
fn a_full_disk_leaves_the_old_file_and_no_litter() {
    let (sandbox, original) = crashed();
    let mut limited = std::process::Command::new("sh");
    limited
        .args(["-c", "ulimit -f 1; exec \"$0\" repair s.jsonl", env!("CARGO_BIN_EXE_pisess")])
        .current_dir(sandbox.path(""));
    crate::support::finish(&mut limited).ends(2, "cannot write");
    assert_eq!((sandbox.read("s.jsonl"), sandbox.names("").len()), (original, 1));
}

#[cfg(unix)]
#[test]
fn what_a_killed_run_left_is_cleared_by_the_next() {
    let (sandbox, original) = crashed();
    fs::hard_link(sandbox.path("s.jsonl"), sandbox.path("s.jsonl.pisess-1-0000000000000001.bak")).unwrap();
    sandbox.write(".s.jsonl.pisess-tmp", "half");
    sandbox.run("repair s.jsonl").ends(0, "will resume");
    let names = sandbox.names("");
    assert_eq!((names.len(), sandbox.read(&names[1])), (2, original));
}

#[test]
fn undo_brings_back_a_deleted_session() {
    let (sandbox, original) = crashed();
    sandbox.run("repair s.jsonl").ends(0, "");
    fs::remove_file(sandbox.path("s.jsonl")).unwrap();
    sandbox.run("repair --undo s.jsonl --dry-run").ends(0, "Would restore");
    assert!(!sandbox.path("s.jsonl").exists());
    sandbox.run("repair --undo s.jsonl").ends(0, "Restored");
    assert_eq!((sandbox.read("s.jsonl"), sandbox.names("").len()), (original, 1));
    sandbox.run("repair --undo never.jsonl").ends(2, "no backup");
}

#[cfg(unix)]
#[test]
fn a_write_through_another_hard_link_never_passes_for_the_original() {
    let (sandbox, original) = crashed();
    fs::hard_link(sandbox.path("s.jsonl"), sandbox.path("snapshot")).unwrap();
    sandbox.run("repair s.jsonl").ends(0, "");
    sandbox.write("snapshot", "changed");
    sandbox.run("repair --undo s.jsonl").ends(0, "Restored");
    assert_eq!(sandbox.read("s.jsonl"), original);

    let report = sandbox.run("repair s.jsonl --format json").json();
    let repaired = sandbox.read("s.jsonl");
    fs::hard_link(report["files"][0]["backup"].as_str().unwrap(), sandbox.path("later")).unwrap();
    sandbox.write("later", "changed");
    sandbox.run("repair --undo s.jsonl").ends(2, "another hard link");
    assert_eq!(sandbox.read("s.jsonl"), repaired);
}

#[cfg(target_os = "linux")]
#[test]
fn a_move_to_another_file_system_takes_everything_and_can_be_resumed() {
    let sandbox = Sandbox::new();
    let elsewhere = tempfile::tempdir_in("/dev/shm").unwrap();
    let session = Log::new().user("hi").text().replace("/tmp", "/old");
    let path = sandbox.write("store/--old--/s.jsonl", &session);
    let written = path.metadata().unwrap().modified().unwrap();
    sandbox.write("store/--old--/s/agent.txt", "side");
    // As if an earlier run had been killed between a copy and the removal of its original.
    sandbox.write("store/--old--/s.notes", "copied");
    fs::write(elsewhere.path().join("s.notes"), "copied").unwrap();
    std::os::unix::fs::symlink(elsewhere.path(), sandbox.path("store/--new--")).unwrap();
    sandbox.run("move /old /new --session-dir store").ends(0, "Moved 1 session");
    assert_eq!(sandbox.names("store"), vec!["--new--".to_owned()]);
    assert_eq!(sandbox.names("store/--new--").len(), 4);
    assert_eq!(sandbox.read("store/--new--/s.jsonl"), session.replace("/old", "/new").as_bytes());
    assert_eq!(sandbox.read("store/--new--/s/agent.txt"), b"side");
    assert_eq!(sandbox.path("store/--new--/s.jsonl").metadata().unwrap().modified().unwrap(), written);
}

#[test]
fn a_cut_archive_gives_what_it_still_holds() {
    let text = grow(&mut fastrand::Rng::with_seed(1), 300, Branches::Never).text();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    std::io::Write::write_all(&mut gzip, text.as_bytes()).unwrap();
    for archive in [gzip.finish().unwrap(), zstd::encode_all(text.as_bytes(), 1).unwrap()] {
        let sandbox = Sandbox::new();
        sandbox.write("s.jsonl.gz", &archive[..archive.len() * 3 / 4]);
        sandbox.run("validate s.jsonl.gz").ends(1, "cut_archive");
        sandbox.run("repair s.jsonl.gz").ends(2, "-o FILE");
        sandbox.run("repair s.jsonl.gz -o saved.jsonl").ends(0, "Wrote saved.jsonl");
        for command in ["convert", "fork"] {
            let ran = sandbox.run(&format!("{command} s.jsonl.gz -o {command}.jsonl")).ends(0, "cut short");
            assert_eq!(ran.out.matches("cut short").count(), 1);
            assert_eq!(ran.err.as_str(), "");
        }
        let saved = sandbox.read("saved.jsonl");
        assert!(saved.len() > text.len() / 2, "{} bytes", saved.len());
        assert!(text.as_bytes().starts_with(&saved), "{} bytes", saved.len());
    }
}
