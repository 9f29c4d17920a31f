//! Session text inside a Markdown document, where it must not become HTML, a link or an image.

use pisess::{Kind, Part, View};
use pulldown_cmark::{Event, Parser, Tag};

use super::transcript::{arguments_text, shorten, title};
use super::{line, safe};

/// Text that shows exactly as it is.
pub fn fenced(text: &str, language: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n\n", safe(text).trim_end())
}

/// One line of text with no markup of its own.
pub fn inline(text: &str) -> String {
    line(text).chars().flat_map(|c| "\\`*_[]<>|&#!~:@".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

/// Markdown from a session, with its formatting kept. The quotation ends whatever it leaves open.
fn quoted(text: &str) -> String {
    let mut quotation: String =
        safe(text).lines().map(|line| format!("> {line}").trim_end().to_owned() + "\n").collect();
    // Escaping can change what counts as code, so repeat until it changes nothing.
    for _ in 0..4 {
        let disarmed = disarm(&quotation);
        if disarmed == quotation {
            return quotation + "\n";
        }
        quotation = disarmed;
    }
    fenced(text, "")
}

fn disarm(markdown: &str) -> String {
    let escape = |prose: &str| prose.replace('<', "&lt;").replace("](", "]\\(").replace("]:", "]\\:");
    let code = Parser::new(markdown)
        .into_offset_iter()
        .filter(|(event, _)| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))));
    let (mut out, mut copied) = (String::new(), 0);
    for (_, span) in code {
        out += &escape(&markdown[copied..span.start.max(copied)]);
        out += &markdown[span.start.max(copied)..span.end];
        copied = span.end;
    }
    out + &escape(&markdown[copied..])
}

/// One entry of a transcript. `remark` follows its title.
pub fn entry(view: &View, remark: &str, full: bool) -> String {
    let heading = format!(
        "{} · {}{}",
        title(view),
        view.id,
        if remark.is_empty() { String::new() } else { format!(" · {remark}") }
    );
    let mut out = match view.kind {
        Kind::User | Kind::Compaction => format!("## {}\n\n", inline(&heading)),
        _ => format!("**{}**\n\n", inline(&heading)),
    };
    for part in &view.parts {
        out += &match part {
            Part::Text { text } if matches!(view.kind, Kind::ToolResult | Kind::Bash | Kind::System) => {
                fenced(&shorten(text, full), "")
            }
            Part::Text { text } => quoted(text),
            Part::Thinking { text } => format!("*thinking*\n\n{}", quoted(&shorten(text, full))),
            Part::Call { name, arguments, .. } => {
                format!("→ {}\n\n{}", inline(name), fenced(&arguments_text(arguments, full), ""))
            }
            Part::Image { .. } => format!("{}\n\n", inline(&part.gist())),
        };
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_in_a_quotation_is_live() {
        let attacks = [
            "<img src=x>",
            "![a](http://x)",
            "[a]: javascript:x\n\n[a]",
            "<div>`\n\n`<b>`",
            "```\n<b>",
            "<!-- `\n-->\n`<i>`",
        ];
        for attack in attacks {
            let page = quoted(attack) + &quoted("after");
            let is_live = |event: &Event| {
                matches!(
                    event,
                    Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. } | Tag::Image { .. })
                )
            };
            assert!(!Parser::new(&page).any(|event| is_live(&event)), "{page}");
        }
        assert_eq!(quoted("`a<b>` **c**"), "> `a<b>` **c**\n\n");
    }
}
