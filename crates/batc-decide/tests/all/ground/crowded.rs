//! Programs that use a few of many objects.

use super::online::run;
use super::*;

fn lamps() -> String {
    let names: String = (1..=400).map(|it| format!(" l{it}")).collect();
    format!(
        "(define-type lamp{names}) (define-fluents (lit lamp) (wired lamp) (heat lamp))
         (define-actions (light lamp) (wire lamp) (see lamp) (feel lamp real))
         (define-init (heat l) (draw NORMAL 0 1))
         (define-poss-exprs (light l) (wired l) (see l) (lit l))
         (define-ss-exprs (wired l) (wire l) #t)
         (define-ss-exprs (lit l) (light l) (or (lit l) (draw BINARY .6)))
         (define-l-exprs (feel l z) (NORMAL z (heat l) 1))
         (define-reward (count ((l lamp)) (lit l)))"
    )
}

/// Tries each of the first `count` lamps, and sees all but the last `unseen` lit.
fn history(count: usize, unseen: usize) -> String {
    let tries = (1..=count).map(|it| format!("(wire l{it}) (light l{it})"));
    let sights = (1..=count - unseen).map(|it| format!("(see l{it})"));
    tries.chain(sights).collect()
}

#[test]
fn a_program_starts_from_what_a_long_history_has_left() {
    let case = Case::new(&lamps(), "(light l300) (wire l400) (light l400)");
    let few = case.clone().after(&history(300, 2));
    let exact = few
        .project(&["(lit l300)", "(lit l400)", "(lit l1)"])
        .unwrap();
    assert!(exact.answer.results[0].exact);
    assert_means(&exact, &[0.84, 0.6, 1.0]);
    assert_near(exact.answer.log_evidence, 298.0 * 0.6f64.ln(), 1e-9);
    assert_near(exact.expected_reward, 4.0 * 299.2 + 3.0 * 0.24 + 0.6, 1e-9);

    let many = case.after(&history(300, 100));
    let sampled = many.project(&["(count ((l lamp)) (lit l))"]).unwrap();
    assert_means(&sampled, &[260.0 + 0.24 + 0.6]);
}

#[test]
fn only_a_wired_lamp_is_worth_trying() {
    let case = Case::new(&lamps(), "(pick ((l lamp)) (light l))");
    let solution = case
        .after(&(history(50, 0) + "(wire l77)"))
        .solve()
        .unwrap();
    assert_near(solution.value, 100.6, 1e-9);
    assert_eq!(solution.first_action.unwrap(), "(light l77)");
}

#[test]
fn confidence_is_about_the_mean_among_many_objects_too() {
    // After n readings the spread is 1 / sqrt(n + 1), and 0.9 needs it below 0.608.
    let case = Case::new(&lamps(), "(until (> (conf (heat l9) 1) .9) (feel l9))");
    assert_eq!(run(&case, "8 8 8").unwrap().0, "(feel l9)(feel l9)");
}

/// The policy is one long `cond` inside a loop, and the first lamp's number is 0.
#[test]
fn a_sampled_policy_picks_the_first_of_many_objects_or_none() {
    let names: String = (0..10).map(|it| format!(" l{it}")).collect();
    let arms = (0..10).map(|it| format!("((not (lit l{it})) (light l{it}))"));
    let theory = format!(
        "(define-type lamp{names}) (define-fluents (lit lamp) rests) (define-init rests 0)
         (define-actions (light lamp) (rest))
         (define-ss-exprs (lit l) (light l) (draw BINARY .9))
         (define-ss-exprs rests (rest) (+ rests 1))"
    );
    let program = format!(
        "(repeat 11 (cond {} (else (rest))))",
        arms.collect::<String>()
    );
    let sampled = Case::new(&theory, &program).sampled(20_000);
    let all_at_once = 0.9f64.powi(10);
    let found = sampled.project(&["rests", "(lit l9)"]).unwrap();
    assert_means(&found, &[all_at_once, all_at_once * (1.0 + 10.0 * 0.1)]);
}
