use batc::{History, Suggest, Theory};

use super::text;

const KITCHEN: &str = "
    (define-type pot small large)
    (define-fluents (hot pot) gas)
    (define-actions (heat pot) (wait) (pour real) (boost))
    (define-init gas (draw BINARY 0.5))
    (define-poss-exprs (heat p) (not (hot p)) (boost) gas)
    (define-choice (heat p) (boils p) (if (= p small) 0.9 0.5) (stalls p) (if (= p small) 0.1 0.5))
    (define-ss-exprs (hot p) (boils p) #t)
    (define-reward (* 4 (count ((p pot)) (hot p))))
    (define-cost-exprs (heat p) (if gas 1 2))";

#[track_caller]
fn assert_ranks(request: &Suggest, wanted: &[(&str, f64)]) {
    let found = Theory::parse(KITCHEN)
        .unwrap()
        .suggest(request)
        .unwrap()
        .actions;
    assert_eq!(found.len(), wanted.len(), "{found:?}");
    for (found, (action, score)) in found.iter().zip(wanted) {
        assert_eq!(found.action, *action);
        assert!(
            (found.score - score).abs() <= 1e-9 + 4.0 * found.std_error,
            "{found:?}"
        );
    }
}

#[test]
fn only_what_is_certainly_possible_and_takes_no_number_is_ranked() {
    assert_ranks(
        &Suggest::default(),
        &[
            ("(heat small)", 3.6 - 1.5),
            ("(heat large)", 2.0 - 1.5),
            ("(wait)", 0.0),
        ],
    );
}

#[test]
fn the_history_settles_what_is_possible_and_what_it_costs() {
    let request = Suggest {
        history: History::text("(boost) (boils small)"),
        ..Suggest::default()
    };
    assert_ranks(
        &request,
        &[("(heat large)", 1.0), ("(wait)", 0.0), ("(boost)", 0.0)],
    );
}

#[test]
fn habits_go_by_the_last_actions_whatever_their_numbers() {
    let request = Suggest {
        history: History::text("(wait) (pour 3)"),
        demonstrations: vec![text(
            "episode,action\n1,\n1,pour 1\n1,heat large\n1,pour 2\n1,heat large\n1,wait\n",
        )],
        ..Suggest::default()
    };
    let (once, thrice) = (0.2_f64.ln(), 0.6_f64.ln());
    assert_ranks(
        &request,
        &[
            ("(heat small)", 2.1 + once),
            ("(heat large)", 0.5 + thrice),
            ("(wait)", once),
        ],
    );
}
