//! The memory of an automaton that runs along a tape of steps.

use rustc_hash::FxHashMap;

use crate::StepId;

/// How many states a step may meet before it stops making new ones.
pub const VARIANTS: usize = 16;

/// What each step gave in each state that it has met. States are numbers.
#[derive(Clone, Debug)]
pub struct Transitions<T> {
    by_step: Vec<Seen<T>>,
}

#[derive(Clone, Debug)]
struct Seen<T> {
    /// Nearly always the one that is wanted next.
    latest: Option<(u32, T)>,
    all: FxHashMap<u32, T>,
}

impl<T> Default for Transitions<T> {
    fn default() -> Self {
        Self {
            by_step: Vec::new(),
        }
    }
}

impl<T: Copy> Transitions<T> {
    #[inline]
    pub fn get(&mut self, state: u32, step: StepId) -> Option<T> {
        let seen = self.by_step.get_mut(step.index())?;
        match seen.latest {
            Some((latest, result)) if latest == state => Some(result),
            _ => Some(seen.latest.insert((state, *seen.all.get(&state)?)).1),
        }
    }

    pub fn insert(&mut self, state: u32, step: StepId, result: T) {
        if self.by_step.len() <= step.index() {
            let unseen = || Seen {
                latest: None,
                all: FxHashMap::default(),
            };
            self.by_step.resize_with(step.index() + 1, unseen);
        }
        self.by_step[step.index()].all.insert(state, result);
    }

    /// Whether `step` has met so many states that it should only move toward a fixed one.
    /// This bounds the number of states on any tape.
    pub fn should_settle(&self, step: StepId) -> bool {
        self.by_step
            .get(step.index())
            .is_some_and(|seen| seen.all.len() >= VARIANTS)
    }
}
