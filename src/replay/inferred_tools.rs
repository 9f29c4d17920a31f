//! Tools for a session that does not declare its own, inferred from the calls in it.

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use crate::message::Tool;
use crate::session::Session;

/// A value that is nested deeper than this may be anything.
const DEEPEST: usize = 6;

/// One tool for each name that is called, with a schema that accepts the arguments of its calls.
pub(super) fn infer(session: &Session) -> Vec<Tool> {
    let mut schemas: IndexMap<String, InferredSchema> = IndexMap::new();
    // This must not use rayon, whose threads may all be waiting for the result.
    for row in session.entries() {
        if !session.makes_calls(row) {
            continue;
        }
        let reply = session.load_entry(row);
        for call in reply.message().calls() {
            if call.arguments().is_object() {
                let schema = schemas.entry(call.name().to_owned()).or_default();
                schema.widen(call.arguments(), 0);
            }
        }
    }
    schemas.iter().map(|(name, schema)| tool(name, schema)).collect()
}

fn tool(name: &str, schema: &InferredSchema) -> Tool {
    Tool::new(json!({ "description": format!("The {name} tool."), "name": name, "parameters": schema.to_json() }))
}

/// What the values that were seen in one place have in common.
#[derive(Default)]
enum InferredSchema {
    #[default]
    NothingSeen,
    Anything,
    Boolean,
    Number,
    String,
    Array(Box<InferredSchema>),
    Object(ObjectSchema),
}

struct ObjectSchema {
    properties: IndexMap<String, InferredSchema>,
    /// The keys that every object had.
    required: Vec<String>,
}

impl InferredSchema {
    /// Makes the schema accept `value` too.
    fn widen(&mut self, value: &Value, depth: usize) {
        if depth > DEEPEST {
            *self = InferredSchema::Anything;
            return;
        }
        if matches!(self, InferredSchema::NothingSeen) {
            *self = InferredSchema::of_type(value);
        }
        match (&mut *self, value) {
            (InferredSchema::Boolean, Value::Bool(_))
            | (InferredSchema::Number, Value::Number(_))
            | (InferredSchema::String, Value::String(_)) => {}
            (InferredSchema::Array(of_items), Value::Array(items)) => of_items.widen_to_items(items, depth + 1),
            (InferredSchema::Object(object), Value::Object(fields)) => object.widen(fields, depth + 1),
            _ => *self = InferredSchema::Anything,
        }
    }

    /// A schema of the type of `value`, which says nothing yet about what is inside it.
    fn of_type(value: &Value) -> InferredSchema {
        match value {
            Value::Null => InferredSchema::Anything,
            Value::Bool(_) => InferredSchema::Boolean,
            Value::Number(_) => InferredSchema::Number,
            Value::String(_) => InferredSchema::String,
            Value::Array(_) => InferredSchema::Array(Box::default()),
            Value::Object(fields) => {
                let required = given_fields(fields).map(|(key, _)| key.clone()).collect();
                InferredSchema::Object(ObjectSchema { properties: IndexMap::new(), required })
            }
        }
    }

    fn widen_to_items(&mut self, items: &[Value], depth: usize) {
        // If the items of earlier arrays had no one type, those of this array decide.
        if matches!(self, InferredSchema::Anything) {
            *self = InferredSchema::NothingSeen;
        }
        for item in items {
            self.widen(item, depth);
        }
    }

    /// As JSON Schema.
    fn to_json(&self) -> Value {
        match self {
            InferredSchema::NothingSeen | InferredSchema::Anything => json!({}),
            InferredSchema::Boolean => json!({ "type": "boolean" }),
            InferredSchema::Number => json!({ "type": "number" }),
            InferredSchema::String => json!({ "type": "string" }),
            InferredSchema::Array(of_items) => json!({ "type": "array", "items": of_items.to_json() }),
            InferredSchema::Object(object) => object.to_json(),
        }
    }
}

impl ObjectSchema {
    fn widen(&mut self, fields: &Map<String, Value>, depth: usize) {
        for (key, field) in given_fields(fields) {
            self.properties.entry(key.clone()).or_default().widen(field, depth);
        }
        self.required.retain(|key| fields.get(key).is_some_and(|field| !field.is_null()));
    }

    fn to_json(&self) -> Value {
        let properties: Map<String, Value> =
            self.properties.iter().map(|(key, schema)| (key.clone(), schema.to_json())).collect();
        json!({ "type": "object", "properties": properties, "required": self.required })
    }
}

/// A field that is null counts as left out.
fn given_fields(fields: &Map<String, Value>) -> impl Iterator<Item = (&String, &Value)> {
    fields.iter().filter(|(_, field)| !field.is_null())
}
