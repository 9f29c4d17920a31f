//! Tools for a session that does not declare its own, inferred from the calls in it.

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::json::{self, text};
use crate::read::row::Kind;
use crate::session::Session;
use crate::untyped::calls_in;

/// Below this depth a value may be anything.
const DEEPEST: usize = 6;

pub(super) fn inferred(session: &Session) -> Vec<Value> {
    let has_calls =
        |&row: &_| session.kind(row) == Kind::Assistant && !session.table().calls_of(session.row(row)).is_empty();
    let mut schemas: IndexMap<String, Value> = IndexMap::new();
    // On one thread: the pool's threads may all be waiting for this result.
    for reply in session.entries().filter(has_calls).map(|row| session.load_entry(row)) {
        for call in calls_in(&reply["message"]).filter(|call| call["arguments"].is_object()) {
            widen(schemas.entry(text(&call["name"]).to_owned()).or_default(), &call["arguments"], 0);
        }
    }
    let tool = |(name, schema): (String, Value)| json!({ "description": format!("The {name} tool."), "name": name, "parameters": schema });
    schemas.into_iter().map(tool).collect()
}

/// Makes `schema` accept `value` too. `Null` accepts nothing yet, and `{}` anything.
fn widen(schema: &mut Value, value: &Value, depth: usize) {
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    let is_new = schema.is_null();
    if depth > DEEPEST || value.is_null() || (!is_new && schema["type"] != kind) {
        *schema = json!({});
        return;
    }
    schema["type"] = kind.into();
    match value {
        Value::Array(items) => {
            let mut of_items = json::remove(schema, "items").filter(|known| *known != json!({})).unwrap_or_default();
            items.iter().for_each(|item| widen(&mut of_items, item, depth + 1));
            schema["items"] = if of_items.is_null() { json!({}) } else { of_items };
        }
        Value::Object(fields) => {
            let given = || fields.iter().filter(|(_, field)| !field.is_null());
            if is_new {
                (schema["properties"], schema["required"]) =
                    (json!({}), given().map(|(key, _)| key.as_str()).collect());
            }
            given().for_each(|(key, field)| widen(&mut schema["properties"][key], field, depth + 1));
            schema["required"]
                .as_array_mut()
                .into_iter()
                .for_each(|keys| keys.retain(|key| !value[text(key)].is_null()));
        }
        _ => {}
    }
}
