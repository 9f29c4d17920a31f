//! Which item of one path stands beside which item of the other.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline};

use super::content::ItemHashes;

/// The time for each of the two passes. After it, the pass is finished coarsely, which still gives a true alignment.
const PATIENCE: Duration = Duration::from_millis(500);

/// One step of the alignment. A number that names an item is a place for [`Branch::view`](super::Branch::view).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// This many items say the same on both sides.
    Same(usize),
    /// Only the left side has this item.
    Left(usize),
    /// Only the right side has this item.
    Right(usize),
    /// The left item and the right item have the same role and tool, and say different things.
    Changed(usize, usize),
}

/// First matches the items that are equal. Then, in each gap between those, pairs items by role and tool.
pub(super) fn align(left: &[ItemHashes], right: &[ItemHashes]) -> Vec<Step> {
    let by_content = diff_hashes(&contents(left), &contents(right), Instant::now() + PATIENCE);
    let mut aligner = Aligner { left, right, deadline: Instant::now() + PATIENCE, steps: Vec::new() };
    for operation in by_content {
        let (tag, left_places, right_places) = operation.as_tag_tuple();
        if tag == DiffTag::Equal {
            aligner.steps.push(Step::Same(left_places.len()));
        } else {
            aligner.pair_by_role(left_places, right_places);
        }
    }
    aligner.steps
}

/// The operations that turn `old` into `new`. They are the fewest possible unless the deadline passes.
pub(super) fn diff_hashes(old: &[u64], new: &[u64], deadline: Instant) -> Vec<DiffOp> {
    capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(deadline))
}

fn contents(items: &[ItemHashes]) -> Vec<u64> {
    items.iter().map(|item| item.content).collect()
}

fn roles(items: &[ItemHashes]) -> Vec<u64> {
    items.iter().map(|item| item.role).collect()
}

struct Aligner<'a> {
    left: &'a [ItemHashes],
    right: &'a [ItemHashes],
    deadline: Instant,
    steps: Vec<Step>,
}

impl Aligner<'_> {
    fn pair_by_role(&mut self, left_gap: Range<usize>, right_gap: Range<usize>) {
        let left_roles = roles(&self.left[left_gap.clone()]);
        let right_roles = roles(&self.right[right_gap.clone()]);
        for operation in diff_hashes(&left_roles, &right_roles, self.deadline) {
            let (tag, left_offsets, right_offsets) = operation.as_tag_tuple();
            let left_places = left_offsets.map(|offset| left_gap.start + offset);
            let right_places = right_offsets.map(|offset| right_gap.start + offset);
            if tag == DiffTag::Equal {
                for (left_place, right_place) in left_places.zip(right_places) {
                    self.push_pair(left_place, right_place);
                }
            } else {
                self.steps.extend(left_places.map(Step::Left));
                self.steps.extend(right_places.map(Step::Right));
            }
        }
    }

    fn push_pair(&mut self, left_place: usize, right_place: usize) {
        // A gap can hold equal items if the first pass ran out of time.
        if self.left[left_place].content == self.right[right_place].content {
            self.steps.push(Step::Same(1));
        } else {
            self.steps.push(Step::Changed(left_place, right_place));
        }
    }
}
