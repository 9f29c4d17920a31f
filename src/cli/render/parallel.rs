//! Drawing a long list on every core, without holding all of its text at once.

use std::io::{self, Write};

use rayon::prelude::*;

use crate::cli::ui::Ui;

const ITEMS_PER_BATCH: usize = 2048;

/// The text for each place in `0..count`, in order. A batch is drawn only when the one before it has been taken.
pub fn draw_in_batches(count: usize, draw: impl Fn(usize) -> String + Sync) -> impl Iterator<Item = String> {
    (0..count).step_by(ITEMS_PER_BATCH).flat_map(move |start| {
        let end = count.min(start + ITEMS_PER_BATCH);
        (start..end).into_par_iter().map(&draw).collect::<Vec<String>>()
    })
}

/// Writes the text for each place in `0..count`, in order.
pub fn write_places(ui: &Ui, count: usize, draw: impl Fn(usize) -> String + Sync) -> io::Result<()> {
    for text in draw_in_batches(count, draw) {
        ui.stdout().write_all(text.as_bytes())?;
    }
    Ok(())
}

/// Writes the text for each item, in order.
pub fn write_each<T: Sync>(ui: &Ui, items: &[T], draw: impl Fn(&T) -> String + Sync) -> io::Result<()> {
    write_places(ui, items.len(), |place| draw(&items[place]))
}
