//! Amounts as people read them.

use crate::words::number;

/// `$1,234.56`. An amount under ten cents gets four decimals.
pub fn money(dollars: f64) -> String {
    if dollars == 0.0 {
        return "$0".to_owned();
    }
    if dollars < 0.1 {
        return format!("${dollars:.4}");
    }
    let cents = (dollars * 100.0).round() as u64;
    format!("${}.{:02}", number(cents / 100), cents % 100)
}

/// `0.25` as `25%`.
pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// `1234567` as `1.2M`.
pub fn rounded_count(count: u64) -> String {
    // Each unit ends where rounding would make a thousand of it.
    match count {
        ..10_000 => number(count),
        10_000..999_500 => format!("{:.0}k", count as f64 / 1e3),
        999_500..999_950_000 => format!("{:.1}M", count as f64 / 1e6),
        _ => format!("{:.1}B", count as f64 / 1e9),
    }
}
