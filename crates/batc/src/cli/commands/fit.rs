//! `batc fit`.

use crate::cli::format::{aligned, label};
use crate::cli::options::{HistoryOptions, SamplingOptions, TheoryOptions, finite};
use crate::cli::output::OutputOptions;
use crate::cli::{Outcome, warn_all};
use crate::digits::{significant, to_error};
use crate::{Fit, Fitting, Varied};

/// Tune a theory's numbers to maximise the evidence of a history
#[derive(clap::Args)]
#[command(after_help = "\
Where the evidence has no closed form, each run takes 16384 samples by default.

Example:
  batc fit fixtures/tank.bat --plan fixtures/tank.csv --row '(pump litres) (dip depth)' --vary leak --vary dip-sd")]
pub struct Command {
    #[command(flatten)]
    theory: TheoryOptions,
    /// A `define`d number to tune, starting from its value; either bound may be left out
    #[arg(long, value_name = "NAME[=LOW..HIGH]", required = true, value_parser = varied)]
    vary: Vec<Varied>,
    #[command(flatten)]
    history: HistoryOptions,
    #[command(flatten)]
    sampling: SamplingOptions,
    #[command(flatten)]
    output: OutputOptions,
}

impl Command {
    pub(super) fn run(&self) -> Outcome {
        let fit = self.theory.load()?.fit(&Fitting {
            history: self.history.history(),
            varied: self.vary.clone(),
            sampling: self.sampling.sampling(),
        })?;
        warn_all(&fit.warnings);
        self.output.print(&fit, for_people)
    }
}

fn for_people(fit: &Fit) -> String {
    let row = |(name, &value): (&String, &f64)| {
        let text = match fit.std_errors[name] {
            Some(error) => {
                let error = significant(error, 2);
                let last_place = error.parse().map_or(0.0, |it: f64| 0.1 * it);
                format!(
                    "{} ± {error}",
                    to_error(value, 10_f64.powf(last_place.log10().floor()))
                )
            }
            None => format!("{}  (at a bound)", significant(value, 6)),
        };
        (label(name), text)
    };
    let mut rows: Vec<_> = fit.parameters.iter().map(row).collect();
    let evidence = match fit.exact {
        true => format!("{:.4}", fit.log_evidence),
        false => {
            let error = fit.log_evidence_std_error;
            format!(
                "{} ± {}  (sampled)",
                to_error(fit.log_evidence, error),
                significant(error, 1)
            )
        }
    };
    rows.push(("log evidence".to_owned(), evidence));
    aligned(&rows)
}

fn varied(text: &str) -> Result<Varied, String> {
    let Some((name, bounds)) = text.rsplit_once('=') else {
        return Ok(text.trim().into());
    };
    let (low, high) = bounds
        .split_once("..")
        .ok_or("expected NAME or NAME=LOW..HIGH; a starting value is given with --set")?;
    if high.starts_with('.') {
        return Err("three dots can be read in two ways; write 0.5 for .5".to_owned());
    }
    let bound = |text: &str, open: f64| match text.trim() {
        "" => Ok(open),
        number => finite(number),
    };
    let (low, high) = (bound(low, f64::NEG_INFINITY)?, bound(high, f64::INFINITY)?);
    if low >= high {
        return Err("LOW must be below HIGH".to_owned());
    }
    let name = name.trim().to_owned();
    Ok(Varied { name, low, high })
}
