//! Where settings and keys come from, where a key may go, and `doctor`.

use pisess::json::{items, text};
use serde_json::{Value, json};

use crate::replay::recorded;
use crate::support::Sandbox;
use crate::support::grow::{Log, call, image, text as text_block};
use crate::support::mock::{Answer, Mock};
use crate::support::protocol::{ANTHROPIC, APIS, COMPLETIONS};

fn set(sandbox: &mut Sandbox, name: &str, value: &str) {
    sandbox.variables.push((name.into(), value.into()));
}

fn pi_file(sandbox: &Sandbox, name: &str, content: Value) {
    sandbox.write(&format!("home/.pi/agent/{name}.json"), content.to_string());
}

/// The model and the URL of the first request.
fn aim(sandbox: &Sandbox, flags: &str) -> String {
    let plan = sandbox.run(&format!("replay s.jsonl --dry-run --format json {flags}")).ends(0, "").json();
    format!("{} {}", text(&plan["models"][0]["model"]), text(&plan["requests"][0]["url"]))
}

#[test]
fn each_setting_comes_from_the_first_place_that_has_it() {
    let mut sandbox = recorded();
    assert_eq!(aim(&sandbox, ""), "anthropic/claude-sonnet-4-5 https://api.anthropic.com/v1/messages");
    pi_file(&sandbox, "settings", json!({ "defaultProvider": "groq", "defaultModel": "openai/oss" }));
    sandbox.write(".pi/settings.json", json!({ "defaultProvider": "xai", "defaultModel": "grok" }).to_string());
    assert_eq!(aim(&sandbox, ""), "groq/openai/oss https://api.groq.com/openai/v1/chat/completions");
    pi_file(&sandbox, "trust", json!({ sandbox.path("").to_str().unwrap(): true }));
    assert_eq!(aim(&sandbox, ""), "xai/grok https://api.x.ai/v1/responses");
    set(&mut sandbox, "GEMINI_API_KEY", "g");
    assert!(
        aim(&sandbox, "--model gemini-9")
            .starts_with("google/gemini-9 https://generativelanguage.googleapis.com/v1beta/models/gemini-9:stream")
    );
    sandbox.write(
        "agent.config.toml",
        "[provider]\r\ntype = \"openai\"\r\nbase_url = \"https://gateway.example/api\"\r\nmodel_id = \"a/b\"\r\n",
    );
    assert_eq!(aim(&sandbox, ""), "custom/a/b https://gateway.example/api/v1/chat/completions");
    assert_eq!(aim(&sandbox, "--model openai/gpt-5"), "openai/gpt-5 https://api.openai.com/v1/responses");
    sandbox.write(
        "agent.config.json",
        "\u{FEFF}{\"provider\":{\"type\":\"Anthropic\",\"baseUrl\":\"https://gateway.example/v1/\",\"modelId\":\"m\"}}",
    );
    assert_eq!(aim(&sandbox, "--model n"), "custom/n https://gateway.example/v1/messages");
    assert_eq!(
        aim(&sandbox, "--base-url http://localhost:9/v1 --api openai-responses"),
        "custom/m http://localhost:9/v1/responses"
    );
}

#[test]
fn a_base_url_works_however_it_is_pasted() {
    let sandbox = recorded();
    for (api, end) in APIS.into_iter().zip([
        "v1/messages",
        "v1/chat/completions",
        "v1/responses",
        "v1beta/models/m:streamGenerateContent?alt=sse",
    ]) {
        let version = end.split('/').next().unwrap();
        for tail in ["".to_owned(), "/".into(), format!("/{version}"), format!("/{version}//")] {
            assert_eq!(
                aim(&sandbox, &format!("--model m --api {api} --base-url https://a.example/x{tail}")),
                format!("custom/m https://a.example/x/{end}")
            );
        }
    }
    for (url, words) in [
        ("https://a.example/v1?key=secret", "query string"),
        ("https://me:secret@a.example", "password"),
        ("secret:8080", "http://"),
    ] {
        assert!(
            !sandbox.run(&format!("replay s.jsonl --dry-run --base-url {url}")).ends(2, words).err.contains("secret")
        );
    }
}

