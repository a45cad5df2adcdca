//! Saving a belief, and taking it up in another process.
//!
//! A belief's numbers lie where its engine's code expects them, which depends on the order in
//! which that code was compiled. So beliefs have an engine to themselves, with a journal of the
//! few calls that made it compile something. Repeating those calls, on no samples, makes the same
//! engine again. The journal grows with the kinds of action and question, never with the history.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use batc_theory::Settings;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::{Belief, Value};
use crate::theory::Session;
use crate::{Diagnostic, Effort, Error, Method, Question, Sampling, Source, Theory};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The engine that the beliefs of one theory share.
pub(crate) struct Workshop {
    theory: Theory,
    journal: Mutex<Vec<Entry>>,
}

#[derive(Clone, Serialize, Deserialize)]
enum Entry {
    Begin {
        may_fold: bool,
    },
    /// With the outline of the belief that it was done to.
    Done(Deed, Box<batc_infer::Belief>),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Deed {
    Act(String, Vec<Value>),
    Follow(String),
    Ask(Vec<Question>),
    Draw,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    /// Each source's name and text.
    sources: Vec<(String, String)>,
    values: Vec<(String, f64)>,
    journal: Vec<Entry>,
    growth: usize,
    state: batc_infer::Belief,
}

impl Workshop {
    pub(super) fn of(theory: &Theory) -> Result<Arc<Self>, Error> {
        if let Some(known) = theory.workshop().get() {
            return Ok(Arc::clone(known));
        }
        let made = Arc::new(Self::new(theory.sources().to_vec(), &theory.settings())?);
        Ok(Arc::clone(theory.workshop().get_or_init(|| made)))
    }

    fn new(sources: Vec<Arc<Source>>, settings: &Settings) -> Result<Self, Error> {
        Ok(Self {
            theory: Theory::with_settings(sources, settings)?,
            journal: Mutex::default(),
        })
    }

    pub(super) fn begin(&self, sampling: &Sampling) -> Result<batc_infer::Belief, Error> {
        let mut session = self.theory.session();
        let before = session.engine.growth();
        let result = batc_infer::Belief::new(&mut session.engine, sampling);
        if session.engine.growth() != before {
            let may_fold = sampling.method == Method::Auto;
            self.journal().push(Entry::Begin { may_fold });
        }
        result
    }

    /// Does `work`, and writes `deed` in the journal if the engine has grown by it.
    pub(super) fn work<T>(
        &self,
        state: &mut batc_infer::Belief,
        work: impl FnOnce(&mut Session, &mut batc_infer::Belief) -> T,
        deed: impl FnOnce() -> Deed,
    ) -> T {
        let mut session = self.theory.session();
        let (before, outline) = (session.engine.growth(), state.outline());
        let result = work(&mut session, state);
        if session.engine.growth() != before {
            self.journal().push(Entry::Done(deed(), Box::new(outline)));
        }
        result
    }

    /// Only the compiling counts, which goes the same way whether or not the call succeeds.
    fn repeat(&self, entry: Entry) {
        let (deed, mut outline) = match entry {
            Entry::Done(deed, outline) => (deed, outline),
            Entry::Begin { may_fold } => {
                return drop(self.begin(&Sampling {
                    effort: Effort::Samples(1),
                    method: if may_fold {
                        Method::Auto
                    } else {
                        Method::Sample
                    },
                    ..Sampling::default()
                }));
            }
        };
        let work = |session: &mut Session, state: &mut batc_infer::Belief| match &deed {
            Deed::Act(action, arguments) => drop(super::act(session, state, action, arguments)),
            Deed::Follow(plan) => drop(super::follow(session, state, plan)),
            Deed::Ask(questions) => drop(super::ask(session, state, questions)),
            Deed::Draw => drop(super::draw(session, state, 0)),
        };
        self.work(&mut outline, work, || deed.clone());
    }

    fn journal(&self) -> MutexGuard<'_, Vec<Entry>> {
        self.journal.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Belief {
    /// The belief and its theory, for [`Self::from_bytes`] in the same version of batc. The size
    /// does not grow with the history.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        let theory = &self.workshop.theory;
        let text = |it: &Arc<Source>| (it.name().to_owned(), it.text().to_owned());
        let values = theory.settings().values.into_iter().collect();
        let session = theory.session();
        let saved = Saved {
            sources: theory.sources().iter().map(text).collect(),
            values,
            journal: self.workshop.journal().clone(),
            growth: session.engine.growth(),
            state: self.state.clone(),
        };
        let unsaved = |error| Diagnostic::new(format!("the belief could not be saved: {error}"));
        let mut bytes = postcard::to_stdvec(&saved).map_err(unsaved)?;
        bytes.extend(seal(&bytes));
        Ok(bytes)
    }

    /// A belief that goes on exactly as the one that was saved would.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let foreign = || Diagnostic::new(format!("this is not a belief that batc {VERSION} saved"));
        let sealed = bytes.split_last_chunk();
        let (contents, _) = sealed
            .filter(|&(contents, found)| seal(contents) == *found)
            .ok_or_else(foreign)?;
        let saved: Saved = postcard::from_bytes(contents).map_err(|_| foreign())?;
        let sources = saved.sources.into_iter();
        let settings = Settings {
            values: saved.values.into_iter().collect(),
            ..Settings::default()
        };
        let sources = sources.map(|(name, text)| Source::new(name, text));
        let workshop = Workshop::new(sources.collect(), &settings)?;
        saved.journal.into_iter().for_each(|it| workshop.repeat(it));
        if workshop.theory.session().engine.growth() != saved.growth {
            return Err(foreign().into());
        }
        Ok(Self {
            workshop: Arc::new(workshop),
            state: saved.state,
        })
    }
}

/// It tells damaged bytes, and those of another version, from good ones.
fn seal(contents: &[u8]) -> [u8; 8] {
    FxBuildHasher.hash_one((VERSION, contents)).to_le_bytes()
}
