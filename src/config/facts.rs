//! A model as Pi describes it, in its catalogue and in `models.json`. The names of those fields are spelt here.
//!
//! The description stays JSON, since Pi's files are laid over one another key by key. A field that has the wrong type
//! counts as missing.

use serde_json::{Value, json};

use super::Thinking;
use super::price::PriceList;
use crate::json::{self, text};
use crate::message::json_view;
use crate::session::limits::Api;

/// The switches in a model's `compat` field, which say how its server departs from the protocol.
#[derive(Clone, Copy)]
pub(crate) enum Compat {
    AllowEmptySignature,
    ForceAdaptiveThinking,
    RequiresAssistantAfterToolResult,
    RequiresNonNullAssistantContent,
    RequiresReasoningContentOnAssistantMessages,
    RequiresThinkingAsText,
    RequiresToolCallId,
    RequiresToolResultName,
    RequiresToolsWithToolHistory,
    SupportsCacheControlOnTools,
    SupportsDeveloperRole,
    SupportsMaxOutputTokens,
    SupportsMidConvoEffort,
    SupportsReasoningEffort,
    SupportsStore,
    SupportsStrictMode,
    SupportsUsageInStreaming,
}

impl Compat {
    fn field(self) -> &'static str {
        match self {
            Self::AllowEmptySignature => "allowEmptySignature",
            Self::ForceAdaptiveThinking => "forceAdaptiveThinking",
            Self::RequiresAssistantAfterToolResult => "requiresAssistantAfterToolResult",
            Self::RequiresNonNullAssistantContent => "requiresNonNullAssistantContent",
            Self::RequiresReasoningContentOnAssistantMessages => "requiresReasoningContentOnAssistantMessages",
            Self::RequiresThinkingAsText => "requiresThinkingAsText",
            Self::RequiresToolCallId => "requiresToolCallId",
            Self::RequiresToolResultName => "requiresToolResultName",
            Self::RequiresToolsWithToolHistory => "requiresToolsWithToolHistory",
            Self::SupportsCacheControlOnTools => "supportsCacheControlOnTools",
            Self::SupportsDeveloperRole => "supportsDeveloperRole",
            Self::SupportsMaxOutputTokens => "supportsMaxOutputTokens",
            Self::SupportsMidConvoEffort => "supportsMidConvoEffort",
            Self::SupportsReasoningEffort => "supportsReasoningEffort",
            Self::SupportsStore => "supportsStore",
            Self::SupportsStrictMode => "supportsStrictMode",
            Self::SupportsUsageInStreaming => "supportsUsageInStreaming",
        }
    }
}

json_view! {
    /// What is known about a model. Any of it may be missing.
    ModelFacts
}

/// Making a description.
impl ModelFacts {
    /// Of a model about which nothing is known but where it is.
    pub(super) fn at(api: Api, base_url: &str) -> ModelFacts {
        ModelFacts(json!({ "api": api, "baseUrl": base_url }))
    }

    /// What Pi assumes of a model in `models.json` that does not say otherwise.
    pub(super) fn configured_defaults() -> ModelFacts {
        ModelFacts(json!({ "reasoning": false, "input": ["text"], "contextWindow": 128_000, "maxTokens": 16_384 }))
    }

    /// The part that says how the model is reached, which is likely to hold for its provider's other models too.
    pub(super) fn endpoint(&self) -> ModelFacts {
        self.only(&["api", "baseUrl", "headers"])
    }

    /// The part of a provider's entry in `models.json` that holds for all its models, even those of the catalogue.
    pub(super) fn shared_by_all_models(&self) -> ModelFacts {
        self.only(&["baseUrl", "compat", "headers"])
    }

    /// The part of a provider's entry in `models.json` that holds for the models which the catalogue lacks.
    pub(super) fn shared_by_new_models(&self) -> ModelFacts {
        self.only(&["api", "baseUrl", "compat", "headers"])
    }

    fn only(&self, keys: &[&str]) -> ModelFacts {
        let kept = json::fields(&self.0).filter(|(key, _)| keys.contains(&key.as_str()));
        ModelFacts(kept.map(|(key, value)| (key, value.clone())).collect())
    }

    /// Sets each field that `changes` has and that is not null there. Objects are merged key by key.
    pub(super) fn overlay(&mut self, changes: &ModelFacts) {
        for (key, value) in json::fields(&changes.0) {
            if !value.is_null() {
                json::merge(&mut self.0[key], value.clone());
            }
        }
    }

    /// Pi's catalogue writes zeros where it has no price, and those must not be taken to mean that the model is free.
    pub(super) fn forget_zero_price(&mut self) {
        if !PriceList::charges_anything(&self.0["cost"]) {
            json::remove(&mut self.0, "cost");
        }
    }

    pub(super) fn forget_compat(&mut self) {
        json::remove(&mut self.0, "compat");
    }

