//! Every condition met so far, with what has been proved and refuted about it. Value iteration
//! asks the same questions again and again, so few of them reach the prover.

use std::cell::OnceCell;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::prover::{self, Question, Verdict};
use super::shorten::Edit;
use super::{Budget, Cube, Model, Query, Signature, Simplifier};
use crate::lifted::Solved;

/// How many of the latest counterexamples are tried on a new question.
const RECENT_MODELS: usize = 12;
const LOOKUPS_A_UNIT: usize = 8;

/// A handle on a closed, simplified, canonical cube.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Condition(usize);

impl Condition {
    pub const TRUE: Self = Self(0);
}

pub struct Conditions {
    pub simplifier: Simplifier,
    cubes: IndexSet<Cube, FxBuildHasher>,
    records: Vec<Record>,
    impossibilities: Vec<Query>,
    models: Vec<Model>,
    truths: FxHashMap<(Condition, usize), bool>,
    conjunctions: FxHashMap<[Condition; 2], Option<Condition>>,
    pub(super) edits: FxHashMap<(Condition, usize), Option<Edit>>,
}

#[derive(Default)]
struct Record {
    query: OnceCell<Query>,
    for_some_arguments: Option<Condition>,
    /// It implies the disjunction of each of these.
    covers: Vec<Vec<Condition>>,
    /// The prover gave up on each of these.
    doubts: Vec<Vec<Condition>>,
    /// Models in which it holds.
    examples: Vec<usize>,
}

impl Conditions {
    pub fn new(signature: Signature, budget: Budget) -> Self {
        let mut conditions = Self {
            impossibilities: signature.impossibilities().iter().map(Query::new).collect(),
            simplifier: Simplifier::new(signature, budget),
            cubes: IndexSet::default(),
            records: Vec::new(),
            models: Vec::new(),
            truths: FxHashMap::default(),
            conjunctions: FxHashMap::default(),
            edits: FxHashMap::default(),
        };
        conditions.store(Cube::default());
        conditions
    }

    pub fn cube(&self, condition: Condition) -> &Cube {
        &self.cubes[condition.0]
    }

    /// The condition for a closed cube, or `None` if that is plainly false.
    pub fn intern(&mut self, cube: Cube) -> Solved<Option<Condition>> {
        Ok(self.simplifier.simplify(cube)?.map(|it| self.store(it)))
    }

    fn store(&mut self, mut cube: Cube) -> Condition {
        cube.canonicalise();
        let (index, is_new) = self.cubes.insert_full(cube);
        self.records.extend(is_new.then(Record::default));
        Condition(index)
    }

    pub fn both(&mut self, a: Condition, b: Condition) -> Solved<Option<Condition>> {
        let pair = [a.min(b), a.max(b)];
        if pair[0] == Condition::TRUE || a == b {
            return Ok(Some(pair[1]));
        }
        if let Some(&known) = self.conjunctions.get(&pair) {
            return Ok(known);
        }
        let [mut cube, other] = pair.map(|it| self.simplifier.fresh_copy(&self.cubes[it.0]));
        cube.absorb(other);
        let conjunction = self.intern(cube)?;
        self.conjunctions.insert(pair, conjunction);
        Ok(conjunction)
    }

    /// That none of `conditions` holds, or `None` if one plainly does.
    pub fn none_of(&mut self, conditions: &[Condition]) -> Solved<Option<Condition>> {
        let cubes = conditions.iter().map(|it| &self.cubes[it.0]);
        let cubes = cubes.map(|it| self.simplifier.fresh_copy(it)).collect();
        self.intern(Cube::none_of(cubes))
    }

    /// That `condition` holds for some choice of the action's arguments.
    pub fn for_some_arguments(&mut self, condition: Condition) -> Condition {
        if let Some(known) = self.records[condition.0].for_some_arguments {
            return known;
        }
        let mut cube = self.cube(condition).clone();
        cube.literals.retain(|it| !it.is_argument());
        let mut variables = std::mem::take(&mut cube.variables);
        variables.retain(|&it| cube.mentions(it));
        let closed = self.store(Cube { variables, ..cube });
        self.records[condition.0].for_some_arguments = Some(closed);
        closed
    }

