use batc_learn::{Habits, Step, learn_values};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::traces;

/// The total shortfall and the total size of `weights`, straight from their definitions.
fn merit(rows: &[([i32; 3], bool)], weights: [i32; 3]) -> (i32, i32) {
    let mut shortfall = 0;
    for (changes, relevant) in rows {
        for (more, less) in (0..9).map(|pair| (pair / 3, pair % 3)) {
            if changes[more].abs() > changes[less].abs() {
                let lead = (weights[more] - weights[less]) * if *relevant { 1 } else { -1 };
                shortfall += (1 - lead).max(0);
            }
        }
    }
    (shortfall, weights.iter().map(|weight| weight.abs()).sum())
}

#[test]
fn weights_are_as_good_as_any_that_a_search_of_all_finds() {
    let mut random = SmallRng::seed_from_u64(1);
    for _ in 0..100 {
        let row = |_| {
            (
                [(); 3].map(|()| random.random_range(-2..3)),
                random.random_bool(0.7),
            )
        };
        let rows: Vec<([i32; 3], bool)> = (0..6).map(row).collect();
        let episodes = rows
            .iter()
            .map(|([a, b, c], relevant)| format!("1,,0,0,0,\n1,go,{a},{b},{c},{relevant}\n"));
        let text = format!(
            "episode,action,a,b,c,relevant\n{}",
            episodes.collect::<String>()
        );
        let learned = learn_values(traces(&[&text]).unwrap()).unwrap();
        let found = merit(
            &rows,
            [0, 1, 2].map(|fluent| learned.weights[fluent].1 as i32),
        );
        let all = (0..343).map(|code| [code % 7 - 3, code / 7 % 7 - 3, code / 49 - 3]);
        assert_eq!(
            Some(found),
            all.map(|weights| merit(&rows, weights)).min(),
            "{text}"
        );
        assert_eq!(learned.shortfall, f64::from(found.0));
    }
}

#[test]
fn demonstrations_must_be_marked() {
    let fault = learn_values(traces(&["episode,action,a\n1,,0\n1,go,1\n"]).unwrap()).unwrap_err();
    assert!(fault.message().contains("no column `relevant`"), "{fault}");
}

#[test]
fn habits_do_not_run_across_episodes() {
    let text = "episode,action\n1,\n1,boil\n1,pour cup\n1,boil\n2,\n2,sip\n2,boil\n2,pour cup\n";
    let habits = Habits::new(traces(&[text]).unwrap()).unwrap();
    let step = |name: &str, objects: &[&str]| Step {
        name: name.to_owned(),
        objects: objects.iter().map(|&name| name.to_owned()).collect(),
    };
    let candidates = [
        step("pour", &["cup"]),
        step("pour", &["pot"]),
        step("sip", &[]),
    ];
    let odds = habits.log_odds(&[step("boil", &[])], &candidates);
    assert_eq!(odds, [0.6, 0.2, 0.2].map(f64::ln));
}
