//! `batc completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::output::to_stdout;
use crate::cli::{Cli, Outcome};

/// Print a script that completes batc's commands and options in a shell
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batc completions bash > ~/.local/share/bash-completion/completions/batc")]
pub struct Command {
    /// The shell
    shell: Shell,
}

impl Command {
    pub(super) fn run(&self) -> Outcome {
        // The generator panics if it cannot write, as to a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "batc", &mut script);
        to_stdout(|out| Ok(out.write_all(&script)?))
    }
}
