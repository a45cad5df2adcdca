//! The commands, one to a file.

use super::Outcome;

mod compile;
mod completions;
mod fit;
mod learn;
mod progress;
mod query;
mod regress;
mod repl;
mod run;
mod simulate;
mod solve;
mod suggest;
mod track;

/// Each line is a variant and the module whose `Command` holds its options and runs it.
macro_rules! commands {
    ($($variant:ident $module:ident,)+) => {
        #[derive(clap::Subcommand)]
        pub(super) enum Command {
            $($variant(Box<$module::Command>),)+
        }

        impl Command {
            pub(super) fn run(self) -> Outcome {
                match self {
                    $(Self::$variant(command) => command.run(),)+
                }
            }
        }
    };
}

commands! {
    Compile compile,
    Query query,
    Regress regress,
    Progress progress,
    Track track,
    Simulate simulate,
    Fit fit,
    Learn learn,
    Suggest suggest,
    Run run,
    Solve solve,
    Repl repl,
    Completions completions,
}
