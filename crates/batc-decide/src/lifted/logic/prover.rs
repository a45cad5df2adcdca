//! Proves that a cube implies a disjunction of others, or finds a state where it does not.
//!
//! The question is put to a SAT solver a little at a time. Each assignment that it finds is read
//! as a model, and whatever that model gets wrong adds clauses: an instance of a universal claim,
//! new objects for an existential one, or a law of equality. Every clause follows from the
//! question, so a contradiction is a proof. First-order logic being undecidable, it may give up.

use batsat::{BasicSolver, Lit, SolverInterface, lbool};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::equality::{Atom, Classes, Fact};
use super::{Budget, Element, Literal, Model, Predicate, Query, Signature};
use crate::lifted::Solved;

const WORK_AN_ATOM: usize = 2;
const MOST_ROUNDS: usize = 1000;
/// A candidate that gets its own claims wrong says little about the alternatives, so it is tried
/// on them only once in this many rounds.
const PATIENCE: usize = 4;
const MOST_OBJECTS: usize = 48;
/// Objects this far down a chain of "for all there is" are first taken to be earlier ones, so
/// that a model can close up rather than grow for ever.
const CLOSING_GENERATION: usize = 3;
/// Stands for a variable that a claim does not mention.
const UNUSED: Element = Element::MAX;

pub struct Question<'q> {
    pub premise: &'q Query,
    pub alternatives: &'q [&'q Query],
    pub impossibilities: &'q [Query],
}

pub enum Verdict {
    /// The alternatives at these positions are enough.
    Proved(Vec<usize>),
    Refuted(Model),
    Undecided,
}

/// That a query holds, or that it fails, wherever `guard` is true.
struct Claim<'q> {
    query: &'q Query,
    outer: Vec<Element>,
    guard: Lit,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Fails,
    Holds,
    /// It holds of objects that were made for it.
    Witnessed,
}

/// An object that was made to witness a claim.
struct Witness {
    claim: usize,
    generation: usize,
}

/// What an assignment says. Witnesses of claims that it does not make are left out.
struct Candidate {
    model: Model,
    classes: Classes,
    /// One for each object that has no name.
    witnesses: Vec<Element>,
    claims_made: Vec<usize>,
}

struct Prover<'q> {
    solver: BasicSolver,
    truth: Lit,
    name_count: usize,
    atoms: IndexMap<Atom, Lit, FxBuildHasher>,
    claims: Vec<Claim<'q>>,
    witnesses: Vec<Witness>,
    guards: FxHashMap<(*const Query, Vec<Element>), Lit>,
    instances: FxHashSet<(Lit, usize, Vec<Element>)>,
    /// The alternatives in play, by position, each with the assumption that it fails.
    denials: IndexMap<usize, Lit, FxBuildHasher>,
    /// Assumptions that close up the model. No proof may rest on one.
    hopes: Vec<Lit>,
}

pub fn decide(question: &Question, signature: &Signature, budget: &mut Budget) -> Solved<Verdict> {
    let mut prover = Prover::new(signature);
    prover.claim(question.premise, &[], prover.truth, Kind::Holds);
    prover.witness(0);
    for query in question.impossibilities {
        prover.claim(query, &[], prover.truth, Kind::Fails);
    }
    for round in 1..=MOST_ROUNDS {
        let size = prover.atoms.len() + prover.claims.len() + question.alternatives.len();
        budget.spend(WORK_AN_ATOM * size)?;
        if let Some(enough) = prover.contradiction() {
            return Ok(Verdict::Proved(enough));
        }
        let Some(candidate) = prover.candidate() else {
            continue;
        };
        if candidate.witnesses.len() > MOST_OBJECTS + question.premise.own.len() {
            break;
        }
        let has_repaired = prover.repair_claims(&candidate, budget)?;
        if has_repaired && round % PATIENCE != 0 {
            continue;
        }
        if !prover.deny_one(question.alternatives, &candidate, budget)? && !has_repaired {
            return Ok(Verdict::Refuted(candidate.model));
        }
    }
    Ok(Verdict::Undecided)
}

impl<'q> Prover<'q> {
    fn new(signature: &Signature) -> Self {
        let mut solver = BasicSolver::default();
        let truth = proposition(&mut solver);
        solver.add_clause_reuse(&mut vec![truth]);
        let memberships = signature.memberships.iter().map(|&(range, name)| Atom {
            predicate: Predicate::Is(range),
            elements: [name.index() as Element].into_iter().collect(),
        });
        Self {
            solver,
            truth,
            name_count: signature.name_count,
            atoms: memberships.map(|atom| (atom, truth)).collect(),
            claims: Vec::new(),
            witnesses: Vec::new(),
            guards: FxHashMap::default(),
            instances: FxHashSet::default(),
            denials: IndexMap::default(),
            hopes: Vec::new(),
        }
    }

