//! What a provider's error says is wrong.
//!
//! Every server has its own wording, so this looks for the part of a request that the error talks
//! about, and for the limit that it states. That alone never changes a file: a rule acts on a
//! complaint only if the history really holds something that breaks it.

use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

/// A fixed pattern, compiled when it is first needed. Spaces in it are only for the eye.
macro_rules! pattern {
    ($source:literal) => {{
        static PATTERN: LazyLock<Regex> =
            LazyLock::new(|| RegexBuilder::new($source).ignore_whitespace(true).build().expect("a fixed pattern"));
        &*PATTERN
    }};
}

/// The subject of an error.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Complaint {
    /// A key, a quota, the set-up or an outage: nothing to do with the history.
    NotTheHistory,
    /// Signatures, encrypted reasoning or item ids.
    ProviderState,
    /// A call without its result, or a result without its call.
    Pairing,
    CallId(Demands),
    ToolName(Demands),
    Arguments,
    Image(ImageComplaint),
    /// The request has too many bytes. The limit, if it is stated.
    RequestBytes(Option<usize>),
    /// The context has more tokens than the model takes.
    Overflow,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ImageComplaint {
    /// The most in one request, if it is stated.
    Count(Option<usize>),
    /// The most in one message.
    CountInMessage(usize),
    /// The most bytes in one image.
    Bytes(usize),
    /// The most pixels in one image.
    Area(usize),
    LongestSide(usize),
    /// The longest side in a request with many images.
    LongestSideInCrowd(usize),
    ShortestSide(usize),
    /// Something about an image that the error puts no number to.
    Data,
}

/// What an error demands of an id or a name.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Demands {
    pub unique: bool,
    pub longest: Option<usize>,
    /// A regular expression that the whole value must match.
    pub pattern: Option<String>,
}

const PLAIN: &str = "[a-zA-Z0-9_-]+";

impl Demands {
    fn stated_in(error: &str, lower: &str) -> Demands {
        let unique =
            pattern!(r"duplicat | unique | twice | already | more.than.once | repeated | reused").is_match(lower);
        // A smaller number is a position or a count, not a length that any server would ask for.
        let shortest = pattern!(r"(?: at.least | minimum.length \D{0,4} ) \s (\d{1,2}) \b").captures(lower);
        let is_about_length = pattern!(r"long | length | char").is_match(lower);
        let mut longest = limit_in(lower, 8).filter(|_| is_about_length);
        let mut pattern = stated_pattern(error).or_else(|| described_pattern(lower));
        if let Some(shortest) = shortest.filter(|_| is_about_length) {
            longest = None;
            pattern.get_or_insert(format!(".{{{},}}", &shortest[1]));
        }
        if !unique && longest.is_none() && pattern.is_none() {
            // The error only calls the value invalid, so hold it to what every server takes.
            return Demands { unique: true, longest: Some(40), pattern: Some(PLAIN.to_owned()) };
        }
        Demands { unique, longest, pattern }
    }

    /// What the pattern says that a value must start with.
    pub fn prefix(&self) -> &str {
        let pattern = self.pattern.as_deref().unwrap_or_default();
        pattern.split(['[', '.']).next().unwrap_or_default()
    }

    /// A test of a value's length and characters.
    pub fn test(&self) -> impl Fn(&str) -> bool + use<> {
        let longest = self.longest.unwrap_or(usize::MAX);
        let pattern = self.pattern.as_deref().and_then(whole_match);
        move |value| value.len() <= longest && pattern.as_ref().is_none_or(|pattern| pattern.is_match(value.as_bytes()))
    }
}

/// The pattern comes from a session, so its size is bounded.
fn whole_match(pattern: &str) -> Option<regex::bytes::Regex> {
    regex::bytes::RegexBuilder::new(&format!("^(?:{pattern})$")).unicode(false).size_limit(1 << 20).build().ok()
}

