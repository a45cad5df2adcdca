//! Fluents and actions as traces spell them.

use batc_syntax::{Diagnostic, Form, FormKind, spell_number};

/// An argument as a trace spells it.
#[derive(Clone, Debug)]
pub(super) enum Argument {
    Name(String),
    /// NaN if it was not observed.
    Number(f64),
}

impl Argument {
    pub fn from_form(form: &Form) -> Result<Argument, Diagnostic> {
        match &form.kind {
            FormKind::Name(name) if name == "_" => Ok(Argument::Number(f64::NAN)),
            FormKind::Name(name) => Ok(Argument::Name(name.clone())),
            FormKind::Number(number) if !number.is_infinite() => Ok(Argument::Number(*number)),
            FormKind::Truth(truth) => Ok(Argument::Number(f64::from(*truth))),
            FormKind::Quote(inner) if inner.name().is_some() => Argument::from_form(inner),
            _ => Err(Diagnostic::at(
                &form.span,
                "an argument in a trace is a name or a finite number",
            )),
        }
    }

    /// The object that this names, where only an object may stand.
    pub fn into_name(self) -> String {
        match self {
            Argument::Name(name) => name,
            Argument::Number(number) => spell_number(number),
        }
    }
}

/// A name and its arguments, as a trace spells them.
#[derive(Clone, Debug)]
pub(super) struct Mention {
    pub name: String,
    pub arguments: Vec<Argument>,
}

impl Mention {
    /// Reads `NAME ARG ...`, with or without parentheses. It is `None` if that is not the shape.
    pub fn from_forms(forms: &[Form]) -> Result<Option<Mention>, Diagnostic> {
        let items = match forms {
            [only] => only.list().unwrap_or(forms),
            _ => forms,
        };
        let Some(name) = items.first().and_then(Form::name) else {
            return Ok(None);
        };
        let arguments = items[1..]
            .iter()
            .map(Argument::from_form)
            .collect::<Result<_, _>>()?;
        Ok(Some(Mention {
            name: name.to_owned(),
            arguments,
        }))
    }
}
