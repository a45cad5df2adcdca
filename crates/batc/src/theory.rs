//! Loading a theory.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use batc_infer::{Asked, Engine, Questions};
use batc_syntax::{Form, parse};
use batc_theory::{Scope, Settings, Tape};
use rustc_hash::FxHashMap;

use crate::belief::Workshop;
use crate::compile::written_actions;
use crate::{Diagnostic, Error, Question, Source};

/// A checked theory, and the machine code made for it so far. Clones share both.
#[derive(Clone)]
pub struct Theory(Arc<Shared>);

struct Shared {
    sources: Vec<Arc<Source>>,
    session: Mutex<Session>,
    workshop: OnceLock<Arc<Workshop>>,
}

/// What the calls on one theory share.
pub(crate) struct Session {
    pub engine: Engine,
    /// Checking a text again would give it new draws, and so new code.
    questions: FxHashMap<Vec<Question>, Arc<Questions>>,
    /// The time that loading took, until an answer has reported it.
    pub load_seconds: f64,
    /// Room for one action, so that a control loop allocates less.
    pub spare_tape: Tape,
}

impl Theory {
    /// Reads the files of one theory, in any order.
    pub fn load(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self, Error> {
        let sources = paths
            .into_iter()
            .map(|path| crate::read_source(path.as_ref()));
        Self::from_sources(sources.collect::<Result<_, _>>()?, [])
    }

    /// Reads a theory from its text.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Self::from_sources(vec![Source::new("<theory>", text)], [])
    }

    /// Reads a theory from named texts, with new values for some of its `define`d numbers.
    pub fn from_sources(
        sources: Vec<Arc<Source>>,
        values: impl IntoIterator<Item = (String, f64)>,
    ) -> Result<Self, Error> {
        let settings = Settings {
            values: values.into_iter().collect(),
            ..Settings::default()
        };
        Self::with_settings(sources, &settings)
    }

    /// The same theory with another value for a `define`d number.
    pub fn set(&self, name: &str, value: f64) -> Result<Self, Error> {
        let mut settings = self.settings();
        settings.values.insert(name.to_owned(), value);
        Self::with_settings(self.0.sources.clone(), &settings)
    }

    /// The texts that it was read from.
    pub fn sources(&self) -> &[Arc<Source>] {
        &self.0.sources
    }

    /// The names of its fluents, as declared.
    pub fn fluents(&self) -> Vec<String> {
        let session = self.session();
        let fluents = &session.engine.theory.vocabulary.fluents;
        fluents.keys().cloned().collect()
    }

    /// The names of its actions, in order of first mention.
    pub fn actions(&self) -> Vec<String> {
        let theory = &self.session().engine.theory;
        let name = |id| theory.action_name(id).to_owned();
        written_actions(theory).into_iter().map(name).collect()
    }

    /// The size of the machine code made for its queries so far. A repeated query adds none.
    pub fn code_bytes(&self) -> usize {
        self.session().engine.code_bytes()
    }

    /// What is legal but looks like a mistake, given the queries and plans so far.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        self.session().engine.theory.warnings()
    }

    pub(crate) fn settings(&self) -> Settings {
        self.session().engine.theory.settings.clone()
    }

    pub(crate) fn with_settings(
        sources: Vec<Arc<Source>>,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let started = Instant::now();
        let mut forms = Vec::new();
        for source in &sources {
            forms.extend(parse(source)?);
        }
        let theory = Self::from_forms(sources, forms, settings)?;
        theory.session().load_seconds = started.elapsed().as_secs_f64();
        Ok(theory)
    }

    pub(crate) fn from_forms(
        sources: Vec<Arc<Source>>,
        forms: Vec<Form>,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let engine = Engine::new(batc_theory::Theory::check(forms, settings)?)?;
        let session = Session {
            engine,
            questions: FxHashMap::default(),
            load_seconds: 0.0,
            spare_tape: Tape::default(),
        };
        Ok(Self(Arc::new(Shared {
            sources,
            session: Mutex::new(session),
            workshop: OnceLock::new(),
        })))
    }

    /// What its online beliefs share, once there is one.
    pub(crate) fn workshop(&self) -> &OnceLock<Arc<Workshop>> {
        &self.0.workshop
    }

    pub(crate) fn session(&self) -> MutexGuard<'_, Session> {
        self.0
            .session
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl std::fmt::Debug for Theory {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names: Vec<&str> = self.0.sources.iter().map(|source| source.name()).collect();
        f.debug_tuple("Theory").field(&names).finish()
    }
}

impl Session {
    pub fn questions(&mut self, questions: &[Question]) -> Result<Arc<Questions>, Error> {
        if let Some(known) = self.questions.get(questions) {
            return Ok(Arc::clone(known));
        }
        let asked = questions
            .iter()
            .map(|it| self.check(it))
            .collect::<Result<_, _>>()?;
        let checked = Arc::new(Questions::new(&mut self.engine.theory, asked)?);
        self.questions
            .insert(questions.to_vec(), Arc::clone(&checked));
        Ok(checked)
    }

    /// The question's expression as written, before grounding.
    pub fn check(&mut self, question: &Question) -> Result<Asked, Error> {
        let option = if matches!(question, Question::Bel(_)) {
            "--bel"
        } else {
            "--expect"
        };
        let form = one_form(option, question.text())?;
        let expr =
            self.engine
                .theory
                .expression(&form, &Scope::default(), Some(question.sort()))?;
        Ok(Asked {
            question: question.clone(),
            expr,
        })
    }
}

/// The only form in `text`, which messages call `name`.
pub(crate) fn one_form(name: &str, text: &str) -> Result<Form, Diagnostic> {
    let mut forms = parse(&Source::new(name, text))?.into_iter();
    match (forms.next(), forms.next()) {
        (Some(only), None) => Ok(only),
        (None, _) => Err(Diagnostic::new(format!("{name} is empty"))),
        (_, Some(extra)) => Err(Diagnostic::at(
            &extra.span,
            "expected one expression, but more follows",
        )
        .hint("the operator comes first, in parentheses, as in (< h 3)")),
    }
}
