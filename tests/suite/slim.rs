//! `slim`.

use fastrand::Rng;
use pisess::edit::{SavingKind, SlimOptions, slim};
use pisess::json::items;
use pisess::{Kind, Session};
use serde_json::json;

use crate::conformance::ask_of;
use crate::support::grow::{Branches, Log, call, grow, image};
use crate::support::{Sandbox, errors, session};

/// A random session in which every result and image is large.
fn heavy(seed: u64) -> String {
    grow(&mut Rng::with_seed(seed), 14, Branches::Allowed).text().replace("more output", &"more output ".repeat(4))
}

fn slimmed(source: &Session, options: &SlimOptions) -> Session {
    session(slim(source, options).unwrap().slimmed.as_ref().unwrap_or(source).to_bytes())
}

#[test]
fn by_default_every_leaf_keeps_its_context_and_all_else_that_is_large_goes() {
    let mut shrunk = 0;
    for seed in 0..120 {
        let before = session(heavy(seed));
        let after = slimmed(&before, &SlimOptions::default());
        let shape =
            |session: &Session| session.entries().map(|row| (session.id(row), session.parent(row))).collect::<Vec<_>>();
        assert_eq!(shape(&after), shape(&before));
        assert_eq!(after.usage(), before.usage());
        assert_eq!(errors(&after), [""; 0]);
        for leaf in before.leaves() {
            assert_eq!(after.context(Some(leaf)), before.context(Some(leaf)), "seed {seed}");
        }
        let used: Vec<_> = before.leaves().into_iter().flat_map(|leaf| before.context_rows(leaf)).collect();
        assert!(after.entries().all(|row| used.contains(&row) || after.entry_size(row) < 2000), "seed {seed}");
        assert!(slim(&after, &SlimOptions::default()).unwrap().slimmed.is_none());
        if after.size() < before.size() {
            shrunk += 1;
        }
    }
    assert!(shrunk > 20, "{shrunk}");
}

#[test]
#[ignore = "needs Pi"]
fn pis_context_for_every_leaf_is_unchanged() {
    let sandbox = Sandbox::new();
    let write = |folder: &str| {
        (0..30).map(|seed| sandbox.write(&format!("{folder}/{seed}.jsonl"), heavy(seed))).collect::<Vec<_>>()
    };
    let before = write("before");
    let after = write("after");
    sandbox.run("slim after").ends(0, "The space comes back");
    for ((file, before), after) in before.iter().zip(ask_of("contexts", &before)).zip(ask_of("contexts", &after)) {
        let session = Session::open(file).unwrap();
        for leaf in session.leaves() {
            let id = session.id(leaf);
            assert!(before[&id].is_object());
            assert_eq!(before[&id], after[&id]);
        }
    }
}

#[test]
fn flags_go_further() {
    let picture = |log: Log| log.user("").with(json!({ "content": [image(500)] }));
    let log = picture(picture(Log::new()))
        .reply(&[call("a")])
        .result("a", "ok")
        .with(json!({ "details": { "diff": "long" } }));
    let log = log.entry(json!({ "type": "custom", "customType": "state", "data": "big" })).at("e2").says("abandoned");
    let log = log
        .entry(json!({ "type": "label", "targetId": "e1", "label": "start" }))
        .entry(json!({ "type": "session_info", "name": "Kept" }));
    let before = session(log.at("e5").says("done").text());
    let options = SlimOptions { branches: true, details: true, custom: vec!["state".into()], keep_images: Some(1) };
    let plan = slim(&before, &options).unwrap();
    let after = slimmed(&before, &options);
    assert_eq!(
        plan.savings.iter().map(|(kind, saving)| (*kind, saving.count)).collect::<Vec<_>>(),
        [(SavingKind::Branches, 3), (SavingKind::Custom, 1), (SavingKind::Details, 1), (SavingKind::Images, 1)]
    );
    assert_eq!(plan.after, after.size());
    assert_eq!(after.leaves().len(), 1);
    assert_eq!(after.name().as_deref(), Some("Kept"));
    assert_eq!(after.kind(after.resolve("start").unwrap()), Kind::User);
    let kinds: Vec<_> = after
        .context(after.active_leaf())
        .messages
        .iter()
        .map(|message| items(&message["content"])[0]["type"].clone())
        .collect();
    assert_eq!(kinds, ["text", "image", "toolCall", "text", "text"]);
    assert!(["abandoned", "long", "big"].iter().all(|gone| !String::from_utf8_lossy(&after.to_bytes()).contains(gone)));
}

#[test]
fn it_can_be_tried_and_undone_and_leaves_a_damaged_file_alone() {
    let sandbox = Sandbox::new();
    let text = Log::new().user("").with(json!({ "content": [image(9000)] })).says("ok").compaction("sum", "e2").text();
    sandbox.write("s.jsonl", &text);
    sandbox.run("slim s.jsonl --dry-run").ends(0, "12.1 kB");
    assert_eq!(sandbox.names("").len(), 1);
    sandbox.run("slim s.jsonl").ends(0, ".bak");
    assert!(sandbox.read("s.jsonl").len() * 4 < text.len());
    sandbox.run("repair s.jsonl --undo").ends(0, "");
    assert_eq!(sandbox.read("s.jsonl"), text.as_bytes());
    sandbox.write("s.jsonl", text.replace("\"firstKeptEntryId\":\"e2\"", "\"firstKeptEntryId\":\"gone\""));
    sandbox.run("slim s.jsonl").ends(2, "pisess repair");
}

#[test]
fn leaf_moves_go_with_the_branches_that_they_were_written_on() {
    let prompt = json!({ "role": "user", "content": "hi", "timestamp": 1 });
    let lines = [
        json!({ "type": "session", "version": 3, "id": "s", "cwd": "/" }),
        json!({ "type": "message", "id": "a", "parentId": null, "message": prompt }),
        json!({ "type": "message", "id": "b", "parentId": "a", "message": prompt }),
        json!({ "type": "leaf", "id": "c", "parentId": "b", "targetId": "a" }),
    ];
    let before = session(lines.map(|line| format!("{line}\n")).concat());
    let options = SlimOptions { branches: true, ..SlimOptions::default() };
    assert_eq!(slim(&before, &options).unwrap().savings[&SavingKind::Branches].count, 2);
    assert!(errors(&slimmed(&before, &options)).is_empty());
}