#[test]
fn facts_come_from_the_installed_catalogue_and_models_json() {
    let mut sandbox = recorded();
    let model = |id: &str| json!({ "id": id, "provider": "anthropic", "api": ANTHROPIC, "baseUrl": "https://api.anthropic.com", "reasoning": true, "maxTokens": 777, "cost": { "input": 3, "output": 15 } });
    let data =
        json!({ ANTHROPIC: { "a": model("claude-x-1"), "b": model("claude-x-2"), "c": model("claude-x-2-20260101") } });
    sandbox.write("npm/node_modules/@earendil-works/pi-ai/dist/providers/data/anthropic.json", data.to_string());
    let program = sandbox.write("npm/bin/pi", "");
    set(&mut sandbox, "PATH", program.parent().unwrap().to_str().unwrap());
    set(&mut sandbox, "ANTHROPIC_API_KEY", "k");
    sandbox
        .run("replay s.jsonl --dry-run --model Claude-X")
        .ends(0, "anthropic/claude-x-2  (the nearest to")
        .ends(0, "$3 in, $15 out");
    sandbox.run("replay s.jsonl --dry-run --model claude-x-1 --format json").ends(0, "\"max_tokens\":777");
    sandbox.write("home/.pi/agent/models.json", "{ // mine\n\"providers\": { \"local\": { \"baseUrl\": \"http://localhost:9/v1\", \"api\": \"openai-completions\", \"models\": [{ \"id\": \"q:7b\" },] } } }");
    assert_eq!(aim(&sandbox, "--model q:7b"), "local/q:7b http://localhost:9/v1/chat/completions");
    sandbox
        .run("replay s.jsonl --dry-run --model local/q:7b --thinking high")
        .ends(0, "off  (what the model allows)")
        .ends(0, "cost      unknown");
}

#[test]
fn a_config_in_the_project_sends_nothing_unasked() {
    let sandbox = recorded();
    let mock = Mock::saying("ok");
    let config = |prompt: &str| json!({ "provider": { "type": "openai", "baseUrl": mock.url, "apiKeyEnv": "KEY", "modelId": "m" }, "agent": { "systemPromptFile": prompt } });
    let outside = Sandbox::new();
    let secret = outside.write("secret", "private");
    sandbox.write("agent.config.json", config(secret.to_str().unwrap()).to_string());
    sandbox.run("replay s.jsonl --yes").ends(2, "inside the project");
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&secret, sandbox.path("link.md")).unwrap();
        sandbox.write("agent.config.json", config("link.md").to_string());
        sandbox.run("replay s.jsonl --yes").ends(2, "inside the project");
    }
    sandbox.write("prompt.md", "Be brief.");
    sandbox.write("agent.config.json", config("./prompt.md").to_string());
    sandbox.run("replay s.jsonl").ends(2, "--yes").ends(2, "$KEY, named by agent.config.json").ends(2, "prompt.md");
    sandbox.run("doctor").ends(2, "--yes");
    sandbox.run("replay s.jsonl --yes").ends(2, "--config agent.config.json");
    sandbox.run("doctor --yes").ends(2, "--config agent.config.json");
    assert!(mock.seen().is_empty());
    sandbox.run("replay s.jsonl --yes --last 1 --config agent.config.json").ends(0, "");
    assert_eq!(mock.seen()[0].body["messages"][0]["content"], "Be brief.");
}

#[test]
fn yes_does_not_cover_any_choice_of_a_config_that_was_not_named() {
    let mut sandbox = recorded();
    let mock = Mock::saying("ok");
    set(&mut sandbox, "GITHUB_TOKEN", "private");
    set(&mut sandbox, "GROQ_API_KEY", "k");
    set(&mut sandbox, "ANTHROPIC_API_KEY", "k");
    sandbox.write(".env", "private");
    let loopback = format!("--base-url {}", mock.url);
    // With no request allowed, a run that got past the question would end with status 1.
    for (config, flags) in [
        (json!({ "provider": { "apiKeyEnv": "GITHUB_TOKEN" } }), loopback.as_str()),
        (json!({ "provider": { "modelId": "groq/m" } }), ""),
        (json!({ "provider": { "type": "anthropic" } }), ""),
        (json!({ "agent": { "systemPromptFile": ".env" } }), ""),
    ] {
        sandbox.write("agent.config.json", config.to_string());
        sandbox.run(&format!("replay s.jsonl --yes --max-requests 0 {flags}")).ends(2, "--config agent.config.json");
    }
    assert!(mock.seen().is_empty());
    sandbox.write("agent.config.json", json!({ "provider": { "type": "openai", "modelId": "m" } }).to_string());
    sandbox.run(&format!("replay s.jsonl --last 1 {loopback}")).ends(0, "");
    assert_eq!(mock.seen()[0].body["model"], "m");
}

