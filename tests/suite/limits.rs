//! Input past a limit, and a world that misbehaves. Each ends in a right answer or a clear message.
#![cfg(unix)]

use std::fs::OpenOptions;
use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};

use crate::support::grow::{Log, call};
use crate::support::mock::{Answer, Mock};
use crate::support::{Ran, Sandbox, finish};

const READERS: [&str; 11] =
    ["validate", "inspect", "tree", "show", "context", "diff", "ls", "stats", "search hi", "repair", "slim"];

/// Runs a shell line, in which `pisess` has 300 MB of heap and 20 seconds of processor time.
fn capped(sandbox: &Sandbox, line: &str) -> Ran {
    let script =
        format!("pisess() (ulimit -d 300000; ulimit -t 20; exec '{}' \"$@\"); {line}", env!("CARGO_BIN_EXE_pisess"));
    finish(Command::new("sh").args(["-c", &script]).env("RAYON_NUM_THREADS", "2").current_dir(sandbox.path("")))
}

#[test]
fn a_line_past_the_limit_is_refused_and_never_repaired() {
    let sandbox = Sandbox::new();
    let file = sandbox.write("s.jsonl", Log::new().user("hi").text() + "{\"type\":\"message\",\"text\":\"");
    OpenOptions::new().write(true).open(&file).unwrap().set_len(513 << 20).unwrap();
    for command in ["validate", "repair", "search hi"] {
        capped(&sandbox, &format!("pisess {command} s.jsonl")).ends(2, "a line may be 512 MiB long");
    }
    assert_eq!((file.metadata().unwrap().len(), sandbox.names("").len()), (513 << 20, 1));
    sandbox.write("bomb.jsonl.zst", zstd::encode_all(std::io::repeat(b'x').take(1 << 20), 1).unwrap().repeat(600));
    capped(&sandbox, "pisess validate bomb.jsonl.zst").ends(2, "a line may be 512 MiB long");
}

#[test]
fn too_many_lines_are_refused_before_they_are_held() {
    let sandbox = Sandbox::new();
    sandbox.write("s.jsonl", Log::new().text() + &"\n".repeat(20_000_001));
    capped(&sandbox, "pisess repair s.jsonl").ends(2, "a file may have 20,000,000 lines");
}

#[test]
fn any_depth_of_nesting_is_carried() {
    let sandbox = Sandbox::new();
    let deep = "[".repeat(1_000_000) + &"]".repeat(1_000_000);
    sandbox.write("s.jsonl", Log::new().user("hi").text().replace("\"role\"", &format!("\"deep\":{deep},\"role\"")));
    for command in READERS {
        capped(&sandbox, &format!("pisess {command} s.jsonl")).ends(0, "");
    }
    assert!(capped(&sandbox, "pisess context s.jsonl --format json").out.contains(&deep));
}

#[test]
fn an_endless_response_is_refused() {
    let sandbox = crate::replay::recorded();
    let mock = Mock::start(|_| Answer::Raw(200, "", format!(": {}\n", "x".repeat(1 << 20)).repeat(129)));
    capped(&sandbox, &format!("HOME=. pisess replay s.jsonl --last 1 --model m --base-url {}", mock.url))
        .ends(1, "128 MiB");
}

#[test]
fn what_is_no_session_gets_a_message_from_every_command() {
    let sandbox = Sandbox::new();
    let mut random = fastrand::Rng::with_seed(1);
    sandbox.write("binary.jsonl", (0..400_000).map(|_| random.u8(..)).collect::<Vec<_>>());
    sandbox.write("empty.jsonl", "");
    std::os::unix::fs::symlink("loop.jsonl", sandbox.path("loop.jsonl")).unwrap();
    for name in ["binary.jsonl", "empty.jsonl", "loop.jsonl", "absent.jsonl"] {
        for command in READERS.iter().chain(&["fork -o out.jsonl", "convert -o out.jsonl", "replay -n"]) {
            let ran = sandbox.run(&format!("{command} {name}"));
            assert!(matches!(ran.status, 1 | 2) && (ran.out + &ran.err).contains(name), "{command} {name}");
        }
    }
    assert_eq!(sandbox.names("").len(), 3);
}

