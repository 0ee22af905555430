//! A bar for each piece of work under way, when stderr is a terminal.

use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use sluss_api::Watcher;
use sluss_platform::Progress;

use crate::output::{harmless, tell};

const TEMPLATE: &str = "{spinner} {bar:24} {percent:>3}% {elapsed:>4}  {wide_msg}";
const TICK: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Bars(MultiProgress);

struct Bar(ProgressBar);

impl Watcher for Bars {
    fn watch(&self, activity: &str) -> Box<dyn Progress> {
        let style =
            ProgressStyle::with_template(TEMPLATE).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(1)
            .with_style(style)
            .with_message(harmless(activity, false).into_owned());
        let bar = self.0.add(bar);
        if !bar.is_hidden() {
            bar.enable_steady_tick(TICK);
        }
        Box::new(Bar(bar))
    }

    fn notice(&self, message: &str) {
        self.0.suspend(|| tell(format!("note: {message}")));
    }

    fn retrying(&self, message: &str) {
        self.0.suspend(|| tell(message));
    }
}

impl Progress for Bar {
    fn start(&self, total: u64) {
        self.0.set_position(0);
        self.0.set_length(total.max(1));
    }

    fn advance(&self, units: u64) {
        self.0.inc(units);
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