#[test]
fn a_key_goes_only_to_the_host_that_it_is_stored_for() {
    let mut sandbox = recorded();
    let home = Mock::saying("see billing-service");
    let other = Mock::saying("ok");
    let provider = json!({ "baseUrl": home.url, "apiKey": "${PART}-$$-key", "headers": { "x-team": "$PART", "x-title": "billing-service" } });
    pi_file(&sandbox, "models", json!({ "providers": { "anthropic": provider } }));
    sandbox.run("replay s.jsonl").ends(2, "PART is not set");
    set(&mut sandbox, "PART", "abc");
    set(&mut sandbox, "ANTHROPIC_API_KEY", "from-env");
    set(&mut sandbox, "HTTP_PROXY", &other.url);
    sandbox.run("replay s.jsonl --last 1").ends(0, "");
    pi_file(&sandbox, "auth", json!({ "anthropic": { "type": "api_key", "key": "!echo stored> ran && echo stored" } }));
    sandbox.run("replay s.jsonl --dry-run").ends(0, "auth.json");
    assert!(!sandbox.path("ran").exists());
    assert!(other.seen().is_empty());
    sandbox.run("replay s.jsonl --last 2").ends(0, "see billing-service");
    let keys: Vec<_> =
        home.seen().iter().map(|seen| format!("{} {}", seen.headers["x-api-key"], seen.headers["x-team"])).collect();
    assert_eq!(keys, ["abc-$-key abc", "stored abc"]);

    sandbox.write("agent.config.json", json!({ "provider": { "baseUrl": home.url, "apiKeyEnv": "KEY" } }).to_string());
    sandbox.run(&format!("replay s.jsonl --last 1 --base-url {}", other.url)).ends(0, "none is sent");
    assert!(["x-api-key", "authorization", "x-team"].iter().all(|name| !other.seen()[0].headers.contains_key(*name)));
    sandbox.run("replay s.jsonl --base-url https://gateway.example").ends(2, "stored for another host");
}

#[test]
fn a_missing_key_and_a_subscription_are_explained() {
    let mut sandbox = recorded();
    sandbox.run("replay s.jsonl").ends(2, "set ANTHROPIC_API_KEY");
    sandbox.run("replay s.jsonl --api-key-env NOPE").ends(2, "NOPE is not set");
    assert!(!sandbox.run("replay s.jsonl --api-key-env sk-pasted-key").ends(2, "not the key").err.contains("pasted"));
    pi_file(&sandbox, "auth", json!({ "anthropic": { "type": "oauth", "access": "sk-ant-oat-1", "expires": 1 } }));
    let auth = sandbox.read("home/.pi/agent/auth.json");
    sandbox.run("replay s.jsonl").ends(2, "an API key is needed");
    set(&mut sandbox, "ANTHROPIC_OAUTH_TOKEN", "sk-ant-oat-2");
    sandbox.run("replay s.jsonl").ends(2, "an API key is needed");
    set(&mut sandbox, "ANTHROPIC_API_KEY", "good");
    sandbox
        .run("doctor --offline --model claude-x")
        .ends(0, "expired OAuth login for anthropic, which hides $ANTHROPIC_API_KEY");
    assert_eq!(sandbox.read("home/.pi/agent/auth.json"), auth);
}

#[test]
fn doctor_checks_a_request_the_context_and_the_sessions() {
    let sandbox = recorded();
    let verdicts = |mock: &Mock, more: &str, status: i32| {
        let report = sandbox
            .run(&format!("doctor --model m --base-url {} --format json {more}", mock.url))
            .ends(status, "")
            .json();
        items(&report["checks"]).iter().map(|check| check["passed"].as_bool()).collect::<Vec<_>>()
    };
    let remembers =
        Mock::start(|seen| Answer::Reply(vec![text_block(text(&seen.body["messages"][0]["content"][0]["text"]))]));
    sandbox.copy(".pi/sessions/a.jsonl", "branched.jsonl");
    assert_eq!((verdicts(&remembers, "--offline", 0), remembers.seen().len()), (vec![None, None, Some(true)], 0));
    assert_eq!(verdicts(&remembers, "", 0), [Some(true); 3]);
    sandbox.copy(".pi/sessions/b.jsonl", "crashed.jsonl");
    assert_eq!(verdicts(&Mock::saying("No idea."), "", 1), [Some(true), Some(false), Some(false)]);
    assert_eq!(
        verdicts(&Mock::start(|_| Answer::Raw(401, "", String::new())), "", 1),
        [Some(false), None, Some(false)]
    );
}

