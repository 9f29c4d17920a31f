//! The call ids of OpenAI Responses, which Pi stores as `call|item`: the call's own id, and that of its item.

/// Whether a protocol, by Pi's name for it, is OpenAI Responses or one of its relatives.
pub(crate) fn is_responses_api(api: &str) -> bool {
    api.ends_with("responses")
}

/// The halves of a call's id that has the form `call|item`.
pub(crate) struct TwoPartId<'a> {
    pub call: &'a str,
    pub item: &'a str,
}

/// `None` if the id has no second half.
pub(crate) fn split_item_id(id: &str) -> Option<TwoPartId<'_>> {
    let (call, item) = id.split_once('|')?;
    Some(TwoPartId { call, item })
}
