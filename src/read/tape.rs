//! A cursor over simd-json's tape.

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

    /// JavaScript's `== null`.
    pub fn is_nullish(self) -> bool {
        matches!(self.0.first(), None | Some(Node::Static(StaticNode::Null)))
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

    /// The values directly inside this one; in an object, keys and values by turns.
    #[inline(always)]
    fn inside(self, wanted: bool) -> impl Iterator<Item = Cursor<'t>> {
        let mut rest = if wanted { &self.0[1..] } else { &[] };
        std::iter::from_fn(move || {
            let length = match rest.first()? {
                Node::Object { count, .. } | Node::Array { count, .. } => count + 1,
                _ => 1,
            };
            rest.split_off(..length).map(Cursor)
        })
    }

    pub fn items(self) -> impl Iterator<Item = Cursor<'t>> {
        self.inside(self.is_array())
    }

    #[inline(always)]
    pub fn fields(self) -> impl Iterator<Item = (&'t str, Cursor<'t>)> {
        let mut inside = self.inside(self.is_object());
        std::iter::from_fn(move || Some((inside.next()?.text(), inside.next()?)))
    }

    /// As in JavaScript, a repeated key takes its last value.
    pub fn get(self, key: &str) -> Cursor<'t> {
        self.fields().filter(|(name, _)| *name == key).last().map(|(_, value)| value).unwrap_or_default()
    }
}

/// Binds several fields of an object in one pass over it.
macro_rules! pick {
    ($object:expr => $($name:ident = $key:literal),+ $(,)?) => {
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
