//! Indirect effects, as rounds unrolled over an action's direct effects while those are few.

use std::collections::BTreeSet;
use std::sync::Arc;

use batc_syntax::Diagnostic;

use super::choice::Direct;
use super::triggers::{Change, Triggers, changes};
use super::wiring::Wiring;
use crate::{Builder, Expr, ExprMap, ExprSet, Op, SiteId, Theory};

/// Rounds allowed beyond two for each state variable that a rule has set.
const SPARE_ROUNDS: usize = 8;
/// The same, where a rule computes a number from its old value, as a counter does.
const SPARE_COUNTING_ROUNDS: usize = 256;
/// Past both of these, the rules run as a network.
const MOST_UNROLLED_ROUNDS: usize = 6;
const MOST_UNROLLED_FIRINGS: usize = 128;

#[derive(Debug)]
pub struct GroundRules {
    rules: Vec<GroundRule>,
    triggers: Triggers,
}

#[derive(Clone, Copy, Debug)]
pub struct GroundRule {
    pub condition: Expr,
    pub target: Expr,
    pub value: Expr,
    pub conflict: SiteId,
    pub restless: SiteId,
}

/// A rule that may fire in some round, over the state before the action.
struct Firing {
    rule: GroundRule,
    fires: Expr,
    value: Expr,
}

/// The state variables that rules may have set so far.
#[derive(Default)]
struct Targets {
    first_values: ExprMap<Expr>,
    /// Whether one may have had two values, so that the rules might go round in circles.
    may_revert: bool,
}

/// Values over the state before the action. A state variable that is not listed is unchanged.
type State = ExprMap<Expr>;

impl Theory {
    pub(super) fn apply_rules(&mut self, direct: &mut Direct) -> Result<(), Diagnostic> {
        if self.rules.is_empty() {
            return Ok(());
        }
        let (rules, mut unrolled) = (self.ground_rules()?, direct.clone());
        let may_give_up = !self.grounding.spells_out_rules;
        if !self.unroll(&rules, &mut unrolled, may_give_up) {
            if let Some(wiring) = self.wiring(&rules, direct) {
                wiring.apply(&mut self.arena, direct);
                return Ok(());
            }
            unrolled = direct.clone();
            self.unroll(&rules, &mut unrolled, false);
        }
        *direct = unrolled;
        Ok(())
    }