    /// The denials that the clauses contradict. Without any, the solver holds an assignment.
    fn contradiction(&mut self) -> Option<Vec<usize>> {
        loop {
            let assumed: Vec<Lit> = self.denials.values().chain(&self.hopes).copied().collect();
            if self.solver.solve_limited(&assumed) != lbool::FALSE {
                return None;
            }
            let core = self.solver.unsat_core();
            let is_blamed = |assumption: &Lit| core.iter().any(|it| it.var() == assumption.var());
            let Some(dashed) = self.hopes.iter().rposition(is_blamed) else {
                let blamed = self.denials.iter().filter(|(_, it)| is_blamed(it));
                return Some(blamed.map(|(&position, _)| position).collect());
            };
            self.hopes.remove(dashed);
        }
    }

    /// The assignment as a model, or `None` if it broke a law of equality, now added.
    fn candidate(&mut self) -> Option<Candidate> {
        let is_true = |it: Lit| self.solver.value_lit(it) == lbool::TRUE;
        let is_made = |claim: &Claim, is_present: &[bool]| {
            is_true(claim.guard) && self.are_present(&claim.outer, is_present)
        };
        let mut is_present = Vec::new();
        for witness in &self.witnesses {
            is_present.push(is_made(&self.claims[witness.claim], &is_present));
        }
        let atoms = self.atoms.iter();
        let facts: Vec<Fact> = atoms
            .filter(|(atom, _)| self.are_present(&atom.elements, &is_present))
            .map(|(atom, &proposition)| Fact {
                atom,
                proposition,
                is_true: is_true(proposition),
            })
            .collect();
        let classes = Classes::new(&facts);
        let laws = classes.broken_laws(&facts, self.name_count);
        if !laws.is_empty() {
            laws.into_iter().for_each(|it| self.add_clause(it));
            return None;
        }
        let claims = 0..self.claims.len();
        let elements = (self.name_count as Element..).zip(&is_present);
        let leaders = elements.filter(|&(it, &is_present)| is_present && classes.leader(it) == it);
        let witnesses = leaders.map(|(it, _)| it).collect();
        Some(Candidate {
            model: classes.model(&facts),
            classes,
            claims_made: claims
                .filter(|&it| is_made(&self.claims[it], &is_present))
                .collect(),
            witnesses,
        })
    }

    fn are_present(&self, elements: &[Element], is_present: &[bool]) -> bool {
        let mut witnesses = elements.iter().filter_map(|&it| self.witness_number(it));
        witnesses.all(|it| is_present[it])
    }

    fn witness_number(&self, element: Element) -> Option<usize> {
        let number = (element as usize).checked_sub(self.name_count);
        number.filter(|_| element != UNUSED)
    }

    /// Adds clauses for each claim that the candidate makes and gets wrong, if there is one.
    fn repair_claims(&mut self, candidate: &Candidate, budget: &mut Budget) -> Solved<bool> {
        let mut has_repaired = false;
        for &index in &candidate.claims_made {
            let claim = &self.claims[index];
            if claim.kind == Kind::Witnessed {
                continue;
            }
            let outer = claim.outer.iter().map(|&it| candidate.classes.leader(it));
            match (
                claim.kind,
                claim.query.example(&candidate.model, outer, budget)?,
            ) {
                (Kind::Fails, Some(mut bindings)) => {
                    bindings[..claim.outer.len()].copy_from_slice(&claim.outer);
                    has_repaired |= self.instantiate(claim.query, claim.guard, index, &bindings);
                }
                (Kind::Holds, None) => {
                    let first_new = self.witnesses.len();
                    self.witness(index);
                    self.hope_to_close(first_new, candidate);
                    has_repaired = true;
                }
                _ => {}
            }
        }
        Ok(has_repaired)
    }

