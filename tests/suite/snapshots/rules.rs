//! Each file in `fixtures/rules`, through `validate` and `repair`.

use super::transcript::Transcript;
use crate::support::fixture;

#[test]
fn each_rule() {
    for entry in fixture("rules").read_dir().unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let mut transcript = Transcript::new();
        transcript.copy(&name, &format!("rules/{name}"));
        if name == "bad_header.jsonl" {
            // The new header's `cwd` is the sandbox, so the hash in the name of the backup varies.
            transcript.filter(r"-[0-9a-f]{16}\.bak", "-[HASH].bak");
        }
        let original = transcript.sandbox.read(&name);
        transcript.run(&format!("validate {name}"));
        transcript.run(&format!("validate {name} --format json"));
        transcript.run(&format!("repair {name}"));
        if name.ends_with(".gz") {
            transcript.run(&format!("repair {name} -o unpacked.jsonl"));
            transcript.show_file("unpacked.jsonl", b"");
        } else {
            transcript.show_file(&name, &original);
        }
        transcript.show_names();
        let (rule, _) = name.split_once('.').unwrap();
        transcript.check(&format!("rule_{rule}"));
    }
}
