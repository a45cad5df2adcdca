//! Instances and horizons far beyond what could be ground.

use super::{BLOCKS, LOGISTICS, for_ever, horizon, lifted};

fn numbered(stem: &str, count: usize) -> String {
    (0..count).map(|it| format!(" {stem}{it}")).collect()
}

#[test]
fn more_than_ten_million_ground_atoms() {
    let (boxes, cities) = (numbered("b", 5000), numbered("c", 5000));
    let text = format!(
        "{LOGISTICS} (define-type box{boxes}) (define-type city{cities}) (define-type truck t0 t1)
         (define-init (in b7 c7) #t (in b4321 c99) #t (at t0 c8) #t (at t1 c99) #t (on b t) #f)"
    );
    let decision = lifted(&text, horizon(3, 1.0)).unwrap().initial.unwrap();
    assert!((decision.value - 10.0 * 0.99 * 0.99 * 0.9).abs() < 1e-12);
    assert_eq!(decision.first_action.as_deref(), Some("(load b4321 t1)"));
}

#[test]
fn a_tower_among_thousands_of_blocks() {
    let blocks = numbered("k", 3000);
    let tower = "(on k2000 a) #t (on k1500 k2000) #t (on k2999 k1500) #t";
    let text = format!("{BLOCKS} (define-type block{blocks}) (define-init {tower})");
    let decide = |actions| {
        lifted(&text, horizon(actions, 1.0))
            .unwrap()
            .initial
            .unwrap()
    };
    assert_eq!(decide(3).value, 0.0);
    let decision = decide(4);
    assert!((decision.value - 0.9_f64.powi(3) * 0.8).abs() < 1e-12);
    assert_eq!(decision.first_action.as_deref(), Some("(unstack k2999)"));
}

#[test]
fn a_long_horizon_is_worked_on_the_numbers() {
    let best = |outlook| lifted(LOGISTICS, outlook).unwrap().cases[0].value;
    assert_eq!(best(horizon(20_000, 1.0)), 200_010.0);
    assert!((best(horizon(u64::MAX, 0.9)) - 100.0).abs() < 1e-9);
    assert!((best(for_ever(0.999)) - 10_000.0).abs() < 1e-5);
}