    /// Does `work` with all rules unrolled, however long, so that its formulas can be printed.
    pub fn spelling_out_rules<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.grounding.spells_out_rules, true);
        let result = work(self);
        self.grounding.spells_out_rules = before;
        result
    }

    /// The network of all the rules that the direct effects may come to wake.
    fn wiring(&mut self, rules: &GroundRules, direct: &Direct) -> Option<Arc<Wiring>> {
        let (mut pending, mut reached) = (
            Vec::from_iter(direct.values.keys().copied()),
            BTreeSet::new(),
        );
        while let Some(variable) = pending.pop() {
            let woken = rules
                .triggers
                .readers(variable)
                .filter(|&it| reached.insert(it));
            pending.extend(woken.map(|it| rules.rules[it].target));
        }
        let positions = Vec::from_iter(reached);
        if let Some(known) = self.grounding.wirings.get(&positions) {
            return known.clone();
        }
        let reached: Vec<GroundRule> = positions.iter().map(|&it| rules.rules[it]).collect();
        let targets: ExprSet = reached.iter().map(|it| it.target).collect();
        let spare_rounds = match reached.iter().any(|&it| self.counts(it)) {
            true => SPARE_COUNTING_ROUNDS,
            false => SPARE_ROUNDS,
        };
        let wiring = self
            .wire(&reached, 2 * targets.len() + spare_rounds)
            .map(Arc::new);
        self.grounding.wirings.insert(positions, wiring.clone());
        wiring
    }

    /// False if it gave up.
    fn unroll(&mut self, rules: &GroundRules, direct: &mut Direct, may_give_up: bool) -> bool {
        let (mut before, mut targets) = (State::default(), Targets::default());
        let mut touched: ExprSet = direct.values.keys().copied().collect();
        let (mut spare_rounds, mut firing_count) = (SPARE_ROUNDS, 0);
        for round in 0.. {
            let now: State = direct.values.iter().map(|(&it, &new)| (it, new)).collect();
            let woken = rules
                .triggers
                .woken_by(&self.moves(&touched, &before, &now));
            let woken: Vec<GroundRule> = woken.into_iter().map(|it| rules.rules[it]).collect();
            let firings = self.firings(&woken, &before, &now);
            for firing in &firings {
                let first = targets.first_values.entry(firing.rule.target);
                targets.may_revert |= *first.or_insert(firing.value) != firing.value;
                if self.counts(firing.rule) {
                    spare_rounds = SPARE_COUNTING_ROUNDS;
                }
            }
            // A round follows only one that changed something, and each target changes once at most.
            let target_count = targets.first_values.len();
            if firings.is_empty() || !targets.may_revert && round > target_count {
                break;
            }
            firing_count += firings.len();
            if may_give_up && round > MOST_UNROLLED_ROUNDS && firing_count > MOST_UNROLLED_FIRINGS {
                return false;
            }
            if round > 2 * target_count + spare_rounds {
                let checks = firings
                    .iter()
                    .map(|it| self.failing_where(it.fires, it.rule.restless));
                direct.checks.extend(checks);
                break;
            }
            self.fire(&firings, direct);
            touched = firings.iter().map(|it| it.rule.target).collect();
            before = now;
        }
        true
    }

    fn moves(&self, touched: &ExprSet, before: &State, now: &State) -> Vec<Change> {
        let moves_of = |atom: &Expr| {
            let value_in = |state: &State| *state.get(atom).unwrap_or(atom);
            changes(&self.arena, *atom, value_in(before), value_in(now))
        };
        touched.iter().flat_map(moves_of).collect()
    }

    fn counts(&self, rule: GroundRule) -> bool {
        let read = self.arena.find(&[rule.value], crate::Contents::STATE);
        read.contains(&rule.target) && self.sort_of(rule.target) == crate::Sort::Real
    }

    /// Those of `rules` whose conditions may have come true.
    fn firings(&mut self, rules: &[GroundRule], before: &State, now: &State) -> Vec<Firing> {
        let conditions: Vec<Expr> = rules.iter().map(|rule| rule.condition).collect();
        let held = self.arena.substitute(&conditions, before);
        let roots: Vec<Expr> = rules
            .iter()
            .flat_map(|rule| [rule.condition, rule.value])
            .collect();
        let now = self.arena.substitute(&roots, now);
        let mut firings = Vec::new();
        for ((&rule, &[holds, value]), held) in rules.iter().zip(now.as_chunks().0).zip(held) {
            let was_false = self.arena.not(held);
            let fires = self.arena.all([holds, was_false]);
            if fires != Expr::FALSE {
                firings.push(Firing { rule, fires, value });
            }
        }
        firings
    }

    fn fire(&mut self, firings: &[Firing], direct: &mut Direct) {
        let mut already_set = ExprMap::<Expr>::default();
        for &Firing { rule, fires, value } in firings {
            let current = direct.values.entry(rule.target).or_insert(rule.target);
            let is_set = already_set.entry(rule.target).or_insert(Expr::FALSE);
            let builder = Builder::new(&mut self.arena);
            let [fires, value, old, earlier] =
                [fires, value, *current, *is_set].map(|it| builder.term(it));
            let conflict = (fires & earlier & !value.equals(old)).expr;
            (*current, *is_set) = (fires.select(value, old).expr, (earlier | fires).expr);
            if conflict != Expr::FALSE {
                direct
                    .checks
                    .push(self.failing_where(conflict, rule.conflict));
            }
        }
    }

    fn failing_where(&mut self, test: Expr, site: SiteId) -> Expr {
        let failure = self.arena.make(Op::Checked(site), &[Expr::NAN]);
        self.arena.select(test, failure, Expr::ZERO)
    }

    fn ground_rules(&mut self) -> Result<Arc<GroundRules>, Diagnostic> {
        if let Some(rules) = &self.grounding.rules {
            return Ok(Arc::clone(rules));
        }
        let mut ground = Vec::new();
        for rule in self.rules.clone() {
            for target in self.atoms_matching(&rule.pattern, &ExprMap::default()) {
                let mut bindings = ExprMap::default();
                let fits = self.match_pattern(&rule.pattern, target, &mut bindings);
                let instance = self
                    .arena
                    .substitute(&[rule.condition, rule.value], &bindings);
                let condition = self.arena.all([fits, instance[0]]);
                let name = self.spell(target);
                ground.push(GroundRule {
                    condition: self.ground(condition)?,
                    target,
                    value: self.ground(instance[1])?,
                    conflict: self
                        .vocabulary
                        .add_site(&rule.span, format!("rules give `{name}` two values")),
                    restless: self.vocabulary.add_site(
                        &rule.span,
                        format!("the rules for `{name}` never settle, or take too many rounds"),
                    ),
                });
            }
        }
        let rules = GroundRules {
            triggers: Triggers::new(&self.arena, ground.iter().map(|it| it.condition)),
            rules: ground,
        };
        Ok(Arc::clone(self.grounding.rules.insert(Arc::new(rules))))
    }
}
