//! Reads errors about tool calls and their results.

use super::{Complaint, StatedRequirements};

/// `error` is the text in its own case, which matters in a regular expression that it spells out.
pub(super) fn complaint_in(error: &str, lower: &str) -> Option<Complaint> {
    if !is_about_a_call(lower) {
        // A lone surrogate breaks the JSON of the whole request, so the error need not say that it is in a call.
        let half_a_character = pattern!(r"surrogate");
        return if half_a_character.is_match(lower) { Some(Complaint::Arguments) } else { None };
    }
    // "unexpected `tool_use_id` found in `tool_result` blocks", "tool_call_id a is not found"
    let pairing = pattern!(
        r"corresponding | preced | followed.by | immediately.after | no.tool.(call|output) | not.found | unexpected..?tool
          | without..?tool | number.of.(function|tool) | single.result | orphan"
    );
    // "tool_use.id", "tool_calls[0].id", "Tool call IDs"
    let id = pattern!(r#"(call|use|calls \[ \d+ \] | calls \. \d+) [\s_.`'"\\]{0,3} ids? \b"#);
    // "The toolUse blocks at messages.3.content contain duplicate Ids"
    let duplicate = pattern!(r"duplicate.{0,3}((tool|function).(call|use)|ids?\b)");
    // "function name", "toolUse.name", "input[3].name"
    let name = pattern!(r#"(tool|function|use|call|response|input \[ \d+ \]) [\s_.`'"\\]{0,3} names? \b"#);
    // "tool_use.input: Input should be a valid dictionary"
    let arguments = pattern!(r"arguments | (use|call) \. (input|args) | surrogate");

    if pairing.is_match(lower) {
        Some(Complaint::Pairing)
    } else if id.is_match(lower) || duplicate.is_match(lower) {
        Some(Complaint::CallId(StatedRequirements::read(error, lower)))
    } else if name.is_match(lower) {
        // A tool may be called any number of times.
        Some(Complaint::ToolName(StatedRequirements {
            must_be_unique: false,
            ..StatedRequirements::read(error, lower)
        }))
    } else if arguments.is_match(lower) {
        Some(Complaint::Arguments)
    } else {
        None
    }
}

/// The definitions of the tools are sent with each request too, but are no part of the history.
fn is_about_a_call(lower: &str) -> bool {
    let call = pattern!(r"tool | function | \b calls? \b | call_id | input \[ \d+ \] \. (name|arguments)");
    // "Invalid 'tools[3].function.name'"
    let definition = pattern!(r"\b tools [\[.] \d | tool_?spec | tool_?config | declaration | tool_choice");
    call.is_match(lower) && !definition.is_match(lower)
}
