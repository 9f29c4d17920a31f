//! How the servers that copy Chat Completions differ. A model's `compat` settings decide, and else its vendor does.

use crate::config::{Compat, Target};

/// Vendors whose servers take `max_tokens` and not `max_completion_tokens`, and that know no `store`.
const WITH_OLDER_FIELDS: &[&str] = &["deepseek", "moonshot", "together", "nvidia", "zai", "chutes", "ant-ling"];
const OTHERS_WITHOUT_STORE: &[&str] = &["cerebras", "xai", "opencode", "cloudflare"];
const WITHOUT_REASONING_EFFORT: &[&str] = &["xai", "zai", "moonshot", "together", "nvidia", "ant-ling"];
/// Vendors whose name is also Pi's name for their way of asking for thinking.
const WITH_OWN_THINKING_FORMAT: [&str; 4] = ["deepseek", "zai", "together", "openrouter"];

/// The ways of asking a model to think.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ThinkingFormat {
    /// Only `reasoning_effort`.
    OpenAi,
    OpenRouter,
    /// Z.ai has the same.
    DeepSeek,
    Together,
    Qwen,
    QwenChatTemplate,
}

/// Whether the server is this vendor's, by its name in Pi or by its host.
fn is_vendor(target: &Target, vendor: &str) -> bool {
    is_among(target, &[vendor])
}

fn is_among(target: &Target, vendors: &[&str]) -> bool {
    let host = target.host().replace("z.ai", "zai").replace("x.ai", "xai");
    for vendor in vendors {
        if target.provider.starts_with(vendor) || host.split('.').any(|label| label.starts_with(vendor)) {
            return true;
        }
    }
    false
}

/// The field that caps the reply.
pub(super) fn max_tokens_field(target: &Target) -> &str {
    let usual = if is_among(target, WITH_OLDER_FIELDS) { "max_tokens" } else { "max_completion_tokens" };
    target.facts.max_tokens_field().unwrap_or(usual)
}

pub(super) fn takes_store(target: &Target) -> bool {
    let usually = !is_among(target, WITH_OLDER_FIELDS) && !is_among(target, OTHERS_WITHOUT_STORE);
    target.facts.compat(Compat::SupportsStore).unwrap_or(usually)
}

pub(super) fn takes_cache_key(target: &Target) -> bool {
    target.host() == "api.openai.com"
}

pub(super) fn takes_anthropic_cache_marks(target: &Target) -> bool {
    target.facts.takes_anthropic_cache_marks() || target.name().starts_with("openrouter/anthropic/")
}

pub(super) fn takes_reasoning_effort(target: &Target) -> bool {
    target.facts.compat(Compat::SupportsReasoningEffort).unwrap_or(!is_among(target, WITHOUT_REASONING_EFFORT))
}

pub(super) fn thinking_format(target: &Target) -> ThinkingFormat {
    let vendors_own = WITH_OWN_THINKING_FORMAT.into_iter().find(|vendor| is_vendor(target, vendor));
    match target.facts.thinking_format().or(vendors_own) {
        Some("openrouter") => ThinkingFormat::OpenRouter,
        Some("deepseek" | "zai") => ThinkingFormat::DeepSeek,
        Some("together") => ThinkingFormat::Together,
        Some("qwen") => ThinkingFormat::Qwen,
        Some("qwen-chat-template") => ThinkingFormat::QwenChatTemplate,
        _ => ThinkingFormat::OpenAi,
    }
}

/// The role of the system prompt.
pub(super) fn system_role(target: &Target) -> &'static str {
    let knows_developer = target.facts.compat(Compat::SupportsDeveloperRole).unwrap_or(is_vendor(target, "openai"));
    if target.facts.can_reason() && knows_developer { "developer" } else { "system" }
}

/// Whether each reply in the history must have a `reasoning_content`, even an empty one.
pub(super) fn needs_reasoning_content(target: &Target) -> bool {
    let switch = target.facts.compat(Compat::RequiresReasoningContentOnAssistantMessages);
    target.facts.can_reason() && switch.unwrap_or_else(|| is_vendor(target, "deepseek"))
}