    /// Whether it is proved that one of `alternatives` holds wherever `condition` does.
    pub fn implies(&mut self, condition: Condition, alternatives: &[Condition]) -> Solved<bool> {
        Ok(self.cover(condition, alternatives)?.is_some())
    }

    /// Some of `alternatives` whose disjunction `condition` is proved to imply. An empty cover
    /// shows that it is inconsistent.
    pub fn cover(
        &mut self,
        condition: Condition,
        alternatives: &[Condition],
    ) -> Solved<Option<Vec<Condition>>> {
        self.simplifier
            .budget
            .spend(1 + alternatives.len() / LOOKUPS_A_UNIT)?;
        let record = &self.records[condition.0];
        let is_offered = |cover: &&Vec<Condition>| cover.iter().all(|it| alternatives.contains(it));
        if let Some(cover) = record.covers.iter().find(is_offered) {
            return Ok(Some(cover.clone()));
        }
        let is_plain = |it: &&Condition| [condition, Condition::TRUE].contains(it);
        if let Some(&plain) = alternatives.iter().find(is_plain) {
            return Ok(Some(vec![plain]));
        }
        let was_doubted = record.doubts.iter().any(|it| it == alternatives);
        if was_doubted || self.has_counterexample(condition, alternatives)? {
            return Ok(None);
        }
        self.prove(condition, alternatives)
    }

    fn has_counterexample(
        &mut self,
        condition: Condition,
        alternatives: &[Condition],
    ) -> Solved<bool> {
        for model in self.records[condition.0].examples.clone().into_iter().rev() {
            if self.escapes(model, alternatives)? {
                return Ok(true);
            }
        }
        for model in (0..self.models.len()).rev().take(RECENT_MODELS) {
            if self.holds(condition, model)? && self.escapes(model, alternatives)? {
                self.records[condition.0].examples.push(model);
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn escapes(&mut self, model: usize, alternatives: &[Condition]) -> Solved<bool> {
        self.simplifier
            .budget
            .spend(alternatives.len() / LOOKUPS_A_UNIT)?;
        for &alternative in alternatives.iter().rev() {
            if self.holds(alternative, model)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn holds(&mut self, condition: Condition, model: usize) -> Solved<bool> {
        if let Some(&known) = self.truths.get(&(condition, model)) {
            return Ok(known);
        }
        let query = self.records[condition.0].query(&self.cubes[condition.0]);
        let example = query.example(&self.models[model], [], &mut self.simplifier.budget)?;
        self.truths.insert((condition, model), example.is_some());
        Ok(example.is_some())
    }

    fn prove(
        &mut self,
        condition: Condition,
        alternatives: &[Condition],
    ) -> Solved<Option<Vec<Condition>>> {
        let query = |it: &Condition| self.records[it.0].query(&self.cubes[it.0]);
        let question = Question {
            premise: query(&condition),
            alternatives: &alternatives.iter().map(query).collect::<Vec<_>>(),
            impossibilities: &self.impossibilities,
        };
        let Simplifier {
            signature, budget, ..
        } = &mut self.simplifier;
        let verdict = prover::decide(&question, signature, budget)?;
        let record = &mut self.records[condition.0];
        match verdict {
            Verdict::Proved(positions) => {
                let cover: Vec<Condition> = positions.iter().map(|&it| alternatives[it]).collect();
                record.covers.push(cover.clone());
                return Ok(Some(cover));
            }
            Verdict::Refuted(model) => {
                record.examples.push(self.models.len());
                self.models.push(model);
            }
            Verdict::Undecided => record.doubts.push(alternatives.to_vec()),
        }
        Ok(None)
    }
}

impl Record {
    fn query(&self, cube: &Cube) -> &Query {
        self.query.get_or_init(|| Query::new(cube))
    }
}
