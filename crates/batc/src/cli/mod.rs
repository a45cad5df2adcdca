//! The command line. It is the only part of batc that prints.

mod cases;
mod commands;
mod format;
mod histogram;
mod options;
mod output;
mod programs;
mod progress_bar;

use std::ffi::OsString;
use std::io::{self, Write};

use clap::Parser;

use crate::{Diagnostic, Error};

/// A compiler for probabilistic action theories: a theory and a plan in, a degree of belief out.
#[derive(Parser)]
#[command(name = "batc", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

const AFTER_HELP: &str = "\
Example:
  batc query fixtures/robot.bat --after '(sonar 5) (nfwd -2)' --bel '(<= h 7)'

Exit status: 0 an answer, 1 bad input, 2 bad usage, 3 no answer that can be trusted.";

/// Why a command ended without its result.
#[derive(Debug)]
enum Failure {
    Library(Error),
    Usage(String),
    Writing(io::Error),
    /// The command has already said what went wrong.
    Reported {
        status: u8,
    },
}

type Outcome<T = ()> = Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Library(error)
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Library(diagnostic.into())
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Writing(error)
    }
}

/// Runs the `batc` command on these arguments, the first being its name, and gives its exit status.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    match Cli::try_parse_from(arguments) {
        Ok(cli) => cli
            .command
            .run()
            .map_or_else(|failure| failure.report(), |()| 0),
        Err(usage) => {
            let _ = usage.print();
            usage.exit_code() as u8
        }
    }
}

impl Failure {
    /// Says what went wrong, and gives the exit status for it.
    fn report(&self) -> u8 {
        let (message, status) = match self {
            Self::Writing(error) if error.kind() == io::ErrorKind::BrokenPipe => return 0,
            Self::Reported { status } => return *status,
            Self::Writing(error) => (format!("cannot write the result: {error}"), 1),
            Self::Usage(message) => (message.clone(), 2),
            Self::Library(error @ Error::Input(_)) => (error.to_string(), 1),
            Self::Library(error @ Error::NoAnswer(_)) => (error.to_string(), 3),
            Self::Library(error @ Error::Interrupted) => (error.to_string(), 130),
        };
        tell("error", message);
        status
    }
}

/// A line on stderr. If that is closed there is nobody left to tell.
fn tell(label: &str, message: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{label}: {message}");
}

fn warn_all(warnings: impl IntoIterator<Item = impl std::fmt::Display>) {
    warnings
        .into_iter()
        .for_each(|warning| tell("warning", warning));
}
