//! Learned theories are judged by what they predict, and suggestions by their arithmetic.

mod random_theories;
mod suggestions;

use batc::{Column, Frame, Input, Query, learn_actions, learn_values};

fn text(text: impl Into<String>) -> Input {
    Input::Text {
        name: "trace".to_owned(),
        text: text.into(),
    }
}

#[test]
fn a_table_may_be_in_memory() {
    let texts = |cells: &[&str]| Column::Texts(cells.iter().map(|&cell| cell.to_owned()).collect());
    let columns = [
        ("episode", Column::Numbers(vec![1.0; 4])),
        ("action", texts(&["", "fill 1", "fill 2.5", "fill -3"])),
        ("level, \"raw\"", Column::Numbers(vec![0.0, 2.0, 7.0, 1.0])),
        ("lit", Column::Truths(vec![true; 4])),
        ("relevant", texts(&["", "true", "true", "true"])),
    ];
    let frame = [Input::Frame(
        Frame::new(columns.map(|(name, cells)| (name.to_owned(), cells))).unwrap(),
    )];
    let tank = learn_actions(&frame)
        .unwrap()
        .theory("(define-init |level, \"raw\"| 10)")
        .unwrap();
    let answer = tank
        .query(&Query::new().after("(fill 4)").expect("|level, \"raw\"|"))
        .unwrap();
    assert_eq!(answer.results[0].value, 18.0);
    let weights = learn_values(&frame).unwrap().weights;
    assert_eq!(weights[0].1 - weights[1].1, 1.0);
}

#[test]
fn an_argument_may_be_named_after_a_fluent() {
    let facts = "-holds(a,s). -holds(b,s). holds(a,do(toggle(a),s)). holds(b,do(toggle(b),s)).
        holds(a,t). holds(b,t). -holds(a,do(toggle(a),t)). -holds(b,do(toggle(b),t)).";
    let theory = learn_actions(&[text(facts)])
        .unwrap()
        .theory("(define-init a #t b #t)")
        .unwrap();
    let answer = theory
        .query(&Query::new().after("(toggle b)").bel("(and a (not b))"))
        .unwrap();
    assert_eq!(answer.results[0].value, 1.0);
}
