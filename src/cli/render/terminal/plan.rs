//! The plans that `replay` and `doctor` show before they send anything.

use pisess::config::Setting;

use crate::cli::text::{pad, safe_line};
use crate::cli::ui::Screen;
use crate::cli::views::replay::plan::ReplayPlan;
use crate::words::number;

const NAME_WIDTH: usize = 10;

pub fn for_replay(screen: &Screen, plan: &ReplayPlan) -> String {
    let replay = plan.replay;
    let mut text = line(screen, "session", &plan.source.to_string_lossy());
    for (target, estimate) in plan.models() {
        let tokens = format!("about {} in and {} out", number(estimate.input), number(estimate.output));
        text += &setting_lines(screen, &target.settings);
        text += &line(screen, "requests", &plan.requests(target, estimate));
        text += &line(screen, "tokens", &tokens);
        text += &line(screen, "cost", &plan.cost(estimate));
        if replay.targets.len() > 1 {
            text.push('\n');
        }
    }
    text += &line(screen, "prompt", &plan.prompt_source());
    text += &line(screen, "output", &replay.output.to_string_lossy());
    text
}

pub fn for_doctor(screen: &Screen, settings: &[Setting], requests: usize) -> String {
    let mut text = setting_lines(screen, settings);
    if requests > 0 {
        text += &line(screen, "requests", &format!("{requests}, of about 50 tokens each; no session is sent"));
    }
    text
}

fn setting_lines(screen: &Screen, settings: &[Setting]) -> String {
    let mut text = String::new();
    for setting in settings {
        if setting.source.is_empty() {
            text += &line(screen, setting.name, &setting.value);
        } else {
            text += &line(screen, setting.name, &format!("{}  ({})", setting.value, setting.source));
        }
    }
    text
}

fn line(screen: &Screen, name: &str, value: &str) -> String {
    screen.wrap_after(&pad(name, NAME_WIDTH), &safe_line(value)) + "\n"
}
