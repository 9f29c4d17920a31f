//! Guesses which images a server means when it refuses one, and all of them look sound.

use super::sent::{SentImage, replace_with_notes};
use super::{BAD_IMAGE, has_removed_any};
use crate::check::pass::Pass;
use crate::check::sending::complaint::{Complaint, ImageComplaint};
use crate::check::{Rule, Severity};
use crate::words::count;

pub(crate) static REFUSED_IMAGE: Rule = Rule {
    code: "provider_reject::refused_image",
    severity: Severity::Error,
    summary: "the last reply failed because the provider refused an image that looks sound",
    symptom: "Every request fails with an error that names an image.",
    cause: "A limit or a decoder at the provider that is stricter than the known ones.",
    repair: "Text notes take the place of the images that this model has not yet accepted, as a guess.",
};

const FORMATS: [&str; 4] = ["png", "jpeg", "gif", "webp"];

/// The suspects are the images that the server has never accepted.
pub(super) fn remove_suspects(pass: &mut Pass, images: &[SentImage]) {
    let Some(failures) = pass.failures() else { return };
    if failures.complaint != Complaint::Image(ImageComplaint::Data) || failures.is_outdated {
        return;
    }
    // Another rule may already have dealt with the image that the server means.
    if has_removed_any(pass) || pass.notes.log.has(&BAD_IMAGE) {
        return;
    }
    let mut suspects: Vec<&SentImage> = images.iter().filter(|image| !pass.was_accepted(image.place)).collect();
    narrow_by_format(&mut suspects, &failures.newest().error);
    if suspects.is_empty() {
        return;
    }
    let made = replace_with_notes(pass, &suspects, "the provider refused it");
    let how_many = count(suspects.len(), "image");
    let fix = format!("put notes in place of {how_many} that it has not accepted{}", made.closing_words());
    let message = "the provider refuses an image";
    pass.report(&REFUSED_IMAGE, failures.newest().row, &["errorMessage"], message).fix(fix).mark_as_guess();
}

/// Keeps only the suspects of a format that the error refuses, if there are any such.
fn narrow_by_format(suspects: &mut Vec<&SentImage>, error: &str) {
    let error = error.to_lowercase();
    let named: Vec<&str> = FORMATS.into_iter().filter(|format| error.contains(format)).collect();
    if suspects.iter().any(|image| has_refused_format(image, &named)) {
        suspects.retain(|image| has_refused_format(image, &named));
    }
}

/// An error names either the one format that the server refuses, or the several that it takes.
fn has_refused_format(image: &SentImage, named_formats: &[&str]) -> bool {
    let is_named = named_formats.iter().any(|format| image.claimed_mime_type.ends_with(format));
    if named_formats.len() == 1 { is_named } else { !is_named }
}
