use rand::Rng;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;

use crate::{assert_learns, table};

/// The relay opens the second switch and holds it open.
fn circuit() -> String {
    let wired = |[a, b, c]: [bool; 3]| {
        let relay = a && c;
        [a, b && !relay, c, a && b && !relay, relay]
    };
    table(
        ["sw1", "sw2", "sw3", "light", "relay"],
        15,
        |random| wired(random.random()),
        |random, state| {
            let switch = random.random_range(0..3);
            state[switch] ^= true;
            *state = wired([state[0], state[1], state[2]]);
            format!("t{}", switch + 1)
        },
    )
}

#[test]
fn the_relay_circuit_is_three_toggles_and_its_wiring() {
    let forms = assert_learns(
        &circuit(),
        &[
            "(define-rule (and sw1 sw2) light #t)",
            "(define-rule (or (not sw1) (not sw2)) light #f)",
            "(define-rule (and sw1 sw3) relay #t)",
            "(define-rule relay sw2 #f)",
        ],
    );
    assert!(!forms.contains("define-ss-exprs light") && !forms.contains("define-ss-exprs relay"));
}

#[test]
fn gear_wheels_drive_each_other_and_something_starts_them() {
    let text = table(
        ["(turn a)", "(turn b)"],
        10,
        |random| [random.random::<bool>(); 2],
        |random, state| {
            *state = [random.random(); 2];
            format!(
                "{} {}",
                if state[0] { "push" } else { "halt" },
                ["a", "b"].choose(random).unwrap()
            )
        },
    );
    assert_learns(
        &text,
        &[
            "(halt ?x) #f (push ?x) #t",
            "(define-rule (turn a) (turn b) #t)",
            "(define-rule (turn b) (turn a) #t)",
        ],
    );
}

#[test]
fn a_rule_that_holds_of_every_object_has_a_variable() {
    let wired = |[power, a, b]: [bool; 3]| [power, a, b, power && a, power && b];
    let fluents = ["power", "(on a)", "(on b)", "(lit a)", "(lit b)"];
    let text = table(
        fluents,
        30,
        |random| wired(random.random()),
        |random, state| {
            let switch = random.random_range(0..3);
            state[switch] ^= true;
            *state = wired([state[0], state[1], state[2]]);
            ["mains", "flip a", "flip b"][switch].to_owned()
        },
    );
    assert_learns(&text, &["(define-rule (and (on ?x) power) (lit ?x) #t)"]);
}

#[test]
fn an_alarm_is_set_off_once_and_stays_on_until_it_is_reset() {
    let text = table(
        ["smoke", "heat", "alarm"],
        60,
        |_| [false; 3],
        |random, [smoke, heat, alarm]| {
            let was_danger = *smoke || *heat;
            let action = *["puff", "warm", "reset"].choose(random).unwrap();
            match action {
                "puff" => *smoke ^= true,
                "warm" => *heat ^= true,
                _ => *alarm = false,
            }
            *alarm |= !was_danger && (*smoke || *heat);
            action.to_owned()
        },
    );
    assert_learns(
        &text,
        &[
            "(define-ss-exprs alarm (reset) #f)",
            "(define-rule (or heat smoke) alarm #t)",
        ],
    );
}

#[test]
fn a_fluent_may_follow_a_number() {
    let gauged = |temp: i32| [temp, i32::from(temp >= 30)];
    let text = table(
        ["temp", "hot"],
        100,
        |random: &mut SmallRng| gauged(random.random_range(20..40)),
        |random, state| {
            let (action, sign) = *[("heat", 1), ("cool", -1)].choose(random).unwrap();
            *state = gauged(state[0] + sign * random.random_range(1..5));
            action.to_owned()
        },
    );
    assert_learns(
        &text,
        &[
            "(define-rule (>= temp 30) hot #t)",
            "(define-rule (< temp 30) hot #f)",
        ],
    );
}

#[test]
fn what_one_action_does_twice_over_is_no_rule() {
    let text = table(
        ["a", "b"],
        10,
        |random| random.random::<[bool; 2]>(),
        |_, state| {
            *state = state.map(|value| !value);
            "flip".to_owned()
        },
    );
    assert!(!assert_learns(&text, &["(flip) (not a)", "(flip) (not b)"]).contains("define-rule"));
}
