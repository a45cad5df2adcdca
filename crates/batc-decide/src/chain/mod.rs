//! Markov chains: how often a run visits each state before it ends.

mod components;
mod factors;

use batc_infer::Watch;

pub use components::Components;
pub use factors::Factors;

/// The share of the mass that iteration may leave unaccounted for.
const RESIDUE: f64 = 1e-16;
/// A direct solution is always worth this many operations.
pub const CHEAP: usize = 1 << 20;
/// Setting one up costs about this many operations for each edge.
pub const SETUP: usize = 512;

#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed(4))]
pub struct Edge {
    pub target: u32,
    pub chance: f64,
}

impl Edge {
    pub fn scaled(self, factor: f64) -> Self {
        Self {
            chance: self.chance * factor,
            ..self
        }
    }
}

#[inline]
pub fn weighted_sum(edges: &[Edge], values: &[f64]) -> f64 {
    let terms = edges
        .iter()
        .map(|edge| edge.chance * values[edge.target as usize]);
    terms.fold(0.0, |sum, term| sum + term)
}

/// Work that may still be done, counted in steps through an edge.
#[derive(Clone, Debug)]
pub struct Allowance {
    pub work: usize,
    pub watch: Watch,
}

impl Allowance {
    pub fn spend(&mut self, work: usize) -> Option<()> {
        self.work = self.work.checked_sub(work)?;
        (!self.watch.is_cancelled()).then_some(())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Chain {
    /// Where each state's edges end.
    ends: Vec<u32>,
    edges: Vec<Edge>,
    /// The chance that a run ends in each state.
    leaks: Vec<f64>,
}

/// Where the runs from a start go.
pub struct Traffic {
    /// The expected visits to each state that is in no trap.
    pub visits: Vec<f64>,
    pub traps: Vec<Trap>,
}

/// States that all lead to each other, and that no run leaves.
pub struct Trap {
    pub states: Vec<u32>,
    /// The chance of entering it.
    pub mass: f64,
}

impl Chain {
    pub fn push(&mut self, edges: impl Iterator<Item = Edge>, leak: f64) {
        self.edges.extend(edges);
        self.ends.push(self.edges.len() as u32);
        self.leaks.push(leak);
    }

    pub fn state_count(&self) -> usize {
        self.ends.len()
    }

    pub fn size(&self) -> usize {
        self.state_count() + self.edges.len()
    }

    #[inline]
    fn edges_of(&self, state: u32) -> &[Edge] {
        let start = state.checked_sub(1).map_or(0, |it| self.ends[it as usize]);
        &self.edges[start as usize..self.ends[state as usize] as usize]
    }

    pub fn components(&self, roots: impl IntoIterator<Item = u32>) -> Components {
        let successors = |state| self.edges_of(state).iter().map(|edge| edge.target);
        Components::new(self.state_count(), roots, successors)
    }

    /// The components that `roots` lead to and that no run leaves, each in rising order.
    pub fn closed_components(&self, roots: impl IntoIterator<Item = u32>) -> Vec<Vec<u32>> {
        let mut numbers = vec![usize::MAX; self.state_count()];
        let mut closed = Vec::new();
        for (number, states) in self.components(roots).iter().enumerate() {
            states.iter().for_each(|&it| numbers[it as usize] = number);
            let stays = |&state: &u32| {
                let mut edges = self.edges_of(state).iter();
                self.leaks[state as usize] == 0.0
                    && edges.all(|it| numbers[it.target as usize] == number)
            };
            if states.iter().all(stays) {
                closed.push(sorted(states));
            }
        }
        closed
    }

    /// `None` if the allowance runs out.
    pub fn traffic(&self, start: &[Edge], allowance: &mut Allowance) -> Option<Traffic> {
        // Until its component's turn, a state holds the mass that has entered it.
        let mut visits = vec![0.0; self.state_count()];
        start
            .iter()
            .for_each(|it| visits[it.target as usize] += it.chance);
        let (mut traps, mut positions) = (Vec::new(), vec![OUTSIDE; self.state_count()]);
        for states in self
            .components(start.iter().map(|it| it.target))
            .iter()
            .rev()
        {
            if let [state] = *states
                && self.edges_of(state).iter().all(|it| it.target != state)
            {
                self.pass_on(state, visits[state as usize], &mut visits, |_| true);
                continue;
            }
            let states = sorted(states);
            let inner = self.among(&states, &mut positions);
            let masses: Vec<f64> = states
                .iter()
                .map(|&it| std::mem::take(&mut visits[it as usize]))
                .collect();
            if inner.leaks.iter().all(|&leak| leak == 0.0) {
                traps.push(Trap {
                    states,
                    mass: masses.iter().sum(),
                });
                continue;
            }
            for (&state, count) in states.iter().zip(inner.visits(masses, allowance)?) {
                visits[state as usize] = count;
                self.pass_on(state, count, &mut visits, |it| {
                    positions[it as usize] == OUTSIDE
                });
            }
            states
                .iter()
                .for_each(|&it| positions[it as usize] = OUTSIDE);
        }
        visits
            .iter()
            .all(|it| it.is_finite())
            .then_some(Traffic { visits, traps })
    }

    #[inline]
    fn pass_on(&self, state: u32, mass: f64, masses: &mut [f64], accepts: impl Fn(u32) -> bool) {
        for edge in self.edges_of(state).iter().filter(|it| accepts(it.target)) {
            masses[edge.target as usize] += mass * edge.chance;
        }
    }

    /// The chain on `states` alone, in which leaving them ends a run. It notes their `positions`.
    fn among(&self, states: &[u32], positions: &mut [u32]) -> Self {
        (0..)
            .zip(states)
            .for_each(|(position, &it)| positions[it as usize] = position);
        let mut inner = Self::default();
        for &state in states {
            let renumber = |edge: &Edge| Edge {
                target: positions[edge.target as usize],
                chance: edge.chance,
            };
            let edges = self.edges_of(state).iter().map(renumber);
            let leaving: f64 = edges
                .clone()
                .filter(|it| it.target == OUTSIDE)
                .map(|it| it.chance)
                .sum();
            inner.push(
                edges.filter(|it| it.target != OUTSIDE),
                self.leaks[state as usize] + leaving,
            );
        }
        inner
    }

    /// Pushes the mass along until none is left. Whenever the work has doubled, a direct solution
    /// is given as much, so the total is within a small factor of the better method's.
    fn visits(&self, mut masses: Vec<f64>, allowance: &mut Allowance) -> Option<Vec<f64>> {
        let mut visits = vec![0.0; self.state_count()];
        let residue = RESIDUE * masses.iter().sum::<f64>();
        let negligible = 0.5 * residue / self.state_count() as f64;
        let (mut work, mut next_try) = (0, (SETUP * self.size()).saturating_sub(CHEAP));
        while masses.iter().sum::<f64>() > residue {
            if work >= next_try {
                next_try = 2 * work.max(CHEAP);
                if let Some(factors) = Factors::new(self, work.max(CHEAP)) {
                    visits
                        .iter_mut()
                        .zip(factors.visits(masses))
                        .for_each(|(sum, more)| *sum += more);
                    break;
                }
            }
            let mut swept = self.state_count() / 2 + 1;
            for state in 0..self.state_count() {
                if masses[state] > negligible {
                    let mass = std::mem::take(&mut masses[state]);
                    visits[state] += mass;
                    self.pass_on(state as u32, mass, &mut masses, |_| true);
                    swept += self.edges_of(state as u32).len();
                }
            }
            allowance.spend(swept)?;
            work += swept;
        }
        Some(visits)
    }

    /// The long-run share of the visits that each state of a trap gets.
    pub fn shares(&self, states: &[u32], allowance: &mut Allowance) -> Option<Vec<f64>> {
        let mut positions = vec![OUTSIDE; self.state_count()];
        let inner = self.among(states, &mut positions);
        let shares = inner
            .visits_between_returns()
            .or_else(|| inner.settled(allowance))?;
        let total: f64 = shares.iter().sum();
        total
            .is_finite()
            .then(|| shares.iter().map(|it| it / total).collect())
    }

    /// The visits to each state from one visit to the first until the next.
    fn visits_between_returns(&self) -> Option<Vec<f64>> {
        let mut cut = Self::default();
        for state in 0..self.state_count() as u32 {
            let edges = self.edges_of(state).iter().copied();
            let returning = edges
                .clone()
                .filter(|it| it.target == 0)
                .map(|it| it.chance)
                .sum();
            cut.push(edges.filter(|it| it.target != 0), returning);
        }
        let mut masses = vec![0.0; self.state_count()];
        masses[0] = 1.0;
        let visits = Factors::new(&cut, 64 * CHEAP)?.visits(masses);
        visits.iter().all(|it| it.is_finite()).then_some(visits)
    }

    /// Half the mass stays put in each round, so that a periodic chain settles too.
    fn settled(&self, allowance: &mut Allowance) -> Option<Vec<f64>> {
        const STILL: f64 = 1e-14;
        let mut shares = vec![1.0 / self.state_count() as f64; self.state_count()];
        loop {
            allowance.spend(2 * self.size())?;
            let mut next: Vec<f64> = shares.iter().map(|it| 0.5 * it).collect();
            for (state, share) in (0..).zip(&shares) {
                self.pass_on(state, 0.5 * share, &mut next, |_| true);
            }
            let change: f64 = next
                .iter()
                .zip(&shares)
                .map(|(new, old)| (new - old).abs())
                .sum();
            shares = next;
            if change < STILL {
                return Some(shares);
            }
        }
    }
}

const OUTSIDE: u32 = u32::MAX;

/// States are numbered as a search met them, so this order follows the flow of the mass.
fn sorted(states: &[u32]) -> Vec<u32> {
    let mut states = states.to_vec();
    states.sort_unstable();
    states
}
