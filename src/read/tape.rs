//! A cursor over simd-json's tape, which is a parsed line as one flat list of nodes.

use simd_json::{Node, StaticNode};

/// One JSON value, or the absence of one.
#[derive(Clone, Copy, Default)]
pub(super) struct Cursor<'t>(&'t [Node<'t>]);

impl<'t> Cursor<'t> {
    pub fn new(tape: &'t [Node<'t>]) -> Self {
        Self(tape)
    }

    pub fn is_absent(self) -> bool {
        self.0.is_empty()
    }

    pub fn is_null(self) -> bool {
        matches!(self.0.first(), Some(Node::Static(StaticNode::Null)))
    }

    /// Null or absent, as JavaScript's `== null` has it.
    pub fn is_nullish(self) -> bool {
        self.is_absent() || self.is_null()
    }

    pub fn is_truthy(self) -> bool {
        match self.0.first() {
            Some(Node::String(text)) => !text.is_empty(),
            Some(Node::Static(StaticNode::Bool(flag))) => *flag,
            _ => !self.is_nullish() && self.number() != Some(0.0),
        }
    }

    pub fn is_object(self) -> bool {
        matches!(self.0.first(), Some(Node::Object { .. }))
    }

    pub fn is_array(self) -> bool {
        matches!(self.0.first(), Some(Node::Array { .. }))
    }

    pub fn str(self) -> Option<&'t str> {
        match self.0.first() {
            Some(Node::String(text)) => Some(text),
            _ => None,
        }
    }

    /// The string, or the empty string.
    pub fn text(self) -> &'t str {
        self.str().unwrap_or_default()
    }

    pub fn number(self) -> Option<f64> {
        match self.0.first()? {
            Node::Static(StaticNode::U64(number)) => Some(*number as f64),
            Node::Static(StaticNode::I64(number)) => Some(*number as f64),
            Node::Static(StaticNode::F64(number)) => Some(*number),
            _ => None,
        }
    }

    /// The items of an array. Any other value has none.
    #[inline(always)]
    pub fn items(self) -> impl Iterator<Item = Cursor<'t>> {
        Values(if self.is_array() { &self.0[1..] } else { &[] })
    }

    /// The keys and values of an object. Any other value has none.
    #[inline(always)]
    pub fn fields(self) -> impl Iterator<Item = (&'t str, Cursor<'t>)> {
        let mut keys_and_values = Values(if self.is_object() { &self.0[1..] } else { &[] });
        std::iter::from_fn(move || {
            let key = keys_and_values.next()?;
            let value = keys_and_values.next()?;
            Some((key.text(), value))
        })
    }

    /// As in JavaScript, a repeated key takes its last value.
    pub fn get(self, key: &str) -> Cursor<'t> {
        let mut found = Cursor::default();
        for (name, value) in self.fields() {
            if name == key {
                found = value;
            }
        }
        found
    }
}

/// The values that lie one after another on a stretch of the tape.
struct Values<'t>(&'t [Node<'t>]);

impl<'t> Iterator for Values<'t> {
    type Item = Cursor<'t>;

    #[inline(always)]
    fn next(&mut self) -> Option<Cursor<'t>> {
        let length = match self.0.first()? {
            Node::Object { count, .. } | Node::Array { count, .. } => count + 1,
            _ => 1,
        };
        self.0.split_off(..length).map(Cursor)
    }
}

/// Reads several fields of an object in one pass over it. `pick!(entry => id = "id")` declares the cursor `id`.
macro_rules! pick {
    ($object:expr => $($name:ident = $key:pat),+ $(,)?) => {
        $(let mut $name = $crate::read::tape::Cursor::default();)+
        for (key, value) in $object.fields() {
            match key {
                $($key => $name = value,)+
                _ => {}
            }
        }
    };
}
pub(super) use pick;
