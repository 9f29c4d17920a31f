//! Images that would be sent and are broken, or too large alone or together.
//!
//! The rules share one check, since finding and decoding the images is costly.

mod broken;
mod limits;
mod sent;
mod suspects;
mod too_large;

pub(crate) use broken::BAD_IMAGE;
pub(crate) use suspects::REFUSED_IMAGE;
pub(crate) use too_large::{IMAGE_TOO_LARGE, REQUEST_TOO_LARGE};

use crate::check::pass::Pass;

pub(super) fn unsendable_images(pass: &mut Pass) {
    let images = sent::find_images(pass);
    if images.is_empty() {
        return;
    }
    let steps = [
        broken::mend_broken,
        too_large::enforce_stated_limits,
        too_large::enforce_forecast_limits,
        suspects::remove_suspects,
    ];
    for step in steps {
        step(pass, &images);
        // A step that changes anything ends the pass, so that the next pass judges the images that are left.
        if !pass.patch.is_empty() {
            return;
        }
    }
}

/// Whether an earlier pass has taken out an image that was sound.
fn has_removed_any(pass: &Pass) -> bool {
    let removals = [&IMAGE_TOO_LARGE, &REQUEST_TOO_LARGE, &REFUSED_IMAGE];
    pass.notes.log.findings.iter().any(|finding| finding.fix.is_some() && finding.is_among(&removals))
}
