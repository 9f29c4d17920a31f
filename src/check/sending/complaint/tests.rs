//! Errors in the wordings of many servers, and what each is read as.

use super::Complaint::{self, *};
use super::ImageComplaint::*;
use super::StatedRequirements;

/// Each error must read the same bare, and inside a JSON body as Pi stores it.
#[track_caller]
fn reads(errors: &[&str], expected: Complaint) {
    for error in errors {
        assert_eq!(Complaint::of(error), expected, "{error}");
        if let Some(message) = error.strip_prefix("400 ") {
            let body = serde_json::json!({
                "error": { "code": 400, "type": "invalid_request_error", "message": message },
                "request_id": "req_011CX5",
            });
            assert_eq!(Complaint::of(&format!("400 {body}")), expected, "{body}");
        }
    }
}

fn form(longest: Option<usize>, pattern: Option<&str>) -> StatedRequirements {
    StatedRequirements { must_be_unique: false, longest, pattern: pattern.map(str::to_owned) }
}

fn unique(longest: Option<usize>, pattern: Option<&str>) -> StatedRequirements {
    StatedRequirements { must_be_unique: true, ..form(longest, pattern) }
}

#[test]
fn a_key_a_quota_or_an_outage_is_not_the_history_whatever_it_mentions() {
    let errors = [
        "401 invalid x-api-key",
        "401 Invalid token signature",
        "403 The request signature we calculated does not match",
        "403 Signature expired: 20260101T000000Z is now earlier than 20260101T000500Z",
        "SignatureDoesNotMatch",
        "IncompleteSignatureException: Authorization header requires 'Signature' parameter.",
        "UNABLE_TO_VERIFY_LEAF_SIGNATURE",
        "write EPROTO SSL routines: wrong signature type",
        "400 Could not decrypt the stored API key: invalid encrypted data",
        "500 Something went wrong",
        "400 API key not valid",
        "400 Your credit balance is too low",
        "429 Limit of 50 images reached for this hour",
        "413 Request too large: tokens per min, limit 6000",
        "500 Internal error while decoding an image",
        "503 The reasoning signature service is unavailable",
        "529 Overloaded",
        "404 The model `gpt-image-9` does not exist",
        "Connection error.",
        "terminated",
        "Request timed out.",
        "Throttling error: Too many tokens, please wait",
    ];
    reads(&errors, NotTheHistory);
}

#[test]
fn stale_state_is_known_by_its_subject() {
    let errors = [
        "400 messages.1.content.0: Invalid `signature` in `thinking` block",
        "400 `thinking` blocks in the latest assistant message cannot be modified",
        "400 Invalid `data` in `redacted_thinking` block",
        "400 Corrupted thought signature.",
        "400 signature verification failed for part 3",
        "400 The encrypted content gAAA...x could not be verified.",
        "400 reasoning encrypted_content was not issued to this caller",
        "400 This reasoning was produced under a different model",
        "400 Referenced thoughts have expired",
        "400 Duplicate item found with id msg_1.",
        "400 Item 'msg_1' was provided without its required 'reasoning' item",
        "400 Invalid 'input[41].id': string too long",
        "401 input item ID does not belong to this connection",
        "404 Item with id 'rs_1' not found. Items are not persisted",
        "400 The requested item was created under a different Azure OpenAI resource",
        "400 The encrypted content could not be verified. Rate limit tier changed",
        "400 The encrypted payload is malformed",
        "502 Upstream request failed: [invalid_encrypted_content] it could not be decrypted",
        "input item does not belong to this connection",
    ];
    reads(&errors, ProviderState);
}

#[test]
fn what_no_cure_fits_is_unknown() {
    let errors = [
        "400 `reasoning_content` must be passed back to the API.",
        "400 Function call is missing a thought_signature in functionCall parts",
        "400 `max_tokens` must be greater than `thinking.budget_tokens`",
        "400 Unsupported value: 'reasoning.effort' does not support 'none'",
        "400 Invalid 'tools[3].function.name': string does not match pattern '^[a-zA-Z0-9_-]+$'",
        "400 Invalid value: 'reasoning.encrypted_content'. Unsupported value for parameter 'include'.",
        "400 Invalid schema for function 'get_billing': required field missing",
        "500 Jinja Exception: Conversation roles must alternate",
        "bad signature",
        "400 status code (no body)",
        "403 Your input was flagged by moderation",
        "Something odd happened",
    ];
    reads(&errors, Unknown);
}

