use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(batc::cli::run(std::env::args_os()))
}
