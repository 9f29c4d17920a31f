//! The HTML pages.

use std::net::TcpListener;
use std::process::Command;

use serde_json::json;

use crate::support::Sandbox;
use crate::support::grow::{Log, call, image, text, thinking};

/// The pages of a session that tries, in every field, to run a script or to fetch from `server`.
fn hostile_pages(sandbox: &Sandbox, server: &str) -> [String; 2] {
    let attack = format!(
        "\"'></title></pre></svg><script>document.title='ran'</script><img src=http://{server}/a onerror=alert(1)>\n\n\
         ![x](http://{server}/b) [y](javascript:alert(1)) [z](JaVaScRiPt&#58;alert(1)) <javascript:alert(1)>\n\n<iframe src=http://{server}/c>\n\n**bold**"
    );
    let svg = json!({ "type": "image", "mimeType": "image/svg+xml", "data": "PHN2Zy8+" });
    let breakout = json!({ "type": "image", "mimeType": "image/png", "data": format!("\" onerror=\"x\" src=\"http://{server}/d") });
    let log = Log::new().user(&attack).user("").with(json!({ "content": [text(&attack), image(0), svg, breakout] }));
    let log = log
        .reply(&[thinking(""), call("c")])
        .with(json!({ "model": attack }))
        .result("c", &attack)
        .with(json!({ "toolName": attack }));
    let log = log
        .says(&attack)
        .entry(json!({ "type": "label", "targetId": "e5", "label": attack }))
        .entry(json!({ "type": "session_info", "name": attack }));
    let log = log.at("e1").user("x").reply(&[call("d")]).result("d", "x").says(&attack.replace("bold", "other"));
    sandbox.write("s.jsonl", log.text().replace("\"e5\"", &json!(attack).to_string()));
    ["show s.jsonl --at e7", "diff s.jsonl"].map(|command| sandbox.run(&format!("{command} --format html")).out)
}

fn assert_inert(page: &str) {
    let tags: Vec<String> =
        page.split('<').skip(1).map(|rest| rest.split('>').next().unwrap().to_lowercase()).collect();
    let has = |start: &str| tags.iter().any(|tag| tag.starts_with(start));
    assert!(!has("script") && !has("iframe") && !has("a href=\"javascript"), "{page}");
    let images: Vec<_> = tags.iter().filter(|tag| tag.starts_with("img")).collect();
    assert!(images.len() == 1 && images[0].contains("src=\"data:image/png;base64,ivbor"), "{images:?}");
    assert!(has("details") && has("svg") && page.contains("document.title"));
}

#[test]
fn session_text_stays_text_in_a_page() {
    let pages = hostile_pages(&Sandbox::new(), "127.0.0.1:1");
    for page in &pages {
        assert_inert(page);
    }
    assert!(pages[0].contains("<strong>bold</strong>"));
    assert!(pages[1].contains("<ins>**other**</ins>"));
}

#[test]
#[ignore = "needs Chromium"]
fn chromium_runs_and_fetches_nothing_even_without_the_pages_policy() {
    let sandbox = Sandbox::new();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    for page in hostile_pages(&sandbox, &server.local_addr().unwrap().to_string()) {
        let file = sandbox.write("page.html", page.replace("Content-Security-Policy", "removed"));
        let mut chromium = Command::new("chromium");
        chromium.args([
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
        ]);
        chromium.args(["--disable-component-update", "--disable-sync", "--timeout=10000", "--dump-dom"]);
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::uid(&file.metadata().unwrap()) == 0 {
            chromium.arg("--no-sandbox");
        }
        let dom = chromium
            .arg(format!("--user-data-dir={}", sandbox.path("profile").display()))
            .arg(&file)
            .output()
            .unwrap()
            .stdout;
        let dom = String::from_utf8(dom).unwrap();
        assert_inert(&dom);
        assert!(!dom.contains("<title>ran"));
        assert!(server.accept().is_err());
    }
}

#[test]
fn a_page_holds_only_its_path() {
    let name = |name: &str| json!({ "type": "session_info", "name": name });
    let label = |label: &str| json!({ "type": "label", "targetId": "e1", "label": label });
    let log = Log::new().user("[shared]").entry(name("[title]"));
    let log = log.says("[third]").entry(label("[thirdlabel]"));
    let log = log.at("e2").says("[left]");
    let log = log.at("e2").says("[right]").user("[later]").entry(label("[laterlabel]")).entry(name("[latername]"));
    let sandbox = Sandbox::new();
    sandbox.write("s.jsonl", log.text());
    for (command, expected) in [
        ("show s.jsonl --at e6 --format html", vec!["right", "shared", "title"]),
        ("show s.jsonl --at e6 --format markdown", vec!["right", "shared", "title"]),
        ("diff s.jsonl e5 e6 --format html", vec!["left", "right", "shared", "title"]),
    ] {
        let page = sandbox.run(command).out.replace('\\', "");
        let marks = ["later", "laterlabel", "latername", "left", "right", "shared", "third", "thirdlabel", "title"];
        let found: Vec<&str> = marks.into_iter().filter(|mark| page.contains(&format!("[{mark}]"))).collect();
        assert_eq!(found, expected, "{command}");
    }
}
