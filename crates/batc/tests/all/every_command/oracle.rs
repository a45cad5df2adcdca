//! Weighted worlds, stepped by the reference evaluator on a theory's clauses as they were checked.
//! Nothing here is lowered, folded or compiled.

use std::collections::BTreeMap;

use batc_syntax::{Source, parse};
use batc_theory::{Contents, Expr, Op, Scope, Settings, Theory, evaluate, expand_densities};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::invent::{ACTIONS, FLUENTS, Kind};

const SAMPLES: usize = 4000;

type State = [f64; FLUENTS.len()];

#[derive(Clone)]
pub struct World {
    /// Oldest first.
    states: Vec<State>,
    weight: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Mean {
    pub value: f64,
    pub std_error: f64,
    pub sd: f64,
}

pub struct Oracle {
    theory: Theory,
    kind: Kind,
    fluents: Vec<Expr>,
    random: StdRng,
}

/// An action's clauses: its likelihood, its precondition, and each fluent's next value.
struct Clauses {
    likelihood: Expr,
    possible: Expr,
    values: Vec<Expr>,
}

impl World {
    fn state(&self) -> &State {
        self.states.last().unwrap()
    }
}

impl Oracle {
    pub fn new(text: &str, kind: Kind) -> Self {
        let forms = parse(&Source::new("oracle", text)).unwrap();
        let theory = Theory::check(forms, &Settings::default());
        let mut oracle = Self {
            theory: theory.unwrap_or_else(|error| panic!("{error}\n{text}")),
            kind,
            fluents: Vec::new(),
            random: StdRng::seed_from_u64(0),
        };
        oracle.fluents = FLUENTS.map(|it| oracle.read(it.0)).into();
        oracle
    }

    pub fn read(&mut self, text: &str) -> Expr {
        let form = parse(&Source::new("number", text)).unwrap().remove(0);
        let expr = self.theory.expression(&form, &Scope::default(), None);
        self.plain(expr.unwrap_or_else(|error| panic!("{error}")))
    }

    fn plain(&mut self, expr: Expr) -> Expr {
        expand_densities(&mut self.theory.arena, &[expr])[0]
    }

    /// `noise` gives each source of chance its quantile. An action's parameter is `argument`.
    fn evaluate(
        &self,
        roots: &[Expr],
        state: &State,
        argument: f64,
        mut noise: impl FnMut(Expr) -> f64,
    ) -> Vec<f64> {
        let arena = &self.theory.arena;
        evaluate(arena, roots, |input| match arena.op(input) {
            Op::Fluent(fluent) => state[fluent.index()],
            Op::Noise(_) => noise(input),
            _ => argument,
        })
    }

    fn certain(&self, expr: Expr, state: &State, argument: f64) -> f64 {
        self.evaluate(&[expr], state, argument, |_| f64::NAN)[0]
    }

    /// The values of `roots` with their chances: all of them if they are finite, or else one.
    fn outcomes(&mut self, roots: &[Expr], state: &State, argument: f64) -> Vec<(Vec<f64>, f64)> {
        if self.kind == Kind::Continuous {
            let mut random = self.random.clone();
            let values = self.evaluate(roots, state, argument, |_| random.random());
            self.random = random;
            return vec![(values, 1.0)];
        }
        let noises = self.theory.arena.find(roots, Contents::NOISE);
        let count = 4_usize.pow(noises.len() as u32);
        let mut chances = BTreeMap::<Vec<u64>, f64>::new();
        for quarters in 0..count {
            let quantile = |noise| {
                let digit = noises.iter().position(|&it| it == noise).unwrap();
                (((quarters >> (2 * digit)) & 3) as f64 + 0.5) / 4.0
            };
            let values = self.evaluate(roots, state, argument, quantile);
            *chances
                .entry(values.into_iter().map(f64::to_bits).collect())
                .or_default() += 1.0 / count as f64;
        }
        let unpacked = |(bits, chance): (Vec<u64>, f64)| {
            (bits.into_iter().map(f64::from_bits).collect(), chance)
        };
        chances.into_iter().map(unpacked).collect()
    }

