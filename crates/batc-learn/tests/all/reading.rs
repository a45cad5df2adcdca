use batc_learn::learn_actions;

use crate::{assert_learns, learn, traces};

const LAMP: &str =
    "episode,action,lit\n1,,false\n1,(flick),true\n1,(flick),false\n2,,true\n2,(flick),false\n";

#[test]
fn a_table_may_be_saved_in_many_ways() {
    let ways = [
        "\u{FEFF}Episode;Action;lit\r\n1;;FALSE\r\n1;flick;TRUE\r\n1;flick;FALSE\r\n2;;TRUE\r\n2;flick;FALSE\r\n",
        ",episode,action,lit\n0,1,,0\n1,2,NaN,1.0\n2,1,flick,1\n3,2,flick,0\n4,1,flick,0\n",
        "episode\taction\tlit\trelevant\na\t\t0\t\n\tflick\t1\ttrue\n\tflick\t0\tfalse\nb\t\t1\t\n\tflick\t0\ttrue\n",
    ];
    for way in ways {
        assert_eq!(learn(&[way]).text, learn(&[LAMP]).text, "{way}");
    }
}

#[test]
fn facts_give_the_same_theory_as_a_table() {
    let facts = "% A lamp.\n-holds(lit, do(flick, do(flick, s0))).  holds(lit,do(flick,s0)).
        -holds(lit,s0). /* Again. */ holds(lit,'day 2'). -holds(lit,do(flick,'day 2')).";
    assert_eq!(learn(&[facts]).text, learn(&[LAMP]).text);
}

#[test]
fn a_fluent_that_facts_do_not_mention_keeps_its_value() {
    let depth = 50_000;
    let facts = format!(
        "-holds(lit,s0). holds(lit,do(flick,{}s0{})).",
        "do(wait,".repeat(depth),
        ")".repeat(depth)
    );
    assert_learns(&facts, &["(define-ss-exprs lit (flick) #t)"]);
}

#[test]
fn mistakes_name_their_place_and_cause() {
    let header = "episode,action,x\n";
    let mistakes = [
        (
            format!("{header}1,go,1\n"),
            "trace-1:2:3: episode `1` starts with an action",
        ),
        (
            format!("{header}1,,2.5\n1,go,2.5o\n"),
            "trace-1:3:6: `x` has both words and numbers",
        ),
        (
            format!("{header}1,,1\n1,(go,1\n"),
            "trace-1:3:3: `(go` is not an action",
        ),
        (
            format!("{header}1,,1\n1,go,1\n1,go 2,1\n"),
            "trace-1:4:3: the action `go` has 1 argument here, but 0",
        ),
        (
            format!("{header}1,,1\n1,go a,1\n1,go 2,1\n"),
            "trace-1:4:3: argument 1 of `go` is sometimes an object",
        ),
        (format!("{header}1,,1\n"), "the traces hold no action"),
        (
            "episode,action,x,x\n".to_owned(),
            "trace-1:1:1: two columns are called `x`",
        ),
        (
            "episode,acton,x\n".to_owned(),
            "trace-1:1:1: trace-1 has no column `action`",
        ),
        (
            "holds(a,s0).\n-holds(a,s0).".to_owned(),
            "trace-1:2:1: `a` is said both to hold and not to hold",
        ),
        (
            "holds(a,s0)\nholds(b,s0).".to_owned(),
            "trace-1:2:1: expected `.`",
        ),
        (
            "(:trajectory (:state)\n(:action (go)))".to_owned(),
            "trace-1:2:1: no state follows this action",
        ),
        (
            "(:trajectory (:state (a)\n(a b)))".to_owned(),
            "trace-1:2:1: the fluent `a` has 1 argument here",
        ),
    ];
    for (text, wanted) in mistakes {
        let message = traces(&[&text])
            .and_then(learn_actions)
            .unwrap_err()
            .to_string();
        assert!(message.starts_with(wanted), "{message}");
    }
}

#[test]
fn a_column_of_times_is_left_out() {
    let rows = (1..200).map(|step| format!("1,flick,{},12:00:{step}\n", step % 2));
    let learned = learn(&[&format!(
        "episode,action,lit,time\n1,,0,noon\n{}",
        rows.collect::<String>()
    )]);
    assert!(
        learned.text.ends_with("(flick) (not lit))\n"),
        "{}",
        learned.text
    );
    assert!(
        learned.notes[0].starts_with("left out: `time`"),
        "{:?}",
        learned.notes
    );
}

#[test]
fn a_column_of_remarks_is_left_out() {
    let table = |title: &str, remarks: [&str; 6]| {
        let rows = (1..)
            .zip(remarks)
            .map(|(step, it)| format!("1,flick,{},{it}\n", step % 2));
        format!(
            "episode,action,lit,{title}\n1,,0,\n{}",
            rows.collect::<String>()
        )
    };
    let clean = learn(&[&table("", [""; 6])]).text;
    for (title, remarks) in [
        ("Notes", ["ok", "ok", "bulb is hot", "ok", "ok", "ok"]),
        ("comment", ["", "stiff", "", "", "", ""]),
        ("Remarks", ["checked"; 6]),
        ("remarks", ["3", "stiff", "no", "2", "2", "2"]),
        ("by Ann", ["", "it flickered twice", "", "", "new bulb", ""]),
    ] {
        let learned = learn(&[&table(title, remarks)]);
        assert_eq!(learned.text, clean, "{title}");
        assert!(learned.notes[0].starts_with("left out"), "{title}");
    }
    let tune = learn(&[&table("note", ["do", "re", "do", "re", "do", "re"])]);
    assert!(tune.text.contains("(define-fluents lit note)"));
    let rooms = ["back room", "hall"];
    let walk = learn(&[&table("room", [0, 1, 0, 1, 0, 1].map(|it| rooms[it]))]);
    assert!(walk.text.contains("(define-fluents lit room)"));
}

#[test]
fn letter_case_makes_no_new_name() {
    let first = "episode,action,floor\n1,,low\n1,up,high\n1,go low,low\n";
    let clean = learn(&[first, first]);
    let typed = learn(&[
        first,
        "episode,action,Floor\n1,,Low\n1,UP,HIGH\n1,Go LOW,low\n",
    ]);
    assert_eq!(typed.text, clean.text);
    assert!(typed.notes.iter().any(|it| it.contains("`UP` and `up`")));
    let both =
        learn(&["episode,action,x,X,(on a),(on A)\n1,,0,0,0,0\n1,go a,1,0,1,0\n1,go A,1,1,1,1\n"]);
    assert!(
        both.text.contains("A a)") && both.text.contains("X (on"),
        "{}",
        both.text
    );
}
