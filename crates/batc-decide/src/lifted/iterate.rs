//! Value iteration over case statements.

use batc_infer::Error;
use batc_syntax::Diagnostic;

use super::Solved;
use super::domain::{Chance, Domain};
use super::logic::Condition;
use super::maximise::{Addend, Sum, maximise};
use super::survival::Survival;
use super::table::{ROUNDING, Table, Worth};

/// With no horizon, iteration ends when no value can be further than this from its limit. It is
/// relative to the rewards and costs if they are all below 1.
const TOLERANCE: f64 = 1e-7;
/// Checking this many comparisons costs one unit of the budget.
const COMPARISONS_A_UNIT: usize = 32;

pub struct Iteration<'d, 't> {
    domain: &'d mut Domain<'t>,
    discount: f64,
    reward: Addend,
    /// The greatest size of a reward or a cost.
    scale: f64,
    pub table: Table,
    pub count: u64,
    /// No state's value changed by more than this in the last step.
    pub residual: f64,
    /// Whether the last step left the conditions as they were.
    is_steady: bool,
}

impl<'d, 't> Iteration<'d, 't> {
    /// The values with no action to go, which are the reward's.
    pub fn new(domain: &'d mut Domain<'t>, discount: f64) -> Solved<Self> {
        let as_sum = |conditions: &[Condition], value| Sum {
            action: None,
            addends: vec![Addend::only_where(conditions, value)],
        };
        let pieces = domain.reward()?;
        let sums: Vec<Sum> =
            (pieces.iter().map(|it| as_sum(&it.conditions, it.values[0]))).collect();
        let table = exhaustive(maximise(&mut domain.conditions, &sums, &Table::default())?)?;
        let cases = table.levels.iter().flat_map(|level| {
            let worth = Worth::Fixed(level.value);
            level.conditions.iter().map(move |&it| (it, worth))
        });
        let costs = domain.scenarios.iter().map(|it| it.cost);
        let scale = greatest_size(costs.chain(table.values()));
        Ok(Self {
            domain,
            discount,
            reward: Addend {
                weight: 1.0,
                cases: cases.collect(),
            },
            scale,
            table,
            count: 0,
            residual: f64::INFINITY,
            is_steady: false,
        })
    }

    pub fn tolerance(&self) -> f64 {
        TOLERANCE * self.scale.min(1.0)
    }

    pub fn run_to_horizon(&mut self, horizon: u64) -> Solved<()> {
        let mut survival = Survival::at_the_horizon(self.domain)?;
        while self.count < horizon {
            if self.count > 0 {
                survival.step_back(self.domain)?;
            }
            self.step(&survival)?;
            let rounding = ROUNDING * greatest_size(self.table.values());
            if self.is_steady && (self.residual == 0.0 || self.distance_to_limit() < rounding) {
                break;
            }
        }
        Ok(())
    }

    /// The discount must be below 1.
    pub fn run_to_limit(&mut self) -> Solved<()> {
        let survival = Survival::for_ever(self.domain)?;
        // The first step changes a value by a cost and a discounted reward at most, and each
        // step after it by at most the discount times the last change.
        let mut most = 2.0 * self.scale;
        loop {
            self.step(&survival)?;
            self.residual = self.residual.min(most);
            if self.distance_to_limit() <= self.tolerance() {
                return Ok(());
            }
            most = self.discount * self.residual;
        }
    }

    fn distance_to_limit(&self) -> f64 {
        self.residual * self.discount / (1.0 - self.discount)
    }

    fn step(&mut self, survival: &Survival) -> Solved<()> {
        let later = self.table.values();
        let work = 1 + self.table.comparisons.len() / COMPARISONS_A_UNIT;
        self.domain.conditions.simplifier.budget.spend(work)?;
        if !(self.is_steady && self.table.replay()) {
            let sums = self.action_values(survival)?;
            let table = exhaustive(maximise(&mut self.domain.conditions, &sums, &self.table)?)?;
            self.is_steady = survival.is_settled && table.has_conditions_of(&self.table);
            self.table = table;
        }
        let changes = (self.table.levels.iter().zip(later)).map(|(level, it)| level.value - it);
        self.residual = match self.is_steady {
            true => greatest_size(changes),
            false => f64::INFINITY,
        };
        self.count += 1;
        Ok(())
    }

    /// For each scenario: the reward, less the cost, plus the discounted mean of what follows.
    fn action_values(&mut self, survival: &Survival) -> Solved<Vec<Sum>> {
        let mut sums = Vec::new();
        for scenario in self.domain.scenarios.clone() {
            let possible = Addend::only_where(&scenario.conditions, -scenario.cost);
            let mut addends = vec![possible, self.reward.clone()];
            for &chance in &scenario.chances {
                addends.push(self.value_after(chance)?);
            }
            addends.extend(survival.restriction(self.domain, &scenario)?);
            let action = Some(scenario.action);
            sums.push(Sum { action, addends });
        }
        let mut addends = survival.giving_up(self.domain)?.to_vec();
        addends.push(self.reward.clone());
        sums.push(Sum {
            action: None,
            addends,
        });
        Ok(sums)
    }

    fn value_after(&mut self, chance: Chance) -> Solved<Addend> {
        let mut cases = Vec::new();
        for (index, level) in self.table.levels.iter().enumerate() {
            let mut before = Vec::new();
            for &after in &level.conditions {
                before.extend(self.domain.regress(after, chance)?);
            }
            before.sort_by_key(|&it| self.domain.conditions.cube(it).size());
            cases.extend(before.into_iter().map(|it| (it, Worth::Later(index))));
        }
        Ok(Addend {
            weight: self.discount * chance.probability,
            cases,
        })
    }
}

/// Every state has a value, so the last level needs no condition.
fn exhaustive(mut table: Table) -> Solved<Table> {
    if table.levels.iter().any(|it| !it.value.is_finite()) {
        let error = Diagnostic::new("a value is too large for double precision");
        return Err(Error::NoAnswer(error));
    }
    if let Some(last) = table.levels.last_mut() {
        last.conditions = vec![Condition::TRUE];
    }
    Ok(table)
}

fn greatest_size(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().map(f64::abs).fold(0.0, f64::max)
}
