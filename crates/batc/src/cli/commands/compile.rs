//! `batc compile`.

use std::path::Path;

use crate::cli::options::{HistoryOptions, TheoryOptions};
use crate::cli::output::{OutputOptions, json_line, to_stdout, write_whole};
use crate::cli::{Failure, Outcome, format, warn_all};
use crate::{ActionReport, Emit, History, Report, Theory};

/// Check a theory and compile it
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batc compile fixtures/robot.bat --emit ir
  batc compile fixtures/robot.bat --after '(sonar 5)' --bel '(<= h 7)' -o bel.o")]
pub struct Command {
    #[command(flatten)]
    theory: TheoryOptions,
    /// Show a stage of compilation
    #[arg(long, value_name = "STAGE", conflicts_with = "json")]
    emit: Option<Emit>,
    #[command(flatten)]
    history: HistoryOptions,
    /// With -o NAME.o, write this belief's integrands as a native object, and NAME.h beside it
    #[arg(long, value_name = "EXPR", conflicts_with = "emit")]
    bel: Option<String>,
    #[command(flatten)]
    output: OutputOptions,
}

impl Command {
    pub(super) fn run(&self) -> Outcome {
        let theory = self.theory.load()?;
        let object = self.output.path.as_deref();
        let object = object.filter(|path| path.extension().is_some_and(|it| it == "o"));
        let history = self.history.history();
        match (&self.bel, object, self.emit) {
            (Some(test), Some(path), _) => self.write_object(&theory, test, path),
            (Some(_), None, _) => Err(Failure::Usage("--bel needs -o NAME.o".to_owned())),
            (None, ..) if object.is_some() || history != History::default() => Err(Failure::Usage(
                "a native object, or a history, needs --bel and -o NAME.o".to_owned(),
            )),
            (None, _, Some(stage)) => self
                .output
                .write(|out| Ok(out.write_all(theory.emit(stage)?.as_bytes())?)),
            (None, _, None) => self.output.print(&theory.compile()?, for_people),
        }?;
        warn_all(theory.warnings());
        Ok(())
    }

    fn write_object(&self, theory: &Theory, test: &str, path: &Path) -> Outcome {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let name = name.replace(['-', '.', ' '], "_");
        let native = theory.native_object(&name, &self.history.history(), test)?;
        let (report, header) = (theory.compile()?, path.with_extension("h"));
        write_whole(&header, |out| Ok(out.write_all(native.header.as_bytes())?))?;
        write_whole(path, |out| Ok(out.write_all(&native.object)?))?;
        to_stdout(|out| match self.output.json {
            true => json_line(out, &report),
            false => Ok(writeln!(
                out,
                "wrote {} and {}",
                path.display(),
                header.display()
            )?),
        })
    }
}

fn for_people(report: &Report) -> String {
    let fluents = format::label(&report.fluents.join(" "));
    let mut rows = vec![
        ("fluents".to_owned(), fluents),
        ("code".to_owned(), format!("{} bytes", report.code_bytes)),
    ];
    for (fluent, form) in &report.folded {
        rows.push((format::label(fluent), format!("folds, as {form}")));
    }
    for (fluent, reason) in &report.not_folded_because {
        rows.push((format::label(fluent), format!("does not fold: {reason}")));
    }
    for action in &report.actions {
        let title = format::label(&format!("({})", action.name));
        rows.push((title, format::label(&inversion(action))));
        let context = match &action.not_context_complete_because {
            Some(reason) => format!("not context-complete: {reason}"),
            None => "context-complete".to_owned(),
        };
        rows.push((String::new(), format::label(&context)));
    }
    format::aligned(&rows)
}

fn inversion(action: &ActionReport) -> String {
    /// More formulas than this are left to `--json`.
    const MOST_SHOWN: usize = 4;
    if let Some(reason) = &action.not_invertible_because {
        return format!("not invertible: {reason}");
    }
    let mut text = "invertible".to_owned();
    text.extend(
        action
            .invertible_when
            .iter()
            .map(|it| format!(" when {it}")),
    );
    let formulas = action.inverse.iter();
    let formulas: Vec<String> = formulas
        .map(|(name, old)| format!("{name} was {old}"))
        .collect();
    if (1..=MOST_SHOWN).contains(&formulas.len()) {
        text += &format!(": {}", formulas.join(", "));
    }
    text
}
