use batc::{Belief, Column, Error, Sampling, Value};

use super::*;

fn belief(text: &str) -> Belief {
    theory(text).belief(&Sampling::default()).unwrap()
}

#[test]
fn it_follows_a_kalman_filter_past_a_missing_reading() {
    let (mut belief, readings) = (belief(WALK), readings(20));
    for &reading in &readings {
        belief.act("tick", &[]).unwrap();
        belief.act("see", &[reading.into()]).unwrap();
        belief.act("see", &[Value::Missing]).unwrap();
    }
    let (found, expected) = (belief.expect("x").unwrap(), filtered(&readings)[19]);
    assert_near(found.value, expected.mean, 1e-9);
    assert_near(found.sd.unwrap(), expected.variance.sqrt(), 1e-9);
}

#[test]
fn a_failure_leaves_it_as_it_was() {
    let mut belief = belief(&format!(
        "{ROBOT} (define-l-exprs (window z) (UNIFORM z (- h 1) (+ h 1)))"
    ));
    belief.follow("(nfwd 1) (sonar 5)").unwrap();
    let before = belief.expect("h").unwrap();
    let failure = belief.follow("(fwd 1) (window 400)").unwrap_err();
    assert!(matches!(failure, Error::NoAnswer(_)), "{failure}");
    assert!(
        failure.to_string().contains("action 4, (window 400)"),
        "{failure}"
    );
    assert!(belief.act("fly", &[]).is_err());
    assert_eq!(belief.expect("h").unwrap(), before);
}

#[test]
fn a_saved_belief_goes_on_as_the_original_does() {
    for (text, plan, question) in [
        (ROBOT, "(nfwd 0.1) (sonar 5)", "h"),
        (WALK, "(tick) (see 1)", "x"),
    ] {
        let mut original = belief(text);
        original.bel(&format!("(< {question} 3)")).unwrap();
        original.draw(5).unwrap();
        original.follow(&plan.repeat(3)).unwrap();
        let bytes = original.to_bytes().unwrap();
        let mut restored = Belief::from_bytes(&bytes).unwrap();
        for belief in [&mut original, &mut restored] {
            belief.follow(plan).unwrap();
        }
        assert_eq!(
            restored.expect(question).unwrap(),
            original.expect(question).unwrap()
        );
        assert!(Belief::from_bytes(&bytes[1..]).is_err());
    }
}

#[test]
fn draws_from_a_folded_belief_keep_its_correlation() {
    let mut belief =
        belief("(define-fluent a (draw NORMAL 1 1)) (define-fluent b (draw NORMAL a 0.1))");
    let draws = belief.draw(4000).unwrap();
    let [(_, Column::Numbers(a)), (_, Column::Numbers(b))] = &draws[..] else {
        panic!("{draws:?}");
    };
    let squares: f64 = a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum();
    assert_near((squares / 4000.0).sqrt(), 0.1, 0.01);
    assert_near(a.iter().sum::<f64>() / 4000.0, 1.0, 0.1);
    assert!(belief.expect("b").unwrap().exact);
}
