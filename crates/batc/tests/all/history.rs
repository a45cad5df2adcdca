//! Plans, tables and frames, read onto tapes.

use batc::{History, Input};
use batc_syntax::{Cell, Diagnostic, Source, parse};
use batc_theory::{Column, Frame, HistoryReader, Scope, Settings, Tape, Theory};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

const THEORY: &str = "
    (define foot 0.25)
    (define-type box b1 b2)
    (define-fluents h lamp (held box))
    (define-init h (draw NORMAL 10 2) lamp 'dark)
    (define-actions (take box))
    (define-ss-exprs h (fwd z) (- h z) (nfwd x y) (- h y))
    (define-ss-exprs lamp (turn s) (if (= s 'bright) s 'dark))
    (define-ss-exprs (held b) (take b) #t)
    (define-l-exprs (nfwd x y) (GAUSSIAN y x 1)
                    (sonar z) (GAUSSIAN z h 1)
                    (bump hit) (if hit 0.1 0.9))
    (define-alts (nfwd x y) (lambda (z) (nfwd x z)))";

fn theory() -> Theory {
    let forms = parse(&Source::new("theory", THEORY)).unwrap();
    Theory::check(forms, &Settings::default()).unwrap()
}

fn spell(theory: &mut Theory, tape: &Tape) -> String {
    let calls: Vec<_> = tape.entries(theory).map(|it| theory.replay(it)).collect();
    let actions: Vec<_> = calls.iter().map(|it| theory.spell_call(it)).collect();
    actions.join(" ")
}

fn show(fault: &Diagnostic) -> String {
    let place = fault.span().map(|span| span.place() + ": ");
    place.unwrap_or_default() + fault.message()
}

fn read(history: &History) -> String {
    let mut theory = theory();
    let all = match theory.read_history(history) {
        Ok(all) => all,
        Err(fault) => return show(&fault),
    };
    let mut shown = Vec::new();
    for series in all {
        shown.extend(series.name.map(|name| name + ":"));
        shown.push(spell(&mut theory, &series.tape));
    }
    shown.join(" ")
}

fn file(text: &str) -> History {
    let (name, text) = ("f".to_owned(), text.to_owned());
    Input::Text { name, text }.into()
}

fn plan(text: &str) -> String {
    read(&file(text))
}

fn table(row: &str, text: &str) -> String {
    read(&file(text).with_row(row))
}

#[test]
fn a_plans_arguments() {
    for (text, expected) in [
        ("", ""),
        (
            "((FWD 1) (fwd -2.5) (sonar _))",
            "(fwd 1) (fwd -2.5) (sonar _)",
        ),
        (
            "(nfwd 1 2) (nfwd 3 4) (nfwd 5)",
            "(nfwd 1) (nfwd 3) (nfwd 5)",
        ),
        (
            "(fwd 3/2) (fwd 5/2) (fwd foot)",
            "(fwd 1.5) (fwd 2.5) (fwd 0.25)",
        ),
        (
            "(fwd (* 2 foot)) (fwd (* 4 foot)) (fwd h)",
            "(fwd 0.5) (fwd 1) (fwd h)",
        ),
        ("(fwd (case 2 ((1) 5) ((2) 7)))", "(fwd 7)"),
        (
            "(bump 1) (bump 0) (bump #t)",
            "(bump #t) (bump #f) (bump #t)",
        ),
        (
            "(take b1) (take 'b2) (turn dark)",
            "(take b1) (take b2) (turn dark)",
        ),
    ] {
        assert_eq!(plan(text), expected);
    }
}

#[test]
fn a_mistake_is_found_after_a_sound_action_like_it() {
    for (text, expected) in [
        (
            "(bump 1)\n(bump 2)",
            "f:2:7: expected a truth value, but this is a number",
        ),
        (
            "(fwd (sqrt 1))\n(fwd (sqrt -1))",
            "f:2:1: an argument of this action is NaN or infinite",
        ),
        (
            "(fwd 1)\n(fwd +nan.0)",
            "f:2:1: an argument of this action is NaN or infinite",
        ),
        ("(fwd 1)\n(fwd 2 25)", "f:2:1: `fwd` has too many arguments"),
        ("(null)\nnull", "f:2:1: expected an action, as in (fwd 1)"),
        (
            "(turn dark)\n(turn dim)",
            "f:2:7: the theory never mentions the symbol `dim`",
        ),
    ] {
        assert_eq!(plan(text), expected);
    }
}

#[test]
fn new_numbers_make_no_new_shapes_or_expressions() {
    let mut theory = theory();
    let mut sizes_after = |n: u32| {
        let text = format!("(fwd {n}) (fwd (/ {n} 3)) (fwd (sqrt (+ h {n})))");
        let tape = theory.read_plan("f", text.as_bytes()).unwrap();
        assert_eq!(tape.arguments, [n.into(), f64::from(n) / 3.0, n.into()]);
        (theory.shape_count(), theory.arena.node_count())
    };
    let first = sizes_after(2);
    assert_eq!((first.0, sizes_after(7)), (2, first));
}

#[test]
fn recipes_record_what_checking_each_action_would() {
    let names = ["fwd", "sonar", "nfwd", "bump", "take", "turn", "null"];
    let words = [
        "0", "1", "-2.5", "1/2", "_", "#t", "h", "foot", "b1", "'dark", "(+ 1 2)", "(< 1 0)",
    ];
    let (mut cached, mut plain, mut rng) = (theory(), theory(), StdRng::seed_from_u64(0));
    for _ in 0..3000 {
        let count = rng.random_range(0..3);
        let arguments: Vec<&str> = words.choose_multiple(&mut rng, count).copied().collect();
        let text = format!(
            "({} {})",
            names.choose(&mut rng).unwrap(),
            arguments.join(" ")
        );
        let form = &parse(&Source::new("f", &text)).unwrap()[0];
        let expected = plain
            .read_call(form, &Scope::default())
            .map(|it| plain.spell_call(&it));
        let found = cached
            .read_plan("f", text.as_bytes())
            .map(|it| spell(&mut cached, &it));
        assert_eq!(
            found.map_err(|it| show(&it)),
            expected.map_err(|it| show(&it)),
            "{text}"
        );
    }
}

#[test]
fn lines_come_one_at_a_time_and_a_bad_one_adds_nothing() {
    let (mut theory, mut tape) = (theory(), Tape::default());
    let history = file("(fwd 1) (fwd 2)\n\n; none\n()\n((fwd\n3))\n(fwd 4) (jump)");
    let mut reader = HistoryReader::open(&mut theory, &history).unwrap();
    for length in [2, 2, 3] {
        assert_eq!(reader.read_line(&mut theory, &mut tape).unwrap(), Some(0));
        assert_eq!(tape.len(), length);
    }
    assert!(reader.read_line(&mut theory, &mut tape).is_err());
    assert_eq!(spell(&mut theory, &tape), "(fwd 1) (fwd 2) (fwd 3)");
}

#[test]
fn an_action_from_memory() {
    let (mut theory, mut tape) = (theory(), Tape::default());
    let mut act = |name, cell| theory.read_action(name, &[cell], &mut tape).is_ok();
    for number in [0.1, 0.2, f64::NAN] {
        assert!(act("sonar", Cell::Number(number)));
    }
    assert!(!act("sonar", Cell::Number(f64::INFINITY)));
    assert!(!act("fwd 1) (fwd", Cell::Number(1.0)));
    assert!(act("take", Cell::Word("b2".into())) && act("bump", Cell::Truth(true)));
    let expected = "(sonar 0.1) (sonar 0.2) (sonar _) (take b2) (bump #t)";
    assert_eq!(spell(&mut theory, &tape), expected);
}

#[test]
fn a_rows_actions() {
    let log = "v,z,kind\n4,,gps\n,2,imu\n";
    for (row, expected) in [
        (
            "(sonar (* v foot)) (sonar Z)",
            "(sonar 1) (sonar _) (sonar _) (sonar 2)",
        ),
        (
            "(fwd (* v foot))",
            "f:3:1: `v` is missing, and the action gives it no density",
        ),
        (
            "((when (given v) (fwd v) (null)) (unless (given v) (sonar z)))",
            "(fwd 4) (null) (sonar 2)",
        ),
        (
            "(if (= kind 'gps) (fwd v) (begin (sonar z)))",
            "(fwd 4) (sonar 2)",
        ),
        ("(if (and (given z) (> z 1)) (sonar z))", "(sonar 2)"),
        ("(fwd (if (given v) v 0))", "(fwd 4) (fwd 0)"),
        (
            "(fwd (case kind ((gps) 1) (else (let ((w 3)) w))))",
            "(fwd 1) (fwd 3)",
        ),
        ("(nfwd 1 actual)", "(nfwd 1) (nfwd 1)"),
    ] {
        assert_eq!(table(row, log), expected, "{row}");
    }
}

#[test]
fn cells_of_every_sort() {
    let read = table(
        "(take b) (bump hit) (turn s)",
        "b,hit,s\nb1,TRUE,dark\nb2,0,'bright\n",
    );
    assert_eq!(
        read,
        "(take b1) (bump #t) (turn dark) (take b2) (bump #f) (turn bright)"
    );
    assert_eq!(
        table("(if on (fwd x) (take x))", "on,x\n1,2\n0,b1\n"),
        "(fwd 2) (take b1)"
    );
}

#[test]
fn a_column_hides_the_theorys_name_only_if_it_is_there() {
    assert_eq!(
        table("(fwd h) (fwd foot)", "A title\nh\n3\n"),
        "(fwd 3) (fwd 0.25)"
    );
    assert_eq!(table("(fwd h) (fwd foot)", "foot\n3\n"), "(fwd h) (fwd 3)");
}

#[test]
fn a_mistake_in_a_table_is_placed_at_its_cause() {
    for (row, text, expected) in [
        (
            "(fwd v)",
            "t,v\n1,2\n2,6.5O\n",
            "f:3:3: `v` cannot be `6.5O`: expected a number",
        ),
        (
            "(bump v)",
            "v\n1\n2\n",
            "f:3:1: `v` cannot be `2`: expected a truth value",
        ),
        (
            "(turn v)",
            "v\ndim\n",
            "f:2:1: `v` cannot be `dim`: the theory never mentions",
        ),
        (
            "(take v)",
            "v\ndark\n",
            "f:2:1: `v` cannot be `dark`: `dark` is not of the type",
        ),
        (
            "(fwd (log v))",
            "v\n1\n0\n",
            "f:3:1: this row makes an argument NaN or infinite",
        ),
        (
            "(when (< (sqrt v) 1) (null))",
            "v\n-1\n",
            "f:2:1: this row makes a test NaN",
        ),
        (
            "(when (> v 0) (null))",
            "v\nNA\n",
            "f:2:1: a test needs `v`, which is missing",
        ),
        (
            "(when (> h v) (null))",
            "v\n1\n",
            "f:2:1: a test in `--row` may read only columns",
        ),
        ("(fwd w)", "v\n", "f:1:1: f has no column `w`"),
        ("", "v\n", "`--row` names no action"),
        ("(fdw v)", "v\n", "--row:1:2: unknown action `fdw`"),
        (
            "(when (given 3))",
            "v\n",
            "--row:1:7: expected (given COLUMN)",
        ),
    ] {
        let found = table(row, text);
        assert!(found.starts_with(expected), "{found}");
    }
}

#[test]
fn a_tables_words_do_not_become_the_theorys_symbols() {
    let mut theory = theory();
    let history = file("k\nimu\n").with_row("(when (= k 'gps) (null))");
    assert!(theory.read_tape(&history).unwrap().is_empty());
    assert_eq!(theory.vocabulary.symbols, self::theory().vocabulary.symbols);
}

#[test]
fn rows_split_into_series() {
    let by_site = |text| read(&file(text).with_row("(fwd v)").split_by("site"));
    assert_eq!(
        by_site("Site,v\nb,1\na,2\nb,3\n"),
        "b: (fwd 1) (fwd 3) a: (fwd 2)"
    );
    assert_eq!(
        by_site("site,v\na,1\n,2\n"),
        "f:3:1: this row's series has no name"
    );
}

#[test]
fn a_frame_reads_as_its_file_would() {
    let columns = [
        ("v", Column::Numbers(vec![0.1 + 0.2, f64::NAN])),
        ("hit", Column::Truths(vec![true, false])),
        ("b", Column::Texts(vec!["b1".into(), " b2".into()])),
    ];
    let frame = Frame::new(columns.map(|(name, cells)| (name.to_owned(), cells))).unwrap();
    let row = "(sonar v) (bump hit) (take b)";
    let text = "v,hit,b\n0.30000000000000004,true,b1\n,false,b2";
    assert_eq!(read(&History::frame(frame.clone(), row)), table(row, text));
    assert!(read(&History::frame(frame, "(fwd b)")).starts_with("row 1, column `b`: "));
    let uneven = [1, 2].map(|length| (length.to_string(), Column::Truths(vec![true; length])));
    assert!(Frame::new(uneven).is_err());
}

/// `text` with a few of its words dropped, or replaced by or joined with others from it.
fn mutated(text: &str, rng: &mut StdRng) -> String {
    let mut pieces: Vec<&str> = text.split_inclusive([' ', '(', ')', ',', '\n']).collect();
    for _ in 0..rng.random_range(1..3) {
        let (at, other) = (
            rng.random_range(0..pieces.len()),
            *pieces.choose(rng).unwrap(),
        );
        match rng.random_range(0..3) {
            0 => pieces[at] = "",
            1 => pieces[at] = other,
            _ => pieces.insert(at, other),
        }
    }
    pieces.concat()
}

#[test]
fn mutated_input_is_read_or_refused_with_a_place() {
    let row = "(if (and (given v) (= k 'gps)) (fwd (/ v h)) (take k)) (when on (nfwd (sqrt v) _))";
    let log = "v,k,on\n1,gps,1\n,b1,false\n2,b2,0\n";
    let actions = "((fwd (* 2 h)) (take 'b1) (bump 1) (nfwd 1 _) (turn dark))";
    let mut rng = StdRng::seed_from_u64(0);
    let sound = theory();
    for _ in 0..1000 {
        let histories = [
            file(log).with_row(mutated(row, &mut rng)),
            file(&mutated(log, &mut rng)).with_row(row),
            file(&mutated(actions, &mut rng)),
        ];
        let mut faults = Vec::from(histories.map(|it| sound.clone().read_history(&it).err()));
        let forms = parse(&Source::new("theory", mutated(THEORY, &mut rng)));
        faults.push(
            forms
                .and_then(|it| Theory::check(it, &Settings::default()))
                .err(),
        );
        for fault in faults.into_iter().flatten() {
            assert!(fault.to_string().contains(" | "), "{fault}");
        }
    }
}

#[test]
fn a_missing_file_is_named() {
    let fault = batc::read_source("no/such.bat".as_ref()).unwrap_err();
    assert!(fault.to_string().starts_with("cannot read no/such.bat: "));
    assert!(read(&History::file("no/such.plan")).starts_with("cannot read no/such.plan: "));
}
