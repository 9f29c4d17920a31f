//! Markdown from a session as HTML. This is the only session text that a template does not escape.

use pulldown_cmark::{CodeBlockKind, CowStr, Event, Options, Parser, Tag, TagEnd};

/// A link or an image whose end has not been met yet.
enum OpenLink<'a> {
    /// It leads to a web page, and stays a link.
    Kept,
    /// It is spelt out as `[text](url)`, so that it loads nothing and runs nothing.
    SpeltOut { url: CowStr<'a> },
}

pub fn to_html(markdown: &str) -> String {
    let mut open_links = Vec::new();
    let parser = Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH);
    let mut html = String::new();
    // The writer takes all the events at once, as an iterator, so this cannot be a loop.
    pulldown_cmark::html::push_html(&mut html, parser.map(|event| harmless(event, &mut open_links)));
    html
}

/// Turns raw HTML, images and all links but those to the web into text. Line breaks are kept as they were typed.
fn harmless<'a>(event: Event<'a>, open_links: &mut Vec<OpenLink<'a>>) -> Event<'a> {
    match event {
        Event::Html(html) | Event::InlineHtml(html) => Event::Text(html),
        Event::Start(Tag::HtmlBlock) => Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
        Event::SoftBreak => Event::HardBreak,
        Event::Start(Tag::Link { ref dest_url, .. }) if is_web_address(dest_url) => {
            open_links.push(OpenLink::Kept);
            event
        }
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            open_links.push(OpenLink::SpeltOut { url: dest_url });
            Event::Text("[".into())
        }
        Event::End(TagEnd::Link | TagEnd::Image) => match open_links.pop() {
            Some(OpenLink::SpeltOut { url }) => Event::Text(format!("]({url})").into()),
            Some(OpenLink::Kept) | None => event,
        },
        other => other,
    }
}

fn is_web_address(url: &str) -> bool {
    url.starts_with("https://") || url.starts_with("http://")
}