    pub fn start(&mut self) -> Vec<World> {
        let count = if self.kind == Kind::Finite {
            1
        } else {
            SAMPLES
        };
        let blank = World {
            states: vec![State::default()],
            weight: 1.0 / count as f64,
        };
        let mut worlds = vec![blank; count];
        for (position, fluent) in self.fluents.clone().into_iter().enumerate() {
            let value = self.plain(self.theory.initial.particular[&fluent]);
            for world in std::mem::take(&mut worlds) {
                for (values, chance) in self.outcomes(&[value], world.state(), f64::NAN) {
                    let mut world = world.clone();
                    (world.states[0][position], world.weight) = (values[0], world.weight * chance);
                    worlds.push(world);
                }
            }
        }
        worlds
    }

    fn clauses(&mut self, number: usize) -> Clauses {
        let action = self.theory.actions[&format!("a{number}")].clone();
        let mut values = self.fluents.clone();
        for effect in &action.effects {
            values[effect.pattern.fluent.index()] = self.plain(effect.value);
        }
        Clauses {
            likelihood: self.plain(action.likelihood),
            possible: self.plain(action.possible),
            values,
        }
    }

    /// The worlds after an action. `weigh` combines its likelihood and its precondition.
    pub fn step(
        &mut self,
        worlds: &[World],
        (action, argument): (usize, f64),
        weigh: fn(f64, f64) -> f64,
    ) -> Vec<World> {
        let (clauses, mut next) = (self.clauses(action), Vec::new());
        for world in worlds {
            let weights = self.evaluate(
                &[clauses.likelihood, clauses.possible],
                world.state(),
                argument,
                |_| f64::NAN,
            );
            let weight = world.weight * weigh(weights[0], weights[1]);
            for (values, chance) in self.outcomes(&clauses.values, world.state(), argument) {
                let states = [&world.states[..], &[values.try_into().unwrap()]].concat();
                next.push(World {
                    states,
                    weight: weight * chance,
                });
            }
        }
        next.retain(|it| it.weight > 0.0);
        next
    }

    /// The mean of `number` in the state after so many actions. It may draw.
    pub fn mean(&mut self, worlds: &[World], number: Expr, actions: usize) -> Mean {
        let (mut random, total) = (self.random.clone(), evidence(worlds));
        let value_in = |it: &World| {
            self.evaluate(&[number], &it.states[actions], f64::NAN, |_| {
                random.random()
            })[0]
        };
        let values: Vec<f64> = worlds.iter().map(value_in).collect();
        let shares = || worlds.iter().map(|it| it.weight / total).zip(&values);
        let value: f64 = shares().map(|(share, it)| share * it).sum();
        let variance: f64 = shares()
            .map(|(share, it)| share * (it - value).powi(2))
            .sum();
        // One more world, a unit away, stands for what was too rare to be drawn.
        let squares = shares()
            .map(|(share, it)| share.powi(2) * ((it - value).powi(2) + 1.0 / worlds.len() as f64));
        Mean {
            value,
            sd: variance.sqrt(),
            std_error: if self.kind == Kind::Finite {
                0.0
            } else {
                squares.sum::<f64>().sqrt()
            },
        }
    }

    /// The greatest expected reward of so many actions, for an agent that sees every state.
    pub fn best_value(&mut self, horizon: usize) -> f64 {
        let reward = self.plain(self.theory.rewards[0]);
        let (worlds, mut known) = (self.start(), BTreeMap::new());
        let value =
            |it: &World| it.weight * self.best_from(it.state(), reward, horizon, &mut known);
        worlds.iter().map(value).sum()
    }

    fn best_from(
        &mut self,
        state: &State,
        reward: Expr,
        left: usize,
        known: &mut BTreeMap<(usize, Vec<u64>), f64>,
    ) -> f64 {
        let (key, own) = (
            (left, state.map(f64::to_bits).to_vec()),
            self.certain(reward, state, f64::NAN),
        );
        if left == 0 || known.contains_key(&key) {
            return known.get(&key).copied().unwrap_or(own);
        }
        let mut best = f64::NEG_INFINITY;
        for action in 0..ACTIONS {
            let clauses = self.clauses(action);
            if self.certain(clauses.possible, state, f64::NAN) == 1.0 {
                let outcomes = self.outcomes(&clauses.values, state, f64::NAN).into_iter();
                let later = outcomes.map(|(next, chance)| {
                    chance * self.best_from(&next.try_into().unwrap(), reward, left - 1, known)
                });
                best = best.max(later.sum());
            }
        }
        known.insert(key, own + best);
        own + best
    }
}

pub fn evidence(worlds: &[World]) -> f64 {
    worlds.iter().map(|it| it.weight).sum()
}
