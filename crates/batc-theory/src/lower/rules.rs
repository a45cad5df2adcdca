//! Indirect effects, as rounds unrolled over an action's direct effects.

use std::sync::Arc;

use batc_syntax::Diagnostic;
use indexmap::IndexMap;

use super::choice::Direct;
use crate::{Builder, Expr, ExprMap, ExprSet, Op, SiteId, Theory};

/// Rounds allowed beyond two for each state variable that a rule has set.
const SPARE_ROUNDS: usize = 8;
/// The same, where a rule computes a number from its old value, as a counter does.
const SPARE_COUNTING_ROUNDS: usize = 256;

#[derive(Clone, Copy, Debug)]
pub struct GroundRule {
    condition: Expr,
    target: Expr,
    value: Expr,
    conflict: SiteId,
    restless: SiteId,
}

/// A rule that may fire in some round, over the state before the action.
struct Firing {
    rule: GroundRule,
    fires: Expr,
    value: Expr,
}

impl Theory {
    pub(super) fn apply_rules(&mut self, direct: &mut Direct) -> Result<(), Diagnostic> {
        let rules = self.ground_rules()?;
        let mut held: Vec<Expr> = rules.iter().map(|rule| rule.condition).collect();
        let mut targets = ExprSet::default();
        let mut spare_rounds = SPARE_ROUNDS;
        for round in 0.. {
            let firings = self.firings(&rules, &mut held, &direct.values);
            targets.extend(firings.iter().map(|it| it.rule.target));
            if firings.iter().any(|it| self.counts(it.rule)) {
                spare_rounds = SPARE_COUNTING_ROUNDS;
            }
            if firings.is_empty() || round > 2 * targets.len() + spare_rounds {
                let checks = firings
                    .iter()
                    .map(|it| self.failing_where(it.fires, it.rule.restless));
                direct.checks.extend(checks);
                break;
            }
            self.fire(&firings, direct);
        }
        Ok(())
    }

    fn counts(&self, rule: GroundRule) -> bool {
        let read = self.arena.find(&[rule.value], crate::Contents::STATE);
        read.contains(&rule.target) && self.sort_of(rule.target) == crate::Sort::Real
    }

    /// The rules whose conditions may have come true. `held` moves on to the present round.
    fn firings(
        &mut self,
        rules: &[GroundRule],
        held: &mut [Expr],
        values: &IndexMap<Expr, Expr>,
    ) -> Vec<Firing> {
        let state: ExprMap<Expr> = values.iter().map(|(&atom, &value)| (atom, value)).collect();
        let roots: Vec<Expr> = rules
            .iter()
            .flat_map(|rule| [rule.condition, rule.value])
            .collect();
        let now = self.arena.substitute(&roots, &state);
        let mut firings = Vec::new();
        for ((&rule, &[holds, value]), held) in rules.iter().zip(now.as_chunks().0).zip(held) {
            let was_false = self.arena.not(std::mem::replace(held, holds));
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
            direct
                .checks
                .push(self.failing_where(conflict, rule.conflict));
        }
    }

    fn failing_where(&mut self, test: Expr, site: SiteId) -> Expr {
        let failure = self.arena.make(Op::Checked(site), &[Expr::NAN]);
        self.arena.select(test, failure, Expr::ZERO)
    }

    fn ground_rules(&mut self) -> Result<Arc<[GroundRule]>, Diagnostic> {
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
        Ok(Arc::clone(self.grounding.rules.insert(ground.into())))
    }
}