/// A regular expression that the error spells out, such as `^[a-zA-Z0-9_-]{1,64}$`.
fn stated_pattern(error: &str) -> Option<String> {
    let spelt = pattern!(r"( [a-z_]* ( \[ [[:graph:]&&[^\]]]{2,40} \] ) + ( [+*] | \{ \d+ ,? \d* \} ) )");
    // Each layer of JSON around the message has doubled its backslashes.
    let found = pattern!(r"\\+").replace_all(spelt.find(error)?.as_str(), r"\");
    whole_match(&found).map(|_| found.into_owned())
}

/// The same, from words such as "must be a-z, A-Z, 0-9, with a length of 9".
fn described_pattern(lower: &str) -> Option<String> {
    let start = pattern!(r#"(?: start | begin ) s? \s with \s (?: a \s letter | [\\'"`]+ ([a-z_]{1,12}) [\\'"`] )"#);
    if let Some(start) = start.captures(lower) {
        let first = start.get(1).map_or("[a-zA-Z]", |prefix| prefix.as_str());
        return Some(format!("{first}[a-zA-Z0-9_-]*"));
    }
    if !pattern!(r"a-z | alphanumeric | letters | pattern | regex | (invalid|illegal|special).char").is_match(lower) {
        return None;
    }
    let exact =
        pattern!(r"(?: with.a.length.of | exactly | alphanumeric [a-z\s]{0,12} (?:with|of).length ) \s (\d{1,2}) \b");
    Some(exact.captures(lower).map_or(PLAIN.to_owned(), |length| format!("[a-zA-Z0-9]{{{}}}", &length[1])))
}

impl Complaint {
    pub fn of(error: &str) -> Complaint {
        // An error page can be very long. Only ASCII is kept, so that the text can be cut anywhere.
        let error: String = error.chars().take(8000).map(|c| if c.is_ascii() { c } else { ' ' }).collect();
        let lower = &error.to_lowercase();
        let status = status_in(lower);
        if is_failure_on_the_content(lower, status) {
            return Complaint::Unknown;
        }
        if is_quota_or_outage(lower, status) {
            return Complaint::NotTheHistory;
        }
        if is_about_missing_state(lower) {
            return Complaint::Unknown;
        }
        // Before the set-up: some servers refuse another account's state as a 401, and lost state as a 404.
        if is_about_state(lower) {
            return Complaint::ProviderState;
        }
        if is_about_the_set_up(lower, status) {
            return Complaint::NotTheHistory;
        }
        if let Some(complaint) = about_calls(&error, lower) {
            return complaint;
        }
        if hints_at_state(lower, status) {
            return Complaint::ProviderState;
        }
        about_size(lower, status).unwrap_or(Complaint::Unknown)
    }
}

fn status_in(lower: &str) -> Option<u16> {
    let places = pattern!(r#"(?: ^ \s* | \( | (?: status | code | error | http ) [\s"':=\\]{1,6} ) ([45]\d\d) \b"#);
    places.captures(lower)?[1].parse().ok()
}

/// A local server answers 500 when its chat template cannot take the history, and will do so again.
fn is_failure_on_the_content(lower: &str, status: Option<u16>) -> bool {
    let content = pattern!(r"jinja | template | roles? \s must | failed.to.parse .{0,20} (tool|message|input)");
    status == Some(500) && content.is_match(lower) && !passes_on_a_refusal(lower)
}

/// A gateway may pass on a refusal under a status of its own, or under none.
fn passes_on_a_refusal(lower: &str) -> bool {
    let refusal = pattern!(
        r"invalid.?(request|argument|param) | bad.?request | validation | \b400\b | not.support | invalid_encrypted"
    );
    refusal.is_match(lower)
}

fn is_quota_or_outage(lower: &str, status: Option<u16>) -> bool {
    let quota = pattern!(
        r"rate.?limit | too.many.requests | throttl | per.min | quota | billing | credit | balance | usage.?limit
          | out.of.(budget|extra.usage) | allowance | resource.?exhausted | (daily|weekly|monthly).limit"
    );
    let outage = pattern!(
        r"overload | capacity | busy | high.demand | unavailable | (server|internal|network|socket).?error | api_error
          | time.?out | timed.out | connect | socket | fetch.failed | terminated | aborted | econn | enotfound | eai_again
          | epipe | getaddrinfo | stream | other.side.closed | empty.response | try.again | retry"
    );
    // A tool may well be called `get_billing`.
    let without_names = pattern!(r#"(function|tool|property|name) \s [\\'"`]+ [\w.-]+"#).replace_all(lower, " ");
    match status {
        Some(402 | 408 | 429 | 499 | 504 | 529) => true,
        Some(400 | 422) if is_about_state(lower) => false,
        _ if quota.is_match(&without_names) => true,
        Some(400..500) => false,
        Some(_) => !passes_on_a_refusal(lower),
        None => outage.is_match(lower) && !passes_on_a_refusal(lower) && !is_about_state(lower),
    }
}

fn is_about_the_set_up(lower: &str, status: Option<u16>) -> bool {
    let set_up = pattern!(
        r"api.?key | authenticat | unauthori[sz]ed | credential | oauth | jwt | log.?in | (access|security|bearer).token
          | token.{0,12}(expired|invalid) | request.signature | signature.expired | authorization | sigv4
          | signaturedoesnotmatch | signatureexception | certificate | \b (ssl|tls) | x509 | leaf.signature
          | model.{0,60}(not.found|does.not.exist|not.available|deprecated|retired) | (unknown|invalid).model
          | not_found_error"
    );
    let is_about_content = pattern!(r"flagged | moderation | content.(policy|filter)").is_match(lower);
    set_up.is_match(lower) || (matches!(status, Some(401 | 403 | 407)) && !is_about_content)
}

/// The server wants state that the history lacks, so taking more of it away is no cure.
fn is_about_missing_state(lower: &str) -> bool {
    let lacks = pattern!(
        r"(passed|sent).back | missing.{0,30}(signature|reasoning_content) | (signature|reasoning_content).{0,12}missing
          | must.(start|begin).with.a.thinking | expected..?thinking"
    );
    lacks.is_match(lower)
}

fn is_about_state(lower: &str) -> bool {
    let names_state = pattern!(
        r#"(thinking|reasoning|thought) [\s_`'"\\.]{0,4}
             (block|item|content|detail|state|part|context|trace|data|payload|signature|opaque|id\b)
           | redacted_?thinking | (encrypted|opaque) [\s_]? (content|reasoning|thinking|state|item)
           | \b item s? \b .{0,40} \b ids? \b | item_?id | \b (input|output|conversation).item
           | \b (rs|fc|ctc)_[a-z0-9] | \b item .{0,20} \b msg_ | input \[ \d+ \] \. id \b"#
    );
    let reasoning = pattern!(r"\b (thinking|reasoning|thoughts?|items?) \b");
    let is_stale = pattern!(
        r"signature | stale | expired | decrypt | no.longer | not.persisted | belong | issued
          | (different|another|other|previous) (\s\w+){0,2} .
              (model|account|organi[sz]ation|connection|resource|deployment|caller|endpoint|workspace|project|region
               |session|user|provider|api.key)"
    );
    // These are about the first half of a call's id.
    let is_about_a_call = pattern!(r"call_id | tool_calls").is_match(lower);
    let is_state = names_state.is_match(lower) || (reasoning.is_match(lower) && is_stale.is_match(lower));
    is_state && !is_about_a_call && !is_about_a_setting(lower)
}

/// Keys and connections have signatures too, so these words count only in a refusal of the request's content.
fn hints_at_state(lower: &str, status: Option<u16>) -> bool {
    let names_a_place = pattern!(r"\b (messages?|contents?|parts?|blocks?) [\s.\[] \d").is_match(lower);
    let is_a_refusal = matches!(status, Some(400 | 422)) || passes_on_a_refusal(lower) || names_a_place;
    let hint = pattern!(r"signature | (encrypted|opaque) [\s_]? (payload|blob|data)");
    is_a_refusal && hint.is_match(lower) && !is_about_a_setting(lower)
}

fn is_about_a_setting(lower: &str) -> bool {
    let setting =
        pattern!(r"effort | budget_tokens | thinking\.type | \b include \b .{0,3} [,}] | parameter .{0,4} include \b");
    setting.is_match(lower)
}

fn about_calls(error: &str, lower: &str) -> Option<Complaint> {
    let is_about_a_definition = pattern!(r"\b tools [\[.] \d | tool_?spec | tool_?config | declaration | tool_choice");
    let call = pattern!(r"tool | function | \b calls? \b | call_id | input \[ \d+ \] \. (name|arguments)");
    if !call.is_match(lower) || is_about_a_definition.is_match(lower) {
        let is_half_a_character = pattern!(r"surrogate").is_match(lower);
        return is_half_a_character.then_some(Complaint::Arguments);
    }
    let pairing = pattern!(
        r"corresponding | preced | followed.by | immediately.after | no.tool.(call|output) | not.found | unexpected..?tool
          | without..?tool | number.of.(function|tool) | single.result | orphan"
    );
    let id = pattern!(r#"(call|use|calls \[ \d+ \] | calls \. \d+) [\s_.`'"\\]{0,3} ids? \b"#);
    let name = pattern!(r#"(tool|function|use|call|response|input \[ \d+ \]) [\s_.`'"\\]{0,3} names? \b"#);
    let arguments = pattern!(r"arguments | (use|call) \. (input|args) | surrogate");
    if pairing.is_match(lower) {
        Some(Complaint::Pairing)
    } else if id.is_match(lower) || pattern!(r"duplicate.{0,3}((tool|function).(call|use)|ids?\b)").is_match(lower) {
        Some(Complaint::CallId(Demands::stated_in(error, lower)))
    } else if name.is_match(lower) {
        Some(Complaint::ToolName(Demands { unique: false, ..Demands::stated_in(error, lower) }))
    } else if arguments.is_match(lower) {
        Some(Complaint::Arguments)
    } else {
        None
    }
}

fn about_size(lower: &str, status: Option<u16>) -> Option<Complaint> {
    let image = pattern!(r"\b (images?|media|vision|multi.?modal|pictures?|screenshots?) \b | image_url | input_image");
    let whole_request = pattern!(
        r"request_too_large | (request|entity|body|payload|total|combined) [a-z\s]{0,24} (too.large|too.big|size|exceed)"
    );
    let is_about_tokens = pattern!(r"\b tokens? \b | context.(window|length|size)").is_match(lower);
    let bytes = bytes_in(lower).or_else(|| size_with_no_unit(lower));
    if image.is_match(lower) && !is_about_tokens {
        let is_total = pattern!(r"total | combined | together | (request|payload).(body|size)").is_match(lower);
        if is_total && bytes.is_some() {
            return Some(Complaint::RequestBytes(bytes));
        }
        let complaint = about_images(lower, bytes);
        if complaint != ImageComplaint::Data || status != Some(413) {
            return Some(Complaint::Image(complaint));
        }
    }
    if !is_about_tokens && (status == Some(413) || whole_request.is_match(lower)) {
        return Some(Complaint::RequestBytes(bytes));
    }
    (is_overflow(lower) || status == Some(413)).then_some(Complaint::Overflow)
}

/// Whether an error, in lower case, says that the context does not fit the model.
pub(crate) fn is_overflow(lower: &str) -> bool {
    let too_long = pattern!(
        r"(prompt|input) \s (is\s)? too \s long | request_too_large | input\stoken\scount .* exceeds
          | too\smany\stokens | token\slimit\sexceeded | context [\s_] (window|length|size) [\s_] (exceed|limit)
          | exceed .{0,30} context [\s_] (window|length|size) | maximum \s (context|prompt) \s length
          | reduce\sthe\slength\sof\sthe\smessages | than\sthe\s (model's\s)? context\slength
          | exceeded\smodel\stoken\slimit | exceeds\sthe\slimit\sof\s\d | range\sof\sinput\slength"
    );
    too_long.is_match(lower)
}

fn about_images(lower: &str, bytes: Option<usize>) -> ImageComplaint {
    if let Some(bytes) = bytes {
        return ImageComplaint::Bytes(bytes);
    }
    if pattern!(r"pixel | \dpx | \bpx | dimension | width | height | resolution | \d\s?x\s?\d").is_match(lower) {
        return about_dimensions(lower);
    }
    let takes_none = pattern!(
        r"(not|n't|\bno) \b .{0,30} (support|accept|allow) \w* \s (for\s)? .? (image|vision|multi.?modal)
          | (images|image.inputs?|image.content|image_url|vision) .{0,24} (not.(supported|enabled|allowed)|only.supported)
          | unknown.variant..?image | not.a.(multi.?modal|vision) | text.only"
    );
    let is_about_a_kind = pattern!(r"format | mime | media.type | png | jpe?g | gif | webp | animated | \b role \b");
    if takes_none.is_match(lower) && !is_about_a_kind.is_match(lower) && limit_in(lower, 1).is_none() {
        return ImageComplaint::Count(Some(0));
    }
    let too_many = pattern!(r"too.(many|much) | \b count \b | number.of | \d \s images? | images .{0,30} (limit|max)");
    let has_a_bound = pattern!(r"max | limit | at.most | up.to | exceed | more.than | only | too.m | >");
    let names_a_most = pattern!(r"(max|limit).{0,30} images");
    let most = if pattern!(r"(only|most|than) \s (one|a.single) \s image").is_match(lower) {
        Some(1)
    } else if pattern!(r"(most|max\w*|limit|up.to) (\s (of|is))? :? \s 0 \b").is_match(lower) {
        Some(0)
    } else if (too_many.is_match(lower) && has_a_bound.is_match(lower)) || names_a_most.is_match(lower) {
        limit_in(lower, 1)
    } else {
        return ImageComplaint::Data;
    };
    match most {
        Some(most) if pattern!(r"(per|each|one|single|in.a) \s (message|turn) \b").is_match(lower) => {
            ImageComplaint::CountInMessage(most)
        }
        most => ImageComplaint::Count(most),
    }
}

fn about_dimensions(lower: &str) -> ImageComplaint {
    /// A larger number is an area, and a smaller one is no upper limit.
    const SIDES: std::ops::Range<usize> = 100..100_000;
    let is_too_large = pattern!(r"exceed | max | too.(large|big) | at.most | (not|no).(be.)?(larger|more|greater)");
    let lower_bound = pattern!(r"(?: at.least | minimum | larger.than | greater.than ) \D{0,20} (\d{1,3}) \b");
    if !is_too_large.is_match(lower)
        && let Some(bound) = lower_bound.captures(lower)
    {
        // "Larger than 10" leaves 10 itself out.
        let is_exclusive = bound[0].contains("than");
        return ImageComplaint::ShortestSide(bound[1].parse().unwrap_or(0) + usize::from(is_exclusive));
    }
    match limit_in(lower, SIDES.start) {
        Some(area) if area >= SIDES.end => ImageComplaint::Area(area),
        Some(side) if pattern!(r"(many|multi(ple)?).image").is_match(lower) => ImageComplaint::LongestSideInCrowd(side),
        Some(side) => ImageComplaint::LongestSide(side),
        None => ImageComplaint::Data,
    }
}

/// The smallest size that the error names. An error that gives both the size and the limit has the limit below.
fn bytes_in(lower: &str) -> Option<usize> {
    let sizes = pattern!(r"\b (\d[\d,]* (?:\.\d+)?) \s? (bytes | [kmg]i?b \b | (?:kilo|mega)bytes)");
    let (mut exact, mut rounded) = (Vec::new(), Vec::new());
    for size in sizes.captures_iter(lower) {
        let number: f64 = size[1].replace(',', "").parse().unwrap_or_default();
        let base: f64 = if size[2].contains("ib") { 1024.0 } else { 1000.0 };
        match size[2].as_bytes()[0] {
            b'b' => exact.push(number as usize),
            b'k' => rounded.push((number * base) as usize),
            b'm' => rounded.push((number * base.powi(2)) as usize),
            _ => rounded.push((number * base.powi(3)) as usize),
        }
    }
    // With two exact figures, one is the limit, and "5 MB" beside them only rounds it.
    if exact.len() < 2 {
        exact.extend(rounded);
    }
    exact.into_iter().filter(|&bytes| bytes > 0).min()
}

/// The figure in words such as "maximum length 1048576". One so large, and not of pixels, counts bytes.
fn size_with_no_unit(lower: &str) -> Option<usize> {
    if !pattern!(r"size | length").is_match(lower) || pattern!(r"pixel | dimension | resolution").is_match(lower) {
        return None;
    }
    pattern!(r"(?: max | limit ) [a-z\s:]{0,24} (\d{6,}) \b").captures(lower)?[1].parse().ok()
}

/// The limit that the error states, if it is at least `least`.
///
/// It is the smallest number that a word such as "maximum" leads up to or follows, or else the smallest of all.
fn limit_in(lower: &str, least: usize) -> Option<usize> {
    let no_quantity = pattern!(
        r#"(?: ^ \s* | (?: status | code | error | http ) [\s"':=\\(]{1,6} ) [45]\d\d \b
           | \[ [^\]\s]* \] | \{ \d+ ,? \d* \} | \b (message|index|position|line|column) \s \d+ | \d \s validation"#
    );
    let text = no_quantity.replace_all(lower, " ");
    let text = pattern!(r"(\d) (x|px)").replace_all(&text, "$1 $2 ");
    let text = pattern!(r"(\d) , (\d{3}) \b").replace_all(&text, "$1$2");
    let leads_up = pattern!(r"(max|limit|at.most|up.to|exceed|than|only|allow|under|below|equal.to|[<>]) \D{0,40} $");
    let follows = pattern!(r"^ \s? [a-z]{0,10} \s? \(? (max|limit|allowed)");
    let (mut marked, mut others) = (Vec::new(), Vec::new());
    // A number inside a word is part of a name, an id or a path.
    for word in pattern!(r"[\w-]+ (?: [.:] [\w-]+ )*").find_iter(&text) {
        let digits = word.as_str().rsplit_once(':').filter(|(name, _)| leads_up.is_match(name));
        let Ok(number) = digits.map_or(word.as_str(), |(_, digits)| digits).parse::<usize>() else { continue };
        if number < least {
            continue;
        }
        let before = &text[word.start().saturating_sub(60)..word.start()];
        if digits.is_some() || leads_up.is_match(before) || follows.is_match(&text[word.end()..]) {
            marked.push(number);
        } else {
            others.push(number);
        }
    }
    marked.into_iter().min().or(others.into_iter().min())
}

#[cfg(test)]
mod tests;
