//! `batc repl`.

use std::io::{IsTerminal, stdin};
use std::path::PathBuf;

use batc_syntax::{Form, FormKind, parse, parse_if_complete};
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use crate::cli::options::{SamplingOptions, TheoryOptions};
use crate::cli::output::to_stdout;
use crate::cli::{Failure, Outcome, format, progress_bar, warn_all};
use crate::{Diagnostic, Query, Sampling, Source, Theory, Watch};

/// Ask and define at a prompt, or from a pipe
#[derive(clap::Args)]
#[command(
    mut_arg("files", |files| files.required(false)),
    after_help = "\
Example:
  echo '(eval-bel (< h 3) ((fwd 4)))' | batc repl fixtures/robot.bat"
)]
pub struct Command {
    #[command(flatten)]
    theory: TheoryOptions,
    #[command(flatten)]
    sampling: SamplingOptions,
}

struct Repl {
    theory: Theory,
    sampling: Sampling,
    /// The exit status of the last form that failed.
    status: u8,
}

impl Command {
    pub(super) fn run(&self) -> Outcome {
        let mut repl = Repl {
            theory: self.theory.load()?,
            sampling: self.sampling.sampling(),
            status: 0,
        };
        let forms = repl.theory.session().engine.theory.forms.clone();
        repl.evaluate_all(forms.into_iter().filter(|form| request(form).is_some()))?;
        let is_interactive = stdin().is_terminal();
        let mut editor = DefaultEditor::new().map_err(unreadable)?;
        // Without a history file the prompt still works.
        let history = history_file().filter(|_| is_interactive);
        history
            .iter()
            .for_each(|path| drop(editor.load_history(path)));
        let outcome = repl.converse(
            &mut editor,
            if is_interactive {
                ["> ", "  "]
            } else {
                [""; 2]
            },
        );
        history
            .iter()
            .for_each(|path| drop(editor.save_history(path)));
        match repl.status {
            status @ 1.. if !is_interactive => outcome.and(Err(Failure::Reported { status })),
            _ => outcome,
        }
    }
}

fn history_file() -> Option<PathBuf> {
    std::env::home_dir().map(|home| home.join(".batc_history"))
}

fn unreadable(error: ReadlineError) -> Diagnostic {
    Diagnostic::new(format!("cannot read the input: {error}"))
}

#[derive(Clone, Copy)]
enum Request {
    Evaluate,
    Regress,
}

/// What a form asks for, and its arguments, unless it is a definition.
fn request(form: &Form) -> Option<(Request, &[Form])> {
    let (head, arguments) = form.list()?.split_first()?;
    match head.name()?.to_lowercase().as_str() {
        "eval-bel" => Some((Request::Evaluate, arguments)),
        "regr-bel" => Some((Request::Regress, arguments)),
        _ => None,
    }
}

impl Repl {
    fn converse(&mut self, editor: &mut DefaultEditor, [first, further]: [&str; 2]) -> Outcome {
        let mut text = String::new();
        loop {
            match editor.readline(if text.is_empty() { first } else { further }) {
                Ok(line) => text += &format!("{line}\n"),
                Err(ReadlineError::Interrupted) => text.clear(),
                Err(ReadlineError::Eof) => {
                    return Ok(parse(&Source::new("<input>", text)).map(drop)?);
                }
                Err(error) => return Err(unreadable(error).into()),
            }
            let Some(forms) = parse_if_complete(&Source::new("<input>", &text)).transpose() else {
                continue;
            };
            let _ = editor.add_history_entry(std::mem::take(&mut text).trim_end());
            match forms {
                Ok(forms) => self.evaluate_all(forms)?,
                Err(error) => self.status = Failure::from(error).report(),
            }
        }
    }

    /// Reports each mistake and goes on. Only a closed output ends it.
    fn evaluate_all(&mut self, forms: impl IntoIterator<Item = Form>) -> Outcome {
        for form in forms {
            match self.evaluate(form) {
                Err(failure @ Failure::Writing(_)) => return Err(failure),
                Err(failure) => self.status = failure.report(),
                Ok(()) => {}
            }
        }
        Ok(())
    }

    fn evaluate(&mut self, form: Form) -> Outcome {
        let reply = match request(&form) {
            Some((Request::Evaluate, arguments)) => {
                let query = self.query(&form, arguments)?;
                let answer =
                    progress_bar::showing(&query.sampling.watch, || self.theory.query(&query))?;
                warn_all(&answer.warnings);
                format::brief(&answer)
            }
            Some((Request::Regress, arguments)) => {
                let query = self.query(&form, arguments)?;
                let test = query.questions[0].text();
                self.theory.regress(&query.history, test)?.to_string()
            }
            None => return self.define(form),
        };
        to_stdout(|out| Ok(writeln!(out, "{reply}")?))
    }

    fn query(&self, form: &Form, arguments: &[Form]) -> Outcome<Query> {
        let sampling = Sampling {
            watch: Watch::default(),
            ..self.sampling.clone()
        };
        let query = |test: &Form, actions: &Form| {
            let actions = match &actions.kind {
                FormKind::Quote(inner) => inner,
                _ => actions,
            };
            Query {
                sampling,
                ..Query::new()
            }
            .bel(test.span.text())
            .after(actions.span.text())
        };
        match arguments {
            [test, actions] => Ok(query(test, actions)),
            [
                test,
                actions,
                Form {
                    kind: FormKind::Number(tolerance),
                    ..
                },
            ] if *tolerance > 0.0 => Ok(query(test, actions).tolerance(*tolerance)),
            _ => Err(Diagnostic::at(
                &form.span,
                "expected a test, a list of actions, and perhaps a tolerance",
            )
            .hint("as in (eval-bel (< h 3) ((fwd 4)))")
            .into()),
        }
    }

    /// Adds a form to the theory. A `define` replaces an earlier one of the same name.
    fn define(&mut self, form: Form) -> Outcome {
        let mut forms = self.theory.session().engine.theory.forms.clone();
        let mut settings = self.theory.settings();
        if let Some(name) = defined_name(&form) {
            forms.retain(|earlier| defined_name(earlier) != Some(name));
            settings.values.shift_remove(name);
        }
        forms.push(form);
        self.theory = Theory::from_forms(Vec::new(), forms, &settings)?;
        Ok(())
    }
}

fn defined_name(form: &Form) -> Option<&str> {
    let [keyword, head, ..] = form.list()? else {
        return None;
    };
    let name = head.name().or_else(|| head.list()?.first()?.name());
    name.filter(|_| {
        keyword
            .name()
            .is_some_and(|it| it.eq_ignore_ascii_case("define"))
    })
}
