use rand::Rng;
use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, SliceRandom};

use crate::{assert_learns, learn, number_after, table};

fn coins<const N: usize>(random: &mut SmallRng) -> [bool; N] {
    [(); N].map(|()| random.random())
}

/// A door opens unless it is locked, or stuck and not oiled.
fn door(episodes: usize) -> String {
    table(
        ["open", "locked", "stuck", "oiled", "lamp"],
        episodes,
        coins,
        |random, [open, locked, stuck, oiled, _]| {
            let action = *["pull", "pull", "shut", "key"].choose(random).unwrap();
            match action {
                "pull" => *open |= !*locked && (!*stuck || *oiled),
                "shut" => *open = false,
                _ => *locked = !*locked,
            }
            action.to_owned()
        },
    )
}

const PULL: &str = "(pull) (cond (locked open) ((and (not oiled) stuck) open) (else #t))";

#[test]
fn a_default_has_exceptions_and_exceptions_to_those() {
    let forms = assert_learns(&door(60), &[PULL, "(shut) #f", "(key) (not locked)"]);
    assert!(!forms.contains("define-ss-exprs lamp"), "{forms}");
}

#[test]
fn an_empty_cell_is_neither_false_nor_unchanged() {
    let whole = door(150);
    let mut cells = 0;
    let blank = |piece: &str| {
        cells += 1;
        let value = piece.trim_end_matches([',', '\n']);
        let is_lost = cells % 11 < 2 && ["true", "false"].contains(&value);
        piece[if is_lost { value.len() } else { 0 }..].to_owned()
    };
    let holed: String = whole.split_inclusive([',', '\n']).map(blank).collect();
    let forms = assert_learns(
        &holed,
        &["(shut) #f", "(key) (not locked)", "oiled", "stuck"],
    );
    assert!(!forms.contains("draw"), "{forms}");
}

#[test]
fn order_makes_no_difference() {
    let text = door(40);
    let (header, body) = text.split_once('\n').unwrap();
    let rows: Vec<&str> = body.lines().collect();
    let mut episodes: Vec<String> = rows
        .chunks(9)
        .map(|rows| format!("{header}\n{}", rows.join("\n")))
        .collect();
    episodes.shuffle(&mut <SmallRng as rand::SeedableRng>::seed_from_u64(2));
    let mirror = |line: &str| line.rsplit(',').collect::<Vec<_>>().join(",");
    episodes[0] = episodes[0]
        .lines()
        .map(mirror)
        .collect::<Vec<_>>()
        .join("\n");
    let files: Vec<&str> = episodes.iter().map(String::as_str).collect();
    assert_eq!(learn(&files).text, learn(&[&text]).text);
}

#[test]
fn a_rare_exception_is_found_among_many_transitions() {
    let start = |random: &mut SmallRng| [false, random.random_bool(0.001), random.random()];
    let text = table(
        ["lit", "blown", "day"],
        5000,
        start,
        |_, [lit, blown, _]| {
            *lit ^= !*blown;
            "flick".to_owned()
        },
    );
    assert_learns(&text, &["(flick) (if blown lit (not lit))"]);
}

#[test]
fn two_fluents_may_matter_only_together() {
    let text = table(
        ["lit", "up", "down", "a", "b", "c"],
        80,
        coins,
        |random, [lit, up, down, ..]| {
            if random.random() {
                *lit = random.random();
                return "meddle".to_owned();
            }
            *lit = up != down;
            "probe".to_owned()
        },
    );
    let forms = assert_learns(&text, &[]);
    let (_, probe) = forms.split_once("(probe) (").unwrap();
    assert!(
        probe.contains("up") && probe.contains("down") && !probe.contains("draw"),
        "{forms}"
    );
}

#[test]
fn a_probability_is_the_share_of_the_tries_that_worked() {
    let attempts = (0..200).map(|try_| {
        format!(
            "{try_},,0,{}\n{try_},grab,{},{0}\n",
            try_ % 2,
            u8::from(try_ % 5 != 0)
        )
    });
    let text = format!("episode,action,held,red\n{}", attempts.collect::<String>());
    assert_learns(&text, &["(grab) (if (draw BINARY 0.8) #t held)"]);
}

#[test]
fn effects_that_go_together_are_one_choice() {
    let text = table(["held", "light"], 100, coins, |random, [held, light]| {
        let action = *["grab", "grab", "drop", "load"].choose(random).unwrap();
        match action {
            "grab" if random.random_bool(0.7) => (*held, *light) = (!*held, !*light),
            "drop" => *held = false,
            "load" => *light = false,
            _ => {}
        }
        action.to_owned()
    });
    let forms = assert_learns(&text, &["(define-choice (grab)", "(grab/held) #t"]);
    assert!(!forms.contains("draw"), "{forms}");
    assert!((number_after(&forms, "(grab/not-held) (if held ") - 0.7).abs() < 0.07);
}

#[test]
fn a_symbol_may_take_an_arguments_value() {
    let rooms = ["den", "hall", "loft"];
    let text = table(
        ["room"],
        10,
        |_| ["den"],
        |random, [room]| {
            *room = rooms.choose(random).unwrap();
            format!("(go {room})")
        },
    );
    assert_learns(&text, &["(define-type object den hall loft)", "(go ?a) ?a"]);
}

#[test]
fn clauses_give_their_support_and_rare_actions_are_named() {
    let learned = learn(&["episode,action,lit\n1,,0\n1,on,1\n1,on,1\n1,off,0\n"]);
    assert!(
        learned.text.contains("; 2 transitions\n  (on) #t"),
        "{}",
        learned.text
    );
    assert_eq!(
        learned.notes,
        ["seen too seldom to trust: `off` (1 time), `on` (2 times)"]
    );
}

#[test]
fn names_of_built_ins_stay_the_users() {
    let text = "episode,action,not,wheel speed\n1,,0,2\n1,if,1,2\n1,if,0,2\n";
    assert_learns(
        text,
        &["(define-fluents not |wheel speed|)", "(if) (NOT not)"],
    );
}

#[test]
fn objects_with_their_own_luck_share_one_clause() {
    let text = table(
        ["(wet a)", "(wet b)", "(wet c)"],
        200,
        |_| [true; 3],
        |random, state| {
            for wet in state {
                *wet &= !random.random_bool(0.3);
            }
            "dry".to_owned()
        },
    );
    let forms = assert_learns(
        &text,
        &["(define-ss-exprs (wet ?x) (dry) (if (draw BINARY "],
    );
    assert!((number_after(&forms, "(draw BINARY ") - 0.3).abs() < 0.04);
}
