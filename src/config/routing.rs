//! The settings that tell a gateway which hosts may see a request. They guard privacy, so they are never dropped.

use serde_json::{Map, Value, json};

use super::facts::ModelFacts;
use crate::error::{ConfigError, Result};
use crate::json;
use crate::session::limits::Api;

const OPENROUTER: &str = "openRouterRouting";
const VERCEL: &str = "vercelGatewayRouting";

/// The fields to add to each request. Fails if there are some and the protocol has no place for them.
pub(super) fn request_fields(facts: &ModelFacts, api: Api) -> Result<Map<String, Value>> {
    let mut fields = Map::new();
    let mut setting_in_use = None;
    if let Some(routing) = openrouter_routing(facts) {
        fields.insert("provider".into(), routing);
        setting_in_use = Some(OPENROUTER);
    }
    if let Some(routing) = vercel_routing(facts) {
        fields.insert("providerOptions".into(), routing);
        setting_in_use = Some(VERCEL);
    }
    if let Some(setting) = setting_in_use
        && api != Api::Chat
    {
        return Err(ConfigError::RoutingUnsupported { setting, protocol: api.name() }.into());
    }
    Ok(fields)
}

fn openrouter_routing(facts: &ModelFacts) -> Option<Value> {
    let routing = facts.compat_field(OPENROUTER).as_object()?;
    if routing.is_empty() { None } else { Some(routing.clone().into()) }
}

fn vercel_routing(facts: &ModelFacts) -> Option<Value> {
    let mut gateway = Map::new();
    for key in ["only", "order"] {
        let hosts = &facts.compat_field(VERCEL)[key];
        if json::is_truthy(hosts) {
            gateway.insert(key.into(), hosts.clone());
        }
    }
    if gateway.is_empty() { None } else { Some(json!({ "gateway": gateway })) }
}
