//! Any bytes: reading does not panic, and a repair gives a file that needs no second one.
#![no_main]

use pisess::check::{Options, plan_repair};
use pisess::edit::{SlimOptions, convert, fork, slim};
use pisess::{Error, Session};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(session) = Session::from_bytes("/nowhere/fuzz.jsonl", bytes.to_vec()) else { return };
    session.overview();
    session.layout(false);
    pisess::json::to_string(&session.context(session.active_leaf()));
    session.entries().for_each(|row| drop(session.view(row).headline()));

    // These may refuse, but not panic.
    let everything = SlimOptions { branches: true, details: true, custom: Vec::new(), keep_images: Some(0) };
    drop((fork(&session, None), convert(&session), slim(&session, &everything)));

    let options = Options { keep_partial: bytes.len().is_multiple_of(2), leaf: None };
    let repair = match plan_repair(&session, &options) {
        Err(Error::NotASession { .. }) => return,
        repair => repair.unwrap(),
    };
    if let Some(repaired) = repair.repaired.filter(|_| repair.remaining.is_empty()) {
        let reopened = Session::from_bytes("/nowhere/fuzz.jsonl", repaired.to_bytes()).unwrap();
        let again = plan_repair(&reopened, &options).unwrap();
        assert!(again.repaired.is_none() && again.remaining.is_empty(), "{:?}", again.fixes);
    }
});
