//! `solve` against brute force, on small random decision processes. Small whole rewards and
//! chances in quarters make ties, free loops and unbounded values common.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const ACTIONS: usize = 3;

/// Runs go from state 0 until the last.
#[derive(Clone, Debug)]
struct Process {
    rewards: Vec<f64>,
    /// By state, and then by action.
    moves: Vec<Vec<Move>>,
}

#[derive(Clone, Debug)]
struct Move {
    is_possible: bool,
    cost: f64,
    /// Equally likely.
    targets: [usize; 4],
}

fn processes() -> impl Strategy<Value = Process> {
    (2..=5_usize).prop_flat_map(|states| {
        let amount = || prop::sample::select(vec![0.0, 0.0, 0.0, 1.0, 1.0, 2.0, -1.0]);
        let targets = prop_oneof![
            prop::array::uniform4(0..states),
            (0..states).prop_map(|it| [it; 4])
        ];
        let moves = (prop::bool::weighted(0.7), amount(), targets);
        let moves = moves.prop_map(|(is_possible, cost, targets)| Move {
            is_possible,
            cost,
            targets,
        });
        let parts = (
            vec(amount().prop_map(|it| 0.0 - it), states),
            vec(vec(moves, ACTIONS), states - 1),
        );
        parts.prop_map(|(rewards, moves)| Process { rewards, moves })
    })
}

impl Process {
    fn last(&self) -> usize {
        self.moves.len()
    }

    /// Makes sure that every state can lead to the last.
    fn with_a_way_out(mut self) -> Self {
        for (state, moves) in self.moves.iter_mut().enumerate() {
            (
                moves[ACTIONS - 1].is_possible,
                moves[ACTIONS - 1].targets[0],
            ) = (true, state + 1);
        }
        self
    }

    fn case(&self) -> Case {
        let by_state = |values: Vec<String>| {
            let arms = values
                .iter()
                .enumerate()
                .map(|(state, it)| format!("(({state}) {it})"));
            format!("(case s {})", arms.collect::<String>())
        };
        let rewards = by_state(self.rewards.iter().map(f64::to_string).collect());
        let mut theory = format!("(define-fluent s 0) (define-reward {rewards})");
        for action in 0..ACTIONS {
            let each = |spell: fn(&Move) -> String| {
                by_state(self.moves.iter().map(|it| spell(&it[action])).collect())
            };
            let draw = |it: &Move| {
                format!(
                    "(draw DISCRETE {})",
                    it.targets.map(|it| format!("{it} .25")).join(" ")
                )
            };
            theory += &format!(
                "(define-actions (a{action})) (define-poss-exprs (a{action}) {})
                 (define-cost-exprs (a{action}) {}) (define-ss-exprs s (a{action}) {})\n",
                each(|it| it.is_possible.to_string()),
                each(|it| it.cost.to_string()),
                each(draw),
            );
        }
        Case::new(
            &theory,
            &format!("(until (= s {}) (any-action))", self.last()),
        )
    }

    /// The value, the chance of success and the first action, straight from the definition.
    fn unfold(&self, state: usize, left: u64, discount: f64) -> (f64, f64, Option<usize>) {
        let reward = self.rewards[state];
        if left == 0 || state == self.last() {
            return (reward, 1.0, None);
        }
        let option = |(action, step): (usize, &Move)| {
            let later = step.targets.map(|it| self.unfold(it, left - 1, discount));
            let (value, success) = later.iter().fold((0.0, 0.0), |sum, it| {
                (sum.0 + it.0 / 4.0, sum.1 + it.1 / 4.0)
            });
            match step.is_possible {
                true => (reward - step.cost + discount * value, success, Some(action)),
                false => (reward, 0.0, None),
            }
        };
        let options = self.moves[state].iter().enumerate().map(option);
        let better = |best: (f64, f64, _), it: (f64, f64, _)| {
            if (it.1 > 0.0, it.0) > (best.1 > 0.0, best.0) {
                it
            } else {
                best
            }
        };
        options.reduce(better).unwrap()
    }

