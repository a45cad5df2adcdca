//! `solve --lifted` against plain `solve`, closed forms, and its own refusals.

mod instances;
mod invented;
mod refusals;
mod sizes;

use batc::{LiftedSolution, Outlook, Query, Solve, Theory};

const LOGISTICS: &str = include_str!("../../../../../fixtures/programs/logistics.bat");
const BLOCKS: &str = include_str!("../../../../../fixtures/lifted/blocks.bat");

fn horizon(actions: u64, discount: f64) -> Outlook {
    Outlook {
        horizon: Some(actions),
        discount,
    }
}

fn for_ever(discount: f64) -> Outlook {
    Outlook {
        horizon: None,
        discount,
    }
}

fn lifted(text: &str, outlook: Outlook) -> Result<LiftedSolution, batc::Error> {
    let solve = Solve {
        outlook,
        ..Solve::new()
    };
    Theory::parse(text)?.solve_lifted(&solve)
}

/// Holds four numbers equal: plain `solve`'s value, that of the first `general` case that `query`
/// finds true, the lifted value of the instance, and what its first action earns.
fn check_against_ground(text: &str, general: &LiftedSolution, outlook: Outlook) {
    let theory = Theory::parse(text).unwrap();
    let solve = Solve {
        outlook,
        policy_up_to: 0,
        ..Solve::new()
    };
    let ground = theory.solve(&solve).unwrap().value;
    let tolerance = outlook.horizon.map_or(1e-5, |_| 1e-9);
    let agrees = |what: &str, value: f64| {
        let is_close = (value - ground).abs() <= tolerance;
        assert!(
            is_close,
            "{what} is {value}, not {ground}, under {outlook:?} in\n{text}"
        );
    };

    let conditions = general.cases.iter().map(|it| &it.condition);
    let beliefs = theory.query(&conditions.fold(Query::new(), Query::bel));
    let holding = beliefs
        .unwrap()
        .results
        .iter()
        .position(|it| it.value > 0.5);
    agrees(
        "the first case that holds",
        general.cases[holding.unwrap()].value,
    );

    let decision = theory.solve_lifted(&solve).unwrap().initial.unwrap();
    agrees("the lifted value", decision.value);
    if let Some(action) = decision.first_action {
        let forced = solve.program(format!("(begin {action} (while #t (any-action)))"));
        agrees(&action, theory.solve(&forced).unwrap().value);
    }
}

#[test]
fn logistics_has_the_values_of_its_closed_form() {
    // An action that works with probability p, and is tried until it does, keeps this share.
    let share = |p: f64| 0.9 * p / (1.0 - 0.9 * (1.0 - p));
    let mut expected = vec![0.0, 100.0];
    for unloading in [0.9, 0.7] {
        let steps = (0..4).map(|others| 100.0 * share(unloading) * share(0.99).powi(others));
        expected.extend(steps);
    }
    expected.sort_by(|a, b| b.total_cmp(a));

    let solution = lifted(LOGISTICS, for_ever(0.9)).unwrap();
    assert!(solution.cases.len() <= 12);
    assert!(solution.initial.is_none());
    let mut values: Vec<f64> = solution.cases.iter().map(|it| it.value).collect();
    values.dedup();
    assert_eq!(values.len(), expected.len());
    for (value, expected) in values.iter().zip(expected) {
        assert!((value - expected).abs() < 1e-6, "{value} for {expected}");
    }
}

#[test]
fn an_action_that_can_succeed_beats_a_richer_one_that_cannot() {
    let text = "(define-fluents retired) (define-init retired #f)
        (define-actions (retire) (work))
        (define-poss-exprs (retire) (not retired) (work) (not retired))
        (define-ss-exprs retired (retire) #t)
        (define-reward (if retired 100 1))";
    let decide = |outlook| lifted(text, outlook).unwrap().initial.unwrap();
    assert_eq!(decide(horizon(1, 1.0)).value, 101.0);
    assert_eq!(decide(horizon(3, 1.0)).value, 103.0);
    let lasting = decide(for_ever(0.5));
    assert!((lasting.value - 2.0).abs() < 1e-6);
    assert_eq!(lasting.first_action.as_deref(), Some("(work)"));
}

#[test]
fn a_drawn_initial_state_gives_the_mean_value() {
    let text = "(define-type lamp l1 l2) (define-fluents (lit lamp)) (define-actions (wait))
        (define-init (lit l) (draw BINARY .25))
        (define-reward (exists ((l lamp)) (lit l)))";
    let decision = lifted(text, horizon(1, 1.0)).unwrap().initial.unwrap();
    assert_eq!(decision.value, 2.0 * (1.0 - 0.75 * 0.75));
}

#[test]
fn the_cases_do_not_apply_where_a_type_is_empty() {
    let solution = lifted(&format!("{LOGISTICS} (define-init rain #t)"), for_ever(0.9)).unwrap();
    assert!(solution.initial.is_none());
    assert!(solution.warning.unwrap().message().contains("`box`"));
}
