//! A replay against llama.cpp. Run with `scripts/with-llama cargo test --test suite -- --ignored real_server`.

use pisess::json::items;
use serde_json::json;

use crate::support::Sandbox;
use crate::support::protocol::{ANTHROPIC, APIS};

#[test]
#[ignore = "needs Pi and llama.cpp"]
fn a_session_that_pi_recorded_is_replayed_on_three_protocols_and_resumed() {
    let sandbox = Sandbox::new();
    let url = std::env::var("LLAMA_URL").expect("run this under scripts/with-llama");
    let provider = |api: &str| {
        let base = if api == ANTHROPIC { url.clone() } else { format!("{url}/v1") };
        (
            api.replace('-', "_"),
            json!({ "api": api, "baseUrl": base, "apiKey": "none", "models": [{ "id": "smol", "contextWindow": 8192, "maxTokens": 64 }] }),
        )
    };
    let providers: serde_json::Map<_, _> = APIS[..3].iter().map(|api| provider(api)).collect();
    sandbox.write("home/.pi/agent/models.json", json!({ "providers": providers }).to_string());
    sandbox.write("home/.pi/agent/settings.json", r#"{"compaction":{"enabled":false},"retry":{"enabled":false}}"#);
    sandbox.write("notes.txt", "The launch code word is tangerine.\n");
    let pi = |words: &str| sandbox.pi(words);
    pi("--model openai_completions/smol -p 'Read the file notes.txt'").ends(0, "tangerine");
    pi("--continue -p 'What is the capital of France?'").ends(0, "Paris");

    for name in providers.keys() {
        for mode in ["step", "rerun"] {
            let line = format!("replay --model {name}/smol --mode {mode} -o {name}-{mode}.jsonl --format json");
            let report = sandbox.run(&line).ends(0, "").json();
            let model = &report["models"][0];
            let steps = items(&report["models"][0]["steps"]);
            assert_eq!([&model["replies"], &model["divergences"]], [3, 0], "{report}");
            assert_eq!(steps[0]["sameArguments"], true, "{report}");
            assert!(steps[1]["said"].to_string().contains("tangerine"), "{report}");
            assert!(steps.iter().all(|step| step["input"].as_u64() > Some(100) && step["output"].as_u64() > Some(0)));
            sandbox.run(&format!("validate {name}-{mode}.jsonl --strict")).ends(0, "no problems");
        }
        let result = sandbox.path(&format!("{name}-rerun.jsonl"));
        pi(&format!("--session {} -p 'What is the capital of Spain?'", result.display())).ends(0, "Madrid");
        let resumed = sandbox.open(&format!("{name}-rerun.jsonl"));
        assert_eq!(resumed.context(resumed.active_leaf()).model["provider"], **name);
        sandbox.run(&format!("replay --model {name}/smol --prompt '{}'", "word ".repeat(9000))).ends(1, "too long");
    }
}
