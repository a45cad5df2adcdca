//! `batc solve`.

use std::path::{Path, PathBuf};

use batc_decide::DEFAULT_BUDGET_MIB;

use crate::cli::format::aligned;
use crate::cli::options::{HistoryOptions, TheoryOptions};
use crate::cli::output::{json_line, to_stdout, write_whole};
use crate::cli::programs::OutlookOptions;
use crate::cli::{Outcome, cases, warn_all};
use crate::digits::significant;
use crate::{Error, Range, Solution, Solve, Theory};

/// A longer policy is cut short on the screen.
const MOST_LINES: usize = 100;
/// Past this, a policy is worked out only for `-o`.
const MOST_STATES_SHOWN: usize = 200_000;

/// Find the best policy for a program, or for any action for ever
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batc solve fixtures/programs/grid.bat --program '(wander)' -o policy.bat")]
pub struct Command {
    #[command(flatten)]
    theory: TheoryOptions,
    /// The program whose choices are made [default: any action, for ever]
    #[arg(long, value_name = "PROGRAM")]
    program: Option<String>,
    #[command(flatten)]
    outlook: OutlookOptions,
    #[command(flatten)]
    history: HistoryOptions,
    /// The memory for the states and their edges, in MiB
    #[arg(long, value_name = "MIB", default_value_t = DEFAULT_BUDGET_MIB as u16, value_parser = clap::value_parser!(u16).range(1..=32_768))]
    budget: u16,
    /// Solve for any number of objects at once, as a table of cases
    #[arg(long, conflicts_with_all = ["program", "after", "plan", "row", "budget", "output"])]
    lifted: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Write the policy to a file, as (define-proc (policy) ...)
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Command {
    pub(super) fn run(&self) -> Outcome {
        let theory = self.theory.load()?;
        if self.lifted {
            return self.run_lifted(&theory);
        }
        let solution = theory.solve(&Solve {
            program: self.program.clone(),
            history: self.history.history(),
            outlook: self.outlook.outlook(),
            budget_mib: self.budget.into(),
            policy_up_to: match &self.output {
                Some(_) => usize::MAX,
                None if self.json => 0,
                None => MOST_STATES_SHOWN,
            },
            ..Solve::default()
        })?;
        warn_all(theory.warnings());
        if let Some(path) = &self.output {
            let unwritten = |why| Error::no_answer(format!("the policy cannot be written: {why}"));
            let policy = solution.policy.as_ref().map_err(unwritten)?;
            let write = |out: &mut dyn std::io::Write| Ok(out.write_all(policy.as_bytes())?);
            if path == Path::new("-") {
                return to_stdout(write);
            }
            write_whole(path, write)?;
        }
        to_stdout(|out| match self.json {
            true => json_line(out, &solution),
            false => Ok(write!(
                out,
                "{}{}",
                self.summary(&solution),
                self.policy(&solution)
            )?),
        })
    }

    fn run_lifted(&self, theory: &Theory) -> Outcome {
        let solution = theory.solve_lifted(&Solve {
            outlook: self.outlook.outlook(),
            ..Solve::default()
        })?;
        warn_all(theory.warnings());
        warn_all(&solution.warning);
        to_stdout(|out| match self.json {
            true => json_line(out, &solution),
            false => Ok(out.write_all(cases::for_people(&solution, self.digits()).as_bytes())?),
        })
    }

    /// The significant digits that a value is good to.
    fn digits(&self) -> i32 {
        self.outlook.outlook().horizon.map_or(7, |_| 9)
    }

    fn summary(&self, solution: &Solution) -> String {
        let digits = self.digits();
        let shown = |middle, range: Option<Range>| match range {
            Some(Range { low, high }) => format!(
                "{} to {}",
                significant(low, digits),
                significant(high, digits)
            ),
            None => significant(middle, digits),
        };
        let mut rows = vec![
            (
                "value".to_owned(),
                shown(solution.value, solution.value_range),
            ),
            (
                "success".to_owned(),
                shown(solution.success, solution.success_range),
            ),
        ];
        rows.extend(
            solution
                .first_action
                .clone()
                .map(|it| ("first action".to_owned(), it)),
        );
        rows.push(("states".to_owned(), solution.states.to_string()));
        aligned(&rows)
    }

    fn policy(&self, solution: &Solution) -> String {
        let text = match &solution.policy {
            _ if self.output.is_some() => return String::new(),
            Ok(text) => text,
            Err(why) => return format!("\n; The policy is not shown: {why}.\n"),
        };
        // The first line repeats the value.
        let lines: Vec<&str> = text.lines().skip(1).collect();
        let (shown, hidden) = lines.split_at(lines.len().min(MOST_LINES));
        let rest = match hidden.len() {
            0 => String::new(),
            count => format!("; ... and {count} more lines, which -o FILE writes.\n"),
        };
        format!("\n{}\n{rest}", shown.join("\n"))
    }
}