    /// Takes the model to be able to reason, unless it is known whether it can.
    pub(super) fn assume_reasoning(&mut self) {
        if self.0["reasoning"].is_null() {
            self.0["reasoning"] = true.into();
        }
    }
}

/// Which model it is, and where.
impl ModelFacts {
    pub(super) fn id(&self) -> &str {
        text(&self.0["id"])
    }

    /// Its name for people.
    pub(super) fn title(&self) -> &str {
        text(&self.0["name"])
    }

    pub(super) fn provider(&self) -> &str {
        text(&self.0["provider"])
    }

    /// Pi also lists models of other types, which cannot hold a conversation.
    pub(super) fn is_chat_model(&self) -> bool {
        let model_type = &self.0["type"];
        self.0["id"].is_string() && (model_type.is_null() || model_type == "chat")
    }

    /// Pi's name for its protocol, which may be one that pisess does not speak.
    pub(super) fn api_name(&self) -> Option<&str> {
        self.0["api"].as_str()
    }

    /// Its base URL, not yet checked. One that is not text is given as empty, so that the check reports it.
    pub(super) fn base_url(&self) -> Option<&str> {
        match &self.0["baseUrl"] {
            Value::Null => None,
            url => Some(text(url)),
        }
    }

    /// The name and the value of each HTTP header to send. A value may still name a variable or a command.
    pub(super) fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        json::fields(&self.0["headers"]).filter_map(|(name, value)| Some((name.as_str(), value.as_str()?)))
    }

    pub(super) fn prices(&self) -> Option<PriceList<'_>> {
        PriceList::of(&self.0["cost"])
    }
}

/// What the model can do.
impl ModelFacts {
    /// The most tokens in a request and its reply together.
    pub fn context_window(&self) -> Option<u64> {
        self.0["contextWindow"].as_u64()
    }

    pub fn max_reply_tokens(&self) -> Option<u64> {
        self.0["maxTokens"].as_u64()
    }

    /// A model that does not say what it takes is sent images.
    pub fn takes_images(&self) -> bool {
        self.0["input"].as_array().is_none_or(|kinds| kinds.iter().any(|kind| kind == "image"))
    }

    pub(super) fn max_images_in_request(&self) -> Option<usize> {
        self.0["inputLimits"]["images"]["maxPerRequest"].as_u64().map(|most| most as usize)
    }

    pub fn can_reason(&self) -> bool {
        self.0["reasoning"] == true
    }

    /// The model's own word for a level, where it has one.
    pub(super) fn word_for(&self, level: Thinking) -> Option<&str> {
        self.level_mapping(level)?.as_str()
    }

    pub(super) fn allows(&self, level: Thinking) -> bool {
        if !self.can_reason() {
            return false;
        }
        match self.level_mapping(level) {
            Some(word) => !word.is_null(),
            None => level <= Thinking::High,
        }
    }

    fn level_mapping(&self, level: Thinking) -> Option<&Value> {
        self.0["thinkingLevelMap"].get(level.name())
    }

    /// On Anthropic's protocol, whether the model takes an effort and not a budget of tokens.
    pub fn thinks_adaptively(&self) -> bool {
        self.is_on(Compat::ForceAdaptiveThinking) || self.is_on(Compat::SupportsMidConvoEffort)
    }

    /// Fields to add to each request, such as `temperature`.
    pub fn sampling_parameters(&self) -> Option<&Value> {
        Some(&self.0["samplingParams"]).filter(|parameters| parameters.is_object())
    }
}

/// How its server departs from the protocol.
impl ModelFacts {
    pub fn compat(&self, switch: Compat) -> Option<bool> {
        self.compat_field(switch.field()).as_bool()
    }

    /// For a switch that is off unless the model says otherwise.
    pub fn is_on(&self, switch: Compat) -> bool {
        self.compat(switch) == Some(true)
    }

    pub(super) fn compat_field(&self, name: &str) -> &Value {
        &self.0["compat"][name]
    }

    /// On Chat Completions, the field of a request that caps the reply.
    pub fn max_tokens_field(&self) -> Option<&str> {
        self.compat_field("maxTokensField").as_str()
    }

    /// On Chat Completions, Pi's name for the way in which thinking is asked for.
    pub fn thinking_format(&self) -> Option<&str> {
        self.compat_field("thinkingFormat").as_str()
    }

    /// On Chat Completions, whether the server takes Anthropic's marks for its cache.
    pub fn takes_anthropic_cache_marks(&self) -> bool {
        self.compat_field("cacheControlFormat") == "anthropic"
    }

    /// On OpenAI Responses, whether the server takes a `prompt_cache_key`.
    pub fn takes_cache_key(&self) -> bool {
        self.compat_field("promptCacheKeyMode") != "disabled"
    }

    /// On Google's protocol, whether thinking is asked for by the name of a level and not by a budget of tokens.
    pub fn takes_thinking_level(&self) -> Option<bool> {
        self.compat_field("thinkingConfig").as_str().map(|form| form == "level")
    }
}
