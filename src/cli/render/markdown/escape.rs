//! Session text inside a Markdown document, where it must not become HTML, a link or an image.

use pulldown_cmark::{Event, Parser, Tag};

use crate::cli::text::{safe, safe_line};

const MARKUP: &str = "\\`*_[]<>|&#!~:@";
const SHORTEST_FENCE: usize = 3;
const MOST_ESCAPING_ROUNDS: usize = 4;

/// A block that shows the text exactly as it is.
pub fn fenced(text: &str, language: &str) -> String {
    let most_backticks = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(SHORTEST_FENCE.max(most_backticks + 1));
    format!("{fence}{language}\n{}\n{fence}\n\n", safe(text).trim_end())
}

/// One line of text with no markup of its own.
pub fn inline(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in safe_line(text).chars() {
        if MARKUP.contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// One row of a table.
pub fn table_row(cells: &[String]) -> String {
    let cells: Vec<String> = cells.iter().map(|cell| inline(cell)).collect();
    format!("| {} |", cells.join(" | "))
}

/// Markdown from a session as a quotation, with its formatting kept. The quotation ends whatever the text leaves open.
pub fn quoted(text: &str) -> String {
    let mut quotation = String::new();
    for line in safe(text).lines() {
        quotation += format!("> {line}").trim_end();
        quotation.push('\n');
    }
    // Escaping can change what counts as code, so it is repeated until it changes nothing.
    for _ in 0..MOST_ESCAPING_ROUNDS {
        let escaped = escape_outside_code(&quotation);
        if escaped == quotation {
            return quotation + "\n";
        }
        quotation = escaped;
    }
    fenced(text, "")
}

/// Code is harmless as it is, and an escape inside it would show.
fn escape_outside_code(markdown: &str) -> String {
    let mut escaped = String::new();
    let mut copied = 0;
    for (event, span) in Parser::new(markdown).into_offset_iter() {
        if matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))) {
            let code_start = span.start.max(copied);
            escaped += &escape_html_and_links(&markdown[copied..code_start]);
            escaped += &markdown[code_start..span.end];
            copied = span.end;
        }
    }
    escaped + &escape_html_and_links(&markdown[copied..])
}

fn escape_html_and_links(prose: &str) -> String {
    prose.replace('<', "&lt;").replace("](", "]\\(").replace("]:", "]\\:")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_live(event: &Event) -> bool {
        matches!(event, Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. } | Tag::Image { .. }))
    }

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
            assert!(!Parser::new(&page).any(|event| is_live(&event)), "{page}");
        }
        assert_eq!(quoted("`a<b>` **c**"), "> `a<b>` **c**\n\n");
    }
}
