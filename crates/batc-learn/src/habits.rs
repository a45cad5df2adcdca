//! What demonstrators do next, given their last few actions.

use batc_syntax::Diagnostic;

use crate::log::{Link, Log};
use crate::read::{Marks, Traces};
use crate::vocabulary::{Parameter, Vocabulary};

/// An action, as habits know it: by its name and objects, whatever its real arguments were.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub name: String,
    pub objects: Vec<String>,
}

/// The order of the actions in some demonstrations.
pub struct Habits {
    vocabulary: Vocabulary,
    /// For each state, the action that led to it.
    arrivals: Vec<Option<Link>>,
}

impl Habits {
    pub fn new(demonstrations: Traces) -> Result<Habits, Diagnostic> {
        let Log {
            vocabulary,
            links,
            rows,
            ..
        } = demonstrations.finish(Marks::Dropped)?;
        let mut arrivals = vec![None; rows];
        for link in links {
            arrivals[link.to] = Some(link);
        }
        Ok(Habits {
            vocabulary,
            arrivals,
        })
    }

    /// For each candidate, ln((n + 1) / N), where it follows `recent` (oldest first) n times within
    /// an episode, and N sums n + 1 over the candidates.
    pub fn log_odds(&self, recent: &[Step], candidates: &[Step]) -> Vec<f64> {
        let recent: Vec<Option<usize>> = recent.iter().map(|step| self.find(step)).collect();
        let mut counts = vec![0_usize; self.vocabulary.actions.len()];
        for link in self.arrivals.iter().flatten() {
            counts[link.action] += usize::from(self.follows(link, &recent));
        }
        let count = |step| 1 + self.find(step).map_or(0, |action| counts[action]);
        let counts: Vec<usize> = candidates.iter().map(count).collect();
        let total: usize = counts.iter().sum();
        counts
            .iter()
            .map(|&count| (count as f64 / total as f64).ln())
            .collect()
    }

    fn follows(&self, link: &Link, recent: &[Option<usize>]) -> bool {
        let mut earlier =
            std::iter::successors(self.arrivals[link.from], |link| self.arrivals[link.from]);
        recent.iter().rev().all(|&wanted| {
            earlier
                .next()
                .is_some_and(|link| Some(link.action) == wanted)
        })
    }

    /// As in a plan, a name matches in any letter case when only one does.
    fn find(&self, step: &Step) -> Option<usize> {
        let schemas = &self.vocabulary.schemas;
        let mut alike = schemas
            .iter()
            .filter(|schema| schema.name.to_lowercase() == step.name.to_lowercase());
        let only_alike = alike.next().filter(|_| alike.next().is_none());
        let schema = schemas
            .iter()
            .find(|schema| schema.name == step.name)
            .or(only_alike)?;
        schema.actions.clone().find(|&action| {
            let codes = &self.vocabulary.actions[action].objects;
            let objects = schema
                .positions(Parameter::Object)
                .map(|at| self.vocabulary.name(codes[at]));
            objects.eq(&step.objects)
        })
    }
}
