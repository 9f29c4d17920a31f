//! What a release wrote opens whole in every later one.

use crate::support::{Sandbox, fixture};

fn written_by(release: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    for file in fixture("stored").join(release).read_dir().unwrap().flatten() {
        sandbox.write(file.file_name().to_str().unwrap(), std::fs::read(file.path()).unwrap());
    }
    sandbox
}

#[test]
fn a_repair_by_0_1_0_is_sound_and_can_be_undone() {
    let sandbox = written_by("0.1.0");
    sandbox.run("validate repaired.jsonl replay.jsonl --strict").ends(0, "no problems");
    assert!(
        sandbox.run("repair --undo repaired.jsonl --format json").ends(0, "").json()["files"][0].get("saved")
            == Some(&serde_json::Value::Null)
    );
    assert_eq!(sandbox.read("repaired.jsonl"), std::fs::read(fixture("crashed.jsonl")).unwrap());
}

#[test]
fn a_replay_by_0_1_0_is_not_paid_for_again() {
    let sandbox = written_by("0.1.0");
    sandbox.copy("branched.jsonl", "branched.jsonl");
    for (what, replies) in [("--last 2", 2), ("--mode rerun --last 1 --max-steps 1", 1)] {
        let line = format!(
            "replay branched.jsonl --base-url http://127.0.0.1:18777 -m old {what} -o replay.jsonl --max-requests 0 --format json"
        );
        assert_eq!(sandbox.run(&line).ends(0, "").json()["models"][0]["replies"], replies);
    }
}
