//! What the commands that take a program share.

use super::format;
use super::options::finite;
use super::output::OutputOptions;
use super::{Outcome, warn_all};
use crate::digits::estimate;
use crate::{Estimate, Outlook, Projection, Theory};

#[derive(clap::Args)]
pub struct OutlookOptions {
    /// End each run after N actions
    #[arg(long, value_name = "N", value_parser = horizon)]
    horizon: Option<u64>,
    /// What a reward counts for after each action, from 0 to 1 [default: 1]
    #[arg(long, value_name = "G", value_parser = discount)]
    discount: Option<f64>,
}

impl OutlookOptions {
    pub fn outlook(&self) -> Outlook {
        Outlook {
            horizon: self.horizon,
            discount: self.discount.unwrap_or(1.0),
        }
    }
}

fn horizon(text: &str) -> Result<u64, String> {
    let count = Some(finite(text)?).filter(|it| it.fract() == 0.0 && (0.0..=1e15).contains(it));
    count
        .map(|it| it as u64)
        .ok_or_else(|| "expected a whole number from 0 to 1e15".to_owned())
}

fn discount(text: &str) -> Result<f64, String> {
    let discount = Some(finite(text)?).filter(|it| (0.0..=1.0).contains(it));
    discount.ok_or_else(|| "expected a number from 0 to 1".to_owned())
}

pub(super) fn print(theory: &Theory, projection: &Projection, output: &OutputOptions) -> Outcome {
    warn_all(theory.warnings());
    warn_all(&projection.answer.warnings);
    output.print(projection, for_people)
}

fn for_people(projection: &Projection) -> String {
    let number = |value, range, std_error| {
        estimate(&Estimate {
            value,
            range,
            std_error,
            exact: std_error == 0.0,
            ..Estimate::default()
        })
    };
    let stuck = number(
        projection.stuck,
        projection.stuck_range,
        projection.stuck_std_error,
    );
    let reward = number(
        projection.expected_reward,
        projection.expected_reward_range,
        projection.expected_reward_std_error,
    );
    let own = [("stuck", stuck), ("expected reward", reward)];
    let mut rows = format::answer_rows(&projection.answer);
    let after_results = projection.answer.results.len();
    rows.splice(
        after_results..after_results,
        own.map(|(label, text)| (label.to_owned(), text)),
    );
    format::aligned(&rows)
}
