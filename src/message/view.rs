//! What all the typed views have in common.

/// Declares a type that is a JSON value with typed accessors.
///
/// As with `Path` and `OsStr`, the view adds nothing to the value that it wraps. So a borrowed value can be seen
/// through a view for free, and fields that pisess does not know are kept, in their order.
macro_rules! json_view {
    ($(#[$docs:meta])* $name:ident) => {
        $(#[$docs])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, ref_cast::RefCast)]
        #[serde(transparent)]
        #[repr(transparent)]
        pub(crate) struct $name(serde_json::Value);

        #[allow(dead_code, reason = "not every view needs every conversion")]
        impl $name {
            pub fn new(json: serde_json::Value) -> Self {
                Self(json)
            }

            pub fn of(json: &serde_json::Value) -> &Self {
                ref_cast::RefCast::ref_cast(json)
            }

            pub fn of_mut(json: &mut serde_json::Value) -> &mut Self {
                ref_cast::RefCast::ref_cast_mut(json)
            }

            pub fn json(&self) -> &serde_json::Value {
                &self.0
            }

            pub fn json_mut(&mut self) -> &mut serde_json::Value {
                &mut self.0
            }

            pub fn into_json(self) -> serde_json::Value {
                self.0
            }
        }

        impl From<$name> for serde_json::Value {
            fn from(view: $name) -> Self {
                view.0
            }
        }
    };
}
pub(crate) use json_view;
