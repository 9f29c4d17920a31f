//! Settings, keys and `doctor`.

use serde_json::json;

use super::inputs::with_recording;
use crate::support::grow::text;
use crate::support::mock::{Answer, Mock};
use crate::support::protocol::COMPLETIONS;

/// An `agent.config.json` that chooses the mock and `$KEY`.
pub fn config_for(mock: &Mock) -> String {
    json!({ "provider": { "type": "openai", "baseUrl": mock.url, "apiKeyEnv": "KEY", "modelId": "new" } }).to_string()
}

/// Repeats the first message, and with it the word that `doctor` asks for.
fn recalling() -> Mock {
    Mock::start(|seen| Answer::Reply(vec![text(&seen.body["messages"][0].to_string())]))
}

#[test]
fn config_files() {
    let mut transcript = with_recording();
    let mock = Mock::saying("Because.");
    transcript.write("agent.config.json", config_for(&mock));
    for options in ["", "--yes", "--config agent.config.json", "--config agent.config.json --yes"] {
        transcript.run(&format!("replay s.jsonl --prompt Why? -o out.jsonl {options}"));
        transcript.show_request_count(&mock);
    }
    let provider = format!("[provider]\ntype = \"anthropic\"\nbase_url = \"{}\"\nmodel_id = \"other\"\n", mock.url);
    transcript.write("setup/named.toml", provider + "[agent]\nsystem_prompt_file = \"./system.md\"\n");
    transcript.write("setup/system.md", "Be brief.\n");
    transcript.run("replay s.jsonl --last 1 --config setup/named.toml --dry-run --format json");
    transcript.run("doctor --offline --config setup/named.toml");
    transcript.check("config_files");
}

#[test]
fn bad_settings() {
    let mut transcript = with_recording();
    let mock = Mock::saying("Never asked.");
    let plan = format!("replay s.jsonl --dry-run --model new --base-url {}", mock.url);
    transcript.write("cut.json", "{\"provider\":");
    transcript.write("cut.toml", "[provider\n");
    transcript.write("type.json", r#"{"provider":{"type":"telegraph"}}"#);
    transcript.write("shape.json", r#"{"provider":7}"#);
    transcript.write("setup/outside.json", r#"{"agent":{"systemPromptFile":"../s.jsonl"}}"#);
    for name in ["missing.json", "cut.json", "cut.toml", "type.json", "shape.json", "setup/outside.json"] {
        transcript.run(&format!("{plan} --config {name}"));
    }
    for options in ["--api telegraph", "--thinking hard", "--timeout 0", "--system-file missing.md"] {
        transcript.run(&format!("{plan} {options}"));
    }
    transcript.run(&format!("replay s.jsonl --dry-run --model new --base-url {}?key=secret", mock.url));
    transcript.run(&format!("replay s.jsonl --model new --base-url {} --api-key-env UNSET", mock.url));
    transcript.run("ls --config cut.json");
    transcript.show_request_count(&mock);
    transcript.check("bad_settings");
}

#[test]
fn prices_from_pis_files() {
    let mut transcript = with_recording();
    let mock = Mock::saying("All tests pass.");
    let cost = json!({ "input": 1000, "output": 10_000, "cacheRead": 0, "cacheWrite": 0 });
    let models = json!([{ "id": "dear", "cost": cost }]);
    let provider =
        json!({ "api": COMPLETIONS, "baseUrl": format!("{}/v1", mock.url), "apiKey": "$KEY", "models": models });
    transcript.write("home/.pi/agent/models.json", json!({ "providers": { "local": provider } }).to_string());
    transcript.write("home/.pi/agent/settings.json", r#"{"defaultProvider":"local","defaultModel":"dear"}"#);
    transcript.run("doctor --offline");
    transcript.run("replay s.jsonl --model local/dear --max-cost 0.7 --jobs 1 -o out.jsonl");
    transcript.show_request_count(&mock);
    transcript.check("prices");
}

#[test]
fn doctor() {
    let mut transcript = with_recording();
    transcript.filter("tangerine|walrus|lantern|pebble|violin", "[CODE_WORD]");
    let doctor_line = |mock: &Mock| format!("doctor --base-url {} --model new --api-key-env", mock.url);
    let mock = recalling();
    transcript.run(&format!("{} KEY", doctor_line(&mock)));
    transcript.show_requests(&mock);
    for options in ["KEY --format json", "KEY --offline --session-dir .", "UNSET"] {
        transcript.run(&format!("{} {options}", doctor_line(&mock)));
    }
    transcript.copy("crashed.jsonl", "crashed.jsonl");
    transcript.run(&format!("{} KEY --session-dir .", doctor_line(&Mock::saying("I forget."))));
    let refusing = Mock::start(|_| Answer::Raw(401, "", "Who are you?".to_owned()));
    transcript.run(&format!("{} KEY", doctor_line(&refusing)));
    transcript.check("doctor");
}