#[test]
fn a_model_name_is_not_taken_for_a_provider_that_was_not_meant() {
    let mut sandbox = recorded();
    for id in ["openai/gpt-oss-20b", "google/gemma-3", "gpt-oss:20b", "deepseek/deepseek-r1"] {
        assert_eq!(
            aim(&sandbox, &format!("--base-url http://localhost:9 -m {id}")),
            format!("custom/{id} http://localhost:9/v1/chat/completions")
        );
    }
    assert_eq!(
        aim(&sandbox, "--base-url http://localhost:9 -m anthropic/claude-x"),
        "anthropic/claude-x http://localhost:9/v1/messages"
    );
    set(&mut sandbox, "ANTHROPIC_API_KEY", "k");
    assert!(aim(&sandbox, "-m gemini-9").starts_with("google/"));
    let team = |path: &str, api: &str| json!({ "baseUrl": format!("http://localhost:9/{path}"), "api": api });
    pi_file(&sandbox, "models", json!({ "providers": { "a": team("a/v1", COMPLETIONS), "b": team("b", ANTHROPIC) } }));
    assert_eq!(aim(&sandbox, "--base-url http://localhost:9/b -m m"), "b/m http://localhost:9/b/v1/messages");
    sandbox.run("replay s.jsonl -n -m a/m -m anthropic/m --api-key-env KEY").ends(2, "several hosts");
    for variable in ["ANTHROPIC_API_KEY", "$ANTHROPIC_API_KEY"] {
        let config = json!({ "provider": { "baseURL": "https://gateway.example", "apiKeyEnv": variable } });
        sandbox.write("agent.config.json", config.to_string());
        let caution = "sends your key for anthropic, $ANTHROPIC_API_KEY, to gateway.example";
        sandbox.run("replay s.jsonl -m m").ends(2, caution);
        sandbox.run("replay s.jsonl -m m --dry-run").ends(0, caution);
    }
}

#[test]
fn no_image_is_sent_where_pi_blocks_them() {
    let sandbox = Sandbox::new();
    let content = json!({ "content": [image(0), image(1)] });
    let log = Log::new().user("").with(content.clone()).reply(&[call("c")]).result("c", "").with(content);
    sandbox.write("s.jsonl", log.says("seen").text());
    let request = |api: &str| {
        let line = format!("replay s.jsonl -n --last 1 --format json -m m --api {api} --base-url http://localhost:9");
        sandbox.run(&line).ends(0, "").json()["requests"][0]["body"].to_string()
    };
    let blocking = |is_on: bool| json!({ "images": { "blockImages": is_on } });
    pi_file(&sandbox, "settings", blocking(true));
    sandbox.write(".pi/settings.json", blocking(false).to_string());
    for api in APIS {
        let body = request(api);
        assert_eq!(
            (body.matches("iVBOR").count(), body.matches("Image reading is disabled.").count()),
            (0, 2),
            "{api}"
        );
    }
    pi_file(&sandbox, "settings", json!({ "defaultProjectTrust": "always" }));
    assert_eq!(request(ANTHROPIC).matches("iVBOR").count(), 4);
    sandbox.write(".pi/settings.json", blocking(true).to_string());
    assert_eq!(request(ANTHROPIC).matches("iVBOR").count(), 0);
}

#[test]
fn privacy_routing_is_sent_or_the_replay_is_refused() {
    let sandbox = recorded();
    let providers = json!({
        "openrouter": {
            "compat": { "openRouterRouting": { "zdr": true } },
            "modelOverrides": { "m": { "compat": { "openRouterRouting": { "only": ["a"] } } } },
        },
        "vercel-ai-gateway": { "compat": { "vercelGatewayRouting": { "only": ["b"] } } },
    });
    pi_file(&sandbox, "models", json!({ "providers": providers }));
    let run = |flags: &str| sandbox.run(&format!("replay s.jsonl -n --format json {flags}"));
    let body = |flags: &str| run(flags).ends(0, "routing").json()["requests"][0]["body"].take();
    assert_eq!(body("-m openrouter/m")["provider"], json!({ "zdr": true, "only": ["a"] }));
    assert_eq!(body("-m other --base-url https://openrouter.ai/api")["provider"], json!({ "zdr": true }));
    let gateway = body("-m vercel-ai-gateway/m --api openai-completions");
    assert_eq!(gateway["providerOptions"], json!({ "gateway": { "only": ["b"] } }));
    run("-m vercel-ai-gateway/m").ends(2, "vercelGatewayRouting");
    run("-m openrouter/m --api anthropic-messages").ends(2, "openRouterRouting");
}
