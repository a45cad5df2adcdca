use rand::Rng;
use rand::rngs::SmallRng;
use rand_distr::StandardNormal;

use crate::{assert_learns, learn, number_after, table};

fn noise(random: &mut SmallRng, sd: f64) -> f64 {
    sd * random.sample::<f64, _>(StandardNormal)
}

fn anywhere<const N: usize>(random: &mut SmallRng) -> [f64; N] {
    [(); N].map(|()| random.random_range(0.0..10.0))
}

#[test]
fn an_exact_effect_has_no_noise_and_no_spare_terms() {
    let text = table(
        ["level", "far", "other"],
        10,
        anywhere,
        |random, [level, far, _]| {
            let amount = random.random_range(-3.0..3.0);
            (*level, *far) = (0.8 * *level + 1.5 * amount + 4.0, *far + *level);
            format!("(fill {amount})")
        },
    );
    assert_learns(
        &text,
        &[
            "(fill ?a) (+ (* 0.8 level) (* 1.5 ?a) 4))",
            "(fill ?a) (+ far level))",
        ],
    );
}

#[test]
fn a_clamp_does_not_bias_the_slope_or_the_noise() {
    let text = table(["h"], 1000, anywhere, |random, [h]| {
        let step = random.random_range(-2.0..4.0);
        *h = (*h - 0.7 * step + noise(random, 1.5)).clamp(0.0, 10.0);
        format!("(fwd {step})")
    });
    let forms = assert_learns(&text, &["(min 10 (max 0 (+ h (* "]);
    assert!((number_after(&forms, "(* ") + 0.7).abs() < 0.04, "{forms}");
    assert!(
        (number_after(&forms, "NORMAL 0 ") - 1.5).abs() < 0.06,
        "{forms}"
    );
}

#[test]
fn a_number_may_move_only_under_a_condition() {
    let start = |random: &mut SmallRng| [50.0, f64::from(random.random::<bool>())];
    let text = table(["level", "open"], 40, start, |random, [level, open]| {
        *level -= *open * (2.0 + noise(random, 0.1));
        "drain".to_owned()
    });
    let forms = assert_learns(&text, &["(drain) (if open (+ level ", ")) level)"]);
    assert!(
        (number_after(&forms, "(+ level ") + 2.0).abs() < 0.03,
        "{forms}"
    );
}

#[test]
fn a_step_may_fail_outright() {
    let text = table(
        ["x"],
        200,
        |_| [2],
        |random, [x]| {
            *x += i32::from(random.random_bool(0.8));
            "right".to_owned()
        },
    );
    let forms = assert_learns(&text, &[") (+ x 1) x)"]);
    assert!(
        (number_after(&forms, "BINARY ") - 0.8).abs() < 0.03,
        "{forms}"
    );
}

#[test]
fn a_condition_may_be_a_limit_on_a_number() {
    let tries = (10..50).map(|load| {
        format!(
            "{load},,0,{load}\n{load},lift,{},{load}\n",
            u8::from(load < 25)
        )
    });
    let text = format!("episode,action,up,load\n{}", tries.collect::<String>());
    assert_learns(&text, &["(lift) (if (< load 25) #t up)"]);
}

#[test]
fn a_wild_value_is_reported_and_not_taken_for_noise() {
    let ticks = (0..300).map(|tick| {
        let (before, glitch) = (tick % 7, if tick == 150 { 700 } else { 0 });
        format!("{tick},,{before}\n{tick},tick,{}\n", before + 1 + glitch)
    });
    let learned = learn(&[&format!(
        "episode,action,clock\n{}",
        ticks.collect::<String>()
    )]);
    assert!(
        learned.text.contains("(tick) (+ clock 1))"),
        "{}",
        learned.text
    );
    assert_eq!(
        learned.notes,
        ["unexplained: 1 value of `clock` after `tick`"]
    );
}
