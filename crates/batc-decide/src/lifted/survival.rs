//! Dead ends. A run that tries an impossible action fails and keeps its reward, and a choice that
//! can still succeed beats one that cannot, whatever their values.

use super::Solved;
use super::domain::{Chance, Domain, Scenario};
use super::logic::Condition;
use super::maximise::{Addend, Sum, maximise};
use super::table::Table;

/// A disjunction of closed conditions.
type States = Vec<Condition>;

pub struct Survival {
    /// Where a run can end itself by an impossible action. Empty if no run need ever fail.
    obstacles: States,
    /// The states that can succeed after the next action, and before it.
    after: States,
    before: States,
    pub is_settled: bool,
}

impl Survival {
    /// With one action to go.
    pub fn at_the_horizon(domain: &mut Domain) -> Solved<Self> {
        let everywhere = vec![Condition::TRUE];
        let can_act = predecessors(domain, &everywhere)?;
        let is_settled = includes(domain, &can_act, &everywhere)?;
        Ok(Self {
            obstacles: if is_settled {
                Vec::new()
            } else {
                domain.obstacles()?
            },
            after: everywhere,
            before: can_act,
            is_settled,
        })
    }

    /// With no horizon, a run succeeds by going on for ever.
    pub fn for_ever(domain: &mut Domain) -> Solved<Self> {
        let mut survival = Self::at_the_horizon(domain)?;
        while !survival.is_settled {
            survival.step_back(domain)?;
        }
        Ok(survival)
    }

    /// Moves one action further from the horizon.
    pub fn step_back(&mut self, domain: &mut Domain) -> Solved<()> {
        if self.is_settled {
            return Ok(());
        }
        self.after = self.before.clone();
        let earlier = predecessors(domain, &self.after)?;
        self.is_settled = includes(domain, &earlier, &self.after)?;
        if !self.is_settled {
            self.before = earlier;
        }
        Ok(())
    }

    /// Allows a run to end here, where it must fail anyway and has an impossible action to try.
    pub fn giving_up(&self, domain: &mut Domain) -> Solved<[Addend; 2]> {
        let doomed = domain.conditions.none_of(&self.before)?;
        Ok([doomed.as_slice(), &self.obstacles].map(|it| Addend::only_where(it, 0.0)))
    }

    /// Allows the action where it can succeed, and where none can.
    pub fn restriction(&self, domain: &mut Domain, scenario: &Scenario) -> Solved<Option<Addend>> {
        if self.after.contains(&Condition::TRUE) || self.after.is_empty() {
            return Ok(None);
        }
        let mut allowed = leading_into(domain, &self.after, &scenario.chances)?;
        allowed.extend(domain.conditions.none_of(&self.before)?);
        Ok(Some(Addend::only_where(&allowed, 0.0)))
    }
}

/// The states from which some action may lead into `states`.
fn predecessors(domain: &mut Domain, states: &[Condition]) -> Solved<States> {
    let mut sums = Vec::new();
    for scenario in domain.scenarios.clone() {
        let leads = leading_into(domain, states, &scenario.chances)?;
        let addends = [&scenario.conditions, &leads].map(|it| Addend::only_where(it, 0.0));
        let addends = addends.to_vec();
        let action = Some(scenario.action);
        sums.push(Sum { action, addends });
    }
    Ok(maximise(&mut domain.conditions, &sums, &Table::default())?.conditions())
}

fn leading_into(
    domain: &mut Domain,
    states: &[Condition],
    chances: &[Chance],
) -> Solved<Vec<Condition>> {
    let mut conditions = Vec::new();
    for &chance in chances {
        for &after in states {
            conditions.extend(domain.regress(after, chance)?);
        }
    }
    Ok(conditions)
}

fn includes(domain: &mut Domain, whole: &[Condition], part: &[Condition]) -> Solved<bool> {
    for &condition in part {
        if !domain.conditions.implies(condition, whole)? {
            return Ok(false);
        }
    }
    Ok(true)
}
