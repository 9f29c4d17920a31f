//! Any bytes: reading does not panic, and a repair gives a file that needs no second one.
#![no_main]

use pisess::check::{Options, plan_repair};
use pisess::edit::{SlimOptions, convert, fork, slim};
use pisess::{Detail, Error, Session};

const PATH: &str = "/nowhere/fuzz.jsonl";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(session) = Session::from_bytes(PATH, bytes.to_vec()) else { return };
    read_everything(&session);
    plan_other_edits(&session);
    // The length chooses the option, so that the fuzzer tries both.
    repair_twice(&session, &Options { keep_partial: bytes.len().is_multiple_of(2), leaf: None });
});

fn read_everything(session: &Session) {
    session.overview();
    session.layout(Detail::Landmarks);
    pisess::json::to_string(&session.context(session.active_leaf()));
    for row in session.entries() {
        session.view(row).headline();
    }
}

/// These may refuse, but not panic.
fn plan_other_edits(session: &Session) {
    let everything = SlimOptions { branches: true, details: true, custom: Vec::new(), keep_images: Some(0) };
    let _ = fork(session, None);
    let _ = convert(session);
    let _ = slim(session, &everything);
}

fn repair_twice(session: &Session, options: &Options) {
    let repair = match plan_repair(session, options) {
        Err(Error::NotASession { .. }) => return,
        repair => repair.unwrap(),
    };
    if !repair.remaining.is_empty() {
        return;
    }
    let Some(repaired) = repair.repaired else { return };
    let reopened = Session::from_bytes(PATH, repaired.to_bytes()).unwrap();
    let again = plan_repair(&reopened, options).unwrap();
    assert!(again.repaired.is_none(), "{:?}", again.fixes);
    assert!(again.remaining.is_empty(), "{:?}", again.fixes);
}
