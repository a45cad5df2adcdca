//! A theory's actions and reward, as first-order case statements.

use batc_infer::Error;
use batc_syntax::{Diagnostic, Span};
use batc_theory::{Action, ActionId, Expr, Op, Theory};
use rustc_hash::FxHashMap;

use super::change::{self, Change};
use super::draws::is_distribution;
use super::logic::{Budget, Condition, Conditions, Signature};
use super::read::read;
use super::split::{Piece, split};
use super::write::Writer;
use super::{Solved, refusal};

pub struct Domain<'t> {
    pub theory: &'t mut Theory,
    pub conditions: Conditions,
    /// Together they hold exactly where an action is possible.
    pub scenarios: Vec<Scenario>,
    /// Each action, and when it is possible.
    preconditions: Vec<(ActionId, Expr)>,
    changes: Vec<Change>,
    regressions: FxHashMap<(Condition, usize), Vec<Condition>>,
}

/// States and arguments in which an action is possible, with one cost and one set of odds.
#[derive(Clone, Debug)]
pub struct Scenario {
    pub action: ActionId,
    pub conditions: Vec<Condition>,
    pub cost: f64,
    /// The likeliest first, and none impossible.
    pub chances: Vec<Chance>,
}

#[derive(Clone, Copy, Debug)]
pub struct Chance {
    action: ActionId,
    change: usize,
    pub probability: f64,
}

impl<'t> Domain<'t> {
    pub fn new(theory: &'t mut Theory, budget: Budget) -> Solved<Self> {
        let actions = agents_actions(theory)?;
        let signature = Signature::of(theory, &dynamics(theory));
        let mut domain = Self {
            theory,
            conditions: Conditions::new(signature, budget),
            scenarios: Vec::new(),
            preconditions: Vec::new(),
            changes: Vec::new(),
            regressions: FxHashMap::default(),
        };
        for action in actions {
            domain.add_scenarios(action)?;
        }
        Ok(domain)
    }

    /// The reward's cases, which are exclusive. Each has one value.
    pub fn reward(&mut self) -> Solved<Vec<Piece>> {
        let total = self.theory.arena.sum(self.theory.rewards.iter().copied());
        let total = self.theory.arena.strip_checks(&[total]);
        let pieces = split(self.theory, &mut self.conditions, Expr::TRUE, &total, &[])?;
        match pieces.iter().find(|it| !it.values[0].is_finite()) {
            Some(piece) => Err(self.mistake("the reward is not a finite number", piece, None)),
            None => Ok(pieces),
        }
    }

    /// The states and arguments from which `chance` leads to a state where `after` holds.
    pub fn regress(&mut self, after: Condition, chance: Chance) -> Solved<Vec<Condition>> {
        if let Some(known) = self.regressions.get(&(after, chance.change)) {
            return Ok(known.clone());
        }
        let test = Writer::new(self.theory).sentence(self.conditions.cube(after));
        let regressed = self.changes[chance.change].regress(self.theory, test);
        let mut before = vec![after];
        if regressed != test {
            let parameters = self.theory.open_call(chance.action).arguments;
            before = read(self.theory, &mut self.conditions, regressed, &parameters)?;
        }
        let key = (after, chance.change);
        self.regressions.insert(key, before.clone());
        Ok(before)
    }

    /// The states in which some action is impossible for some arguments.
    pub fn obstacles(&mut self) -> Solved<Vec<Condition>> {
        let mut states = Vec::new();
        for &(action, possible) in &self.preconditions {
            let impossible = self.theory.arena.not(possible);
            let parameters = self.theory.open_call(action).arguments;
            for condition in read(self.theory, &mut self.conditions, impossible, &parameters)? {
                states.push(self.conditions.for_some_arguments(condition));
            }
        }
        self.conditions.tidy(&states, &[])
    }

    fn add_scenarios(&mut self, action: ActionId) -> Solved<()> {
        let branches = change::branches(self.theory, action)?;
        let own = self.theory.action(action);
        let own = [own.possible, own.cost];
        let arena = &mut self.theory.arena;
        let own = arena.strip_checks(&own);
        let has_outcome = arena.any(branches.iter().map(|it| it.possible));
        let possible = arena.all([own[0], has_outcome]);
        self.preconditions.push((action, possible));
        let chances = branches.iter();
        let chances = chances.map(|it| arena.select(it.possible, it.probability, Expr::ZERO));
        let numbers: Vec<Expr> = [own[1]].into_iter().chain(chances).collect();
        let parameters = self.theory.open_call(action).arguments;
        let conditions = &mut self.conditions;
        for piece in split(self.theory, conditions, possible, &numbers, &parameters)? {
            self.check_numbers(action, &piece)?;
            self.scenarios.push(self.scenario(action, piece));
        }
        self.changes
            .extend(branches.into_iter().map(|it| it.change));
        Ok(())
    }

