//! Markdown from a session as HTML. This is the only session text that a template does not escape.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

pub fn render(markdown: &str) -> String {
    let is_web = |url: &str| url.starts_with("https://") || url.starts_with("http://");
    // For each open link or image, the text that closes it if it is not to be a link.
    let mut open: Vec<Option<String>> = Vec::new();
    let events =
        Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH).map(|event| match event {
            Event::Html(html) | Event::InlineHtml(html) => Event::Text(html),
            Event::Start(Tag::HtmlBlock) => Event::Start(Tag::CodeBlock(pulldown_cmark::CodeBlockKind::Indented)),
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
            Event::SoftBreak => Event::HardBreak,
            Event::Start(Tag::Link { ref dest_url, .. }) if is_web(dest_url) => {
                open.push(None);
                event
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                open.push(Some(format!("]({dest_url})")));
                Event::Text("[".into())
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                open.pop().flatten().map_or(event, |text| Event::Text(text.into()))
            }
            other => other,
        });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}