#[test]
fn the_requirements_on_an_id_or_a_name_are_read() {
    let plain = Some("[a-zA-Z0-9_-]+");
    let twice =
        ["400 Duplicate value for 'tool_call_id' of read:10 in message[4]", "400 `tool_use` ids must be unique"];
    reads(&twice, CallId(unique(None, None)));
    let too_long = [
        "400 Invalid 'messages[10].tool_calls[0].id': string too long. Expected maximum length 40, but got length 53",
        "400 input[12].call_id: The length of the value must be <= 40",
    ];
    reads(&too_long, CallId(form(Some(40), None)));
    reads(&["400 messages.5.content.0.tool_use.id: should match '^[a-zA-Z0-9_-]+$'"], CallId(form(None, plain)));
    reads(
        &["400 Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9."],
        CallId(form(Some(9), Some("[a-zA-Z0-9]{9}"))),
    );
    reads(&["The toolUse blocks at messages.3.content contain duplicate Ids: t1"], CallId(unique(None, None)));
    reads(
        &["400 Tool call IDs should be alphanumeric strings with length 9!"],
        CallId(form(Some(9), Some("[a-zA-Z0-9]{9}"))),
    );
    reads(&["400 tool_call id must be at least 9 characters long"], CallId(form(None, Some(".{9,}"))));
    reads(
        &["400 Invalid tool_call_id 'abc': expected an ID that begins with 'toolu_'"],
        CallId(form(None, Some("toolu_[a-zA-Z0-9_-]*"))),
    );
    reads(
        &["400 function name is invalid, must start with a letter and can contain letters, numbers and dashes"],
        ToolName(form(None, Some("[a-zA-Z][a-zA-Z0-9_-]*"))),
    );
    reads(&["400 invalid tool_call_id"], CallId(unique(Some(40), plain)));
    reads(
        &["400 messages.2.toolUse.name failed: Member must have length less than or equal to 64"],
        ToolName(form(Some(64), None)),
    );
    reads(&[r"400 Invalid 'input[3].name': expected '^[\w.]{1,32}$'"], ToolName(form(None, Some(r"[\w.]{1,32}"))));
    reads(&["400 messages.1.content.0.tool_use.input: Input should be a valid dictionary"], Arguments);
    reads(&["400 unexpected `tool_use_id` found in `tool_result` blocks", "400 tool_call_id a is not found"], Pairing);
}

#[test]
fn the_limit_on_images_is_read_beside_other_numbers() {
    let count = [
        "400 request contains 52 images, exceeding the maximum of 8 allowed per request",
        "400 Too much media: 0 document pages + 107 images > 8",
        "400 Too many images in request. Max is 8.",
        "400 Image count 9 exceeds limit 8 per request.",
        "400 At most 8 image(s) may be provided in one request.",
        "400 messages.3: llama-3.2-11b supports up to 8 images",
        "400 Exceeded limit on max images per request: 8",
        "Error from provider: Upstream request failed: [invalid_request_error] too many images (9/8)",
    ];
    reads(&count, Image(Count(Some(8))));
    reads(&["400 Too many images"], Image(Count(None)));
    let none = [
        "404 No endpoints found that support image input",
        "400 unknown variant `image_url`, expected `text`",
        "500 image input is not supported",
        "400 At most 0 image(s) may be provided in one prompt.",
    ];
    reads(&none, Image(Count(Some(0))));
    reads(&["400 image exceeds 5 MB maximum: 5316852 bytes > 5242880 bytes"], Image(Bytes(5_242_880)));
    reads(&["400 The image is 3.2MB, and the limit is 1.5 MB"], Image(Bytes(1_500_000)));
    reads(&["400 'image_url.url': too long. Expected maximum length 1048576, got 2000150"], Image(Bytes(1 << 20)));
    reads(&["400 A maximum of 2 images per message is allowed"], Image(CountInMessage(2)));
    reads(&["400 images can contain at most 33177600 pixels, but one contained 36000000"], Image(Area(33_177_600)));
    let side = [
        "400 At least one of the image dimensions exceed max allowed size: 4096 pixels",
        "400 image of 9000x400 is over the maximum of 4,096px",
    ];
    reads(&side, Image(LongestSide(4096)));
    reads(
        &["400 messages.130.content.2.image: dimensions exceed max allowed size for many-image requests: 2000 pixels"],
        Image(LongestSideInCrowd(2000)),
    );
    reads(&["400 Image dimensions 1x1 are too small. Both must be at least 8 pixels"], Image(ShortestSide(8)));
    reads(&["400 Could not process image", "400 Unsupported image format: image/webp"], Image(Data));
}

#[test]
fn bytes_are_told_from_tokens() {
    reads(&["413 failed to parse request", "400 Request exceeds the maximum size"], RequestBytes(None));
    let stated = [
        "400 Request payload size exceeds the limit: 20971520 bytes.",
        "400 Total image size exceeds 20 MiB",
        "400 total message size 30000000 exceeds limit 20971520",
    ];
    reads(&stated, RequestBytes(Some(20 << 20)));
    let tokens = [
        "400 prompt is too long: 251234 tokens > 200000 maximum",
        "400 the request exceeds the available context size",
        "400 maximum context length is 8192 tokens (6000 of text input, 3000 of image input, 90 of tool input)",
    ];
    reads(&tokens, Overflow);
}