    /// Rules out one way in which the candidate satisfies an alternative, if there is one.
    fn deny_one(
        &mut self,
        alternatives: &[&'q Query],
        candidate: &Candidate,
        budget: &mut Budget,
    ) -> Solved<bool> {
        for (position, query) in alternatives.iter().enumerate() {
            if let Some(bindings) = query.example(&candidate.model, [], budget)? {
                let entry = self.denials.entry(position);
                let denial = *entry.or_insert_with(|| proposition(&mut self.solver));
                if self.instantiate(query, denial, position, &bindings) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Says that where `guard` is true the query fails of these objects, unless that was said.
    /// `source` tells apart the queries under one guard.
    fn instantiate(
        &mut self,
        query: &'q Query,
        guard: Lit,
        source: usize,
        bindings: &[Element],
    ) -> bool {
        let bindings = &bindings[..query.own.end];
        if !self.instances.insert((guard, source, bindings.to_vec())) {
            return false;
        }
        let mut clause = vec![!guard];
        clause.extend(query.literals.iter().map(|it| !self.ground(it, bindings)));
        let exclusions = query.exclusions.iter();
        clause.extend(exclusions.map(|it| self.guard_of_holding(it, bindings)));
        self.add_clause(clause);
        true
    }

    /// A proposition that is true only if the query holds. Instances that agree on the variables
    /// that it mentions share one, so what the solver learns of it serves them all.
    fn guard_of_holding(&mut self, query: &'q Query, bindings: &[Element]) -> Lit {
        let outer = query.relevant(bindings, UNUSED);
        let key = (std::ptr::from_ref(query), outer);
        if let Some(&known) = self.guards.get(&key) {
            return known;
        }
        // Trying true first makes a candidate escape every instance that it can, and not just
        // the last, so far fewer are needed.
        let guard = Lit::new(self.solver.new_var(lbool::TRUE, true), true);
        self.claim(query, &key.1, guard, Kind::Holds);
        self.guards.insert(key, guard);
        guard
    }

    /// Makes objects of which the claim's query holds.
    fn witness(&mut self, claim: usize) {
        self.claims[claim].kind = Kind::Witnessed;
        let Claim { query, guard, .. } = self.claims[claim];
        let mut bindings = self.claims[claim].outer.clone();
        let parents = bindings.iter().filter_map(|&it| self.witness_number(it));
        let eldest = parents.map(|it| self.witnesses[it].generation).max();
        let generation = 1 + eldest.unwrap_or(0);
        for _ in query.own.clone() {
            bindings.push((self.name_count + self.witnesses.len()) as Element);
            self.witnesses.push(Witness { claim, generation });
        }
        for literal in &query.literals {
            let holds = self.ground(literal, &bindings);
            self.add_clause(vec![!guard, holds]);
        }
        for exclusion in &query.exclusions {
            self.claim(exclusion, &bindings, guard, Kind::Fails);
        }
    }

    /// Assumes that each late witness from `first_new` on is one that the candidate has.
    fn hope_to_close(&mut self, first_new: usize, candidate: &Candidate) {
        let element = |number: usize| (self.name_count + number) as Element;
        let late = (first_new..self.witnesses.len())
            .filter(|&it| self.witnesses[it].generation >= CLOSING_GENERATION);
        for new in late.map(element).collect::<Vec<_>>() {
            let hope = proposition(&mut self.solver);
            let mut clause = vec![!hope];
            clause.extend(
                candidate
                    .witnesses
                    .iter()
                    .map(|&old| self.equality(old, new)),
            );
            self.add_clause(clause);
            self.hopes.push(hope);
        }
    }

    fn claim(&mut self, query: &'q Query, outer: &[Element], guard: Lit, kind: Kind) {
        self.claims.push(Claim {
            query,
            outer: outer.to_vec(),
            guard,
            kind,
        });
    }

    fn ground(&mut self, literal: &Literal, bindings: &[Element]) -> Lit {
        let atom = Atom {
            predicate: literal.predicate,
            elements: literal
                .terms
                .iter()
                .map(|it| it.element(bindings))
                .collect(),
        };
        let proposition = match atom.predicate {
            Predicate::Equal => self.equality(atom.elements[0], atom.elements[1]),
            _ => self.atom(atom),
        };
        proposition ^ literal.is_negated
    }

    fn equality(&mut self, a: Element, b: Element) -> Lit {
        let (low, high) = (a.min(b), a.max(b));
        if low == high || self.witness_number(high).is_none() {
            return self.truth ^ (low != high);
        }
        self.atom(Atom {
            predicate: Predicate::Equal,
            elements: [low, high].into_iter().collect(),
        })
    }

    fn atom(&mut self, atom: Atom) -> Lit {
        let entry = self.atoms.entry(atom);
        *entry.or_insert_with(|| proposition(&mut self.solver))
    }

    fn add_clause(&mut self, mut clause: Vec<Lit>) {
        self.solver.add_clause_reuse(&mut clause);
    }
}

/// The solver tries false first, which keeps models small.
fn proposition(solver: &mut BasicSolver) -> Lit {
    Lit::new(solver.new_var(lbool::FALSE, true), true)
}