fn show_midway(sandbox: &Sandbox) -> Child {
    midway(sandbox, &mut sandbox.command(["show", "s.jsonl"]))
}

/// Starts a command on a file that is large enough to be mapped, and leaves it waiting on its full pipe.
fn midway(sandbox: &Sandbox, command: &mut Command) -> Child {
    sandbox.write(
        "s.jsonl",
        (0..4000).fold(Log::new(), |log, _| log.user("question").says("answer")).user("the end").text(),
    );
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    child
}

#[test]
fn a_file_that_changes_under_the_map_gives_a_right_answer_or_a_message() {
    let sandbox = Sandbox::new();
    let child = show_midway(&sandbox);
    OpenOptions::new().append(true).open(sandbox.path("s.jsonl")).unwrap().write_all(b"{\"type\":").unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stdout.ends_with(b"the end\n"));

    let whole = output.stdout;
    let original = sandbox.read("s.jsonl");
    let original = &original[..original.len() - "{\"type\":".len()];
    let mut edited = original.to_vec();
    edited[original.len() * 9 / 10..][..2000].fill(b'1');

    // The command cannot finish before its pipe is read, so each rewrite comes in the middle of its output.
    for new_content in [Vec::new(), vec![b'\n'; 9_000_000], vec![b'1'; original.len()], edited] {
        let child = show_midway(&sandbox);
        sandbox.write("s.jsonl", new_content);
        let output = child.wait_with_output().unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && complaint.contains("changed while it was in use"), "{complaint}");
        assert!(whole.starts_with(&output.stdout), "it printed what was never in the session");
    }
}

#[test]
fn ctrl_c_and_a_full_output_end_cleanly() {
    let sandbox = Sandbox::new();
    let mut child = show_midway(&sandbox);
    Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    if cfg!(target_os = "linux") {
        for line in ["validate s.jsonl", "show s.jsonl", "stats s.jsonl --format csv", "completions bash"] {
            capped(&sandbox, &format!("pisess {line} > /dev/full")).ends(2, "cannot write the output");
        }
    }
}

#[test]
fn under_nohup_a_hang_up_is_ignored_and_a_kill_is_not() {
    let sandbox = Sandbox::new();
    for (signal, status) in [("-HUP", 0), ("-TERM", 130)] {
        let mut nohup = Command::new("nohup");
        nohup.args([env!("CARGO_BIN_EXE_pisess"), "show", "s.jsonl"]).current_dir(sandbox.path(""));
        let mut child = midway(&sandbox, &mut nohup);
        Command::new("kill").args([signal, &child.id().to_string()]).status().unwrap();
        // Reading lets it finish, so it is done only where it should.
        let ended = if status == 0 { child.wait_with_output().unwrap().status } else { child.wait().unwrap() };
        assert_eq!(ended.code(), Some(status), "{signal}");
    }
}

#[test]
fn bytes_that_were_saved_as_numbers_are_carried_in_little_memory() {
    let buffer = format!(r#"{{"type":"Buffer","data":[{}0]}}"#, "7,".repeat(10_000_000));
    let typed_array = format!("{{{}}}", (0..1_500_000).map(|at| format!(r#""{at}":7"#)).collect::<Vec<_>>().join(","));
    for details in [buffer, typed_array] {
        let sandbox = Sandbox::new();
        let log = Log::new().user("hi").reply(&[call("a")]).result("a", "read");
        sandbox.write("s.jsonl", log.text().replace("\"toolName\"", &format!("\"details\":{details},\"toolName\"")));
        capped(&sandbox, "pisess inspect s.jsonl").ends(0, "no problems");
        assert!(capped(&sandbox, "pisess context s.jsonl --format json").out.contains(&details));
        capped(&sandbox, "pisess slim s.jsonl --details").ends(0, "details");
        assert_eq!(sandbox.read("s.jsonl"), log.text().as_bytes());
    }
}