    /// `piece` has the cost, then the probabilities of the changes that are about to be added.
    fn scenario(&self, action: ActionId, piece: Piece) -> Scenario {
        let probabilities = &piece.values[1..];
        let total: f64 = probabilities.iter().sum();
        let numbered = (self.changes.len()..).zip(probabilities);
        let mut chances: Vec<Chance> = numbered
            .map(|(change, probability)| Chance {
                action,
                change,
                probability: probability / total,
            })
            .filter(|it| it.probability > 0.0)
            .collect();
        chances.sort_by(|a, b| b.probability.total_cmp(&a.probability));
        Scenario {
            action,
            cost: piece.values[0],
            conditions: piece.conditions,
            chances,
        }
    }

    fn check_numbers(&mut self, action: ActionId, piece: &Piece) -> Solved<()> {
        let (name, action) = (self.theory.action_name(action), self.theory.action(action));
        let (problem, site) = if !is_distribution(&piece.values[1..]) {
            let subject = format!("the probabilities of the possible outcomes of `{name}`");
            let problem = format!("{subject} must be at least 0 and sum to 1, but do not");
            (problem, action.choice_site)
        } else if !piece.values[0].is_finite() {
            (format!("the cost of `{name}` is not a finite number"), None)
        } else {
            return Ok(());
        };
        let place = site.map(|it| self.theory.vocabulary.sites[it.index()].span.clone());
        let place = place.or(action.span.clone());
        Err(self.mistake(&problem, piece, place))
    }

    /// A fault in some instance, which need not be one that the user had in mind.
    fn mistake(&mut self, problem: &str, piece: &Piece, place: Option<Span>) -> Error {
        let cube = self.conditions.cube(piece.conditions[0]);
        let mut error = Diagnostic::new(problem);
        let test = Writer::new(self.theory).sentence(cube);
        if test != Expr::TRUE {
            let example = refusal::one_line(self.theory, test);
            error = error.hint(format!("that happens where {example}")).hint(
                "`--lifted` allows for every state, and for objects that the theory does not name; \
                 plain `solve` visits only the states of one instance",
            );
        }
        Error::Input(place.iter().fold(error, Diagnostic::or_at))
    }
}

/// The actions that the agent chooses among, if the theory's dynamics can be lifted.
fn agents_actions(theory: &Theory) -> Solved<Vec<ActionId>> {
    if let Some(rule) = theory.rules.first() {
        let reason = "a rule may fire for as many rounds as there are objects";
        return Err(refusal::because(reason, Some(&rule.span)));
    }
    let mut actions: Vec<ActionId> = theory.action_ids().collect();
    actions.retain(|&it| theory.action(it).is_declared);
    if actions.is_empty() {
        let error = Diagnostic::new("there is no action to choose")
            .hint("list the agent's actions, as in (define-actions (load box truck) (wait))");
        return Err(Error::Input(error));
    }
    let is_used = |it: &(&String, &Action)| it.1.is_declared || it.1.is_outcome();
    let mut used = theory.actions.iter().filter(is_used);
    if let Some((name, action)) = used.find(|it| it.1.likelihood != Expr::ONE) {
        let reason = format!("`{name}` has a likelihood; give its outcomes with `define-choice`");
        return Err(refusal::because(&reason, action.span.as_ref()));
    }
    let is_typed = |parameter: Expr| match theory.arena.op(parameter) {
        Op::Variable(id) => theory.vocabulary.variable(id).range.is_some(),
        _ => false,
    };
    for &id in &actions {
        let action = theory.action(id);
        if !action.parameters.iter().all(|it| is_typed(it.variable)) {
            let reason = format!("`{}` takes a real argument", theory.action_name(id));
            return Err(refusal::because(&reason, action.span.as_ref()));
        }
    }
    Ok(actions)
}

/// Every expression that a condition can come from.
fn dynamics(theory: &Theory) -> Vec<Expr> {
    let mut roots = [theory.rewards.clone(), theory.clauses_of_actions()].concat();
    let parameters = theory.actions.values().flat_map(|it| &it.parameters);
    roots.extend(parameters.map(|it| it.variable));
    roots
}