    /// The best that a fixed action for each state earns, among the policies whose runs end.
    fn best_policy_value(&self, discount: f64) -> f64 {
        let policy = |code: usize| {
            (0..self.last()).map(move |it| &self.moves[it][code / ACTIONS.pow(it as u32) % ACTIONS])
        };
        let policies =
            (0..ACTIONS.pow(self.last() as u32)).map(|code| policy(code).collect::<Vec<_>>());
        let allowed = policies.filter(|moves| moves.iter().all(|it| it.is_possible));
        allowed
            .filter_map(|moves| self.earned(&moves, discount))
            .fold(f64::NEG_INFINITY, f64::max)
    }

    /// Doubles the number of steps that are summed, until it is a million.
    fn earned(&self, moves: &[&Move], discount: f64) -> Option<f64> {
        let count = self.rewards.len();
        let (mut chances, mut values) = (vec![vec![0.0; count]; count], self.rewards.clone());
        for (state, step) in moves.iter().enumerate() {
            values[state] -= step.cost;
            step.targets
                .iter()
                .for_each(|&it| chances[state][it] += discount / 4.0);
        }
        for _ in 0..20 {
            let through = |from: usize, of: &dyn Fn(usize) -> f64| {
                (0..count).map(|it| chances[from][it] * of(it)).sum::<f64>()
            };
            values = (0..count)
                .map(|from| values[from] + through(from, &|it| values[it]))
                .collect();
            chances = (0..count)
                .map(|from| {
                    (0..count)
                        .map(|to| through(from, &|it| chances[it][to]))
                        .collect()
                })
                .collect();
        }
        (chances[0].iter().sum::<f64>() < 1e-12).then_some(values[0])
    }

    /// Whether more steps go on earning more. The count is a multiple of every loop's length.
    fn is_unbounded(&self) -> bool {
        let mut values = vec![0.0; self.rewards.len()];
        let mut advance = || {
            for _ in 0..24_000 {
                let offer = |step: &Move| {
                    step.targets.iter().map(|&it| values[it] / 4.0).sum::<f64>() - step.cost
                };
                let best = |moves: &Vec<Move>| {
                    moves
                        .iter()
                        .filter(|it| it.is_possible)
                        .map(offer)
                        .fold(f64::NEG_INFINITY, f64::max)
                };
                let later = self.moves.iter().map(best).chain([0.0]);
                values = later
                    .zip(&self.rewards)
                    .map(|(later, reward)| later + reward)
                    .collect();
            }
            values[0]
        };
        let first = advance();
        advance() > first + 0.01
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn under_a_horizon(process in processes(), horizon in 0..5_u64, halves in any::<bool>()) {
        let discount = if halves { 0.5 } else { 1.0 };
        let solution = process.case().horizon(horizon).discount(discount).solve().unwrap();
        let (value, success, first) = process.unfold(0, horizon, discount);
        prop_assert_eq!((solution.value, solution.success), (value, success));
        prop_assert_eq!(solution.first_action, first.map(|it| format!("(a{it})")));
    }

    #[test]
    fn under_a_discount(process in processes(), discount in prop::sample::select(vec![0.0, 0.5, 0.9, 0.999])) {
        let process = process.with_a_way_out();
        let solution = process.case().discount(discount).solve().unwrap();
        prop_assert!((solution.value - process.best_policy_value(discount)).abs() < 1e-6);
        prop_assert_eq!(solution.success, 1.0);
    }

    #[test]
    fn with_neither(process in processes().prop_map(Process::with_a_way_out)) {
        let solution = process.case().solve();
        if process.is_unbounded() {
            assert_no_answer(solution, "unbounded");
        } else {
            prop_assert!((solution.unwrap().value - process.best_policy_value(1.0)).abs() < 1e-6);
        }
    }
}
