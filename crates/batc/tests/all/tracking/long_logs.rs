//! Logs that are long enough for their rows to be compiled as one loop.

use batc::{Error, Frame, History, Query, Sampling, Tracking};

use super::*;

const ROWS: u32 = 30_000;

fn table(row: &str, cells: &[f64]) -> Query {
    let frame = Frame::new([("z".to_owned(), Column::Numbers(cells.to_vec()))]);
    Query::new().history(History::frame(frame.unwrap(), row))
}

#[test]
fn a_settled_filter_is_still_a_kalman_filter() {
    let readings = readings(ROWS);
    let (query, expected) = (table("(tick) (see z)", &readings), filtered(&readings));
    let query = query.expect("x");
    let track = theory(WALK).track(&query.clone().into()).unwrap();
    assert_eq!(numbers(&track, "x std_error"), vec![0.0; expected.len()]);
    for (row, expected) in expected.iter().enumerate() {
        assert_near(numbers(&track, "x")[row], expected.mean, 1e-12);
        assert_near(
            numbers(&track, "x sd")[row],
            expected.variance.sqrt(),
            1e-12,
        );
    }
    let last = theory(WALK).query(&query).unwrap();
    assert_near(last.results[0].value, expected.last().unwrap().mean, 1e-12);
    let log_evidences = numbers(&track, "log_evidence");
    assert_near(last.log_evidence, *log_evidences.last().unwrap(), 1e-7);
}

/// An online belief takes each action by its own code.
#[track_caller]
fn assert_same_bits_as_online(text: &str, asked: &str) {
    let mut readings = readings(ROWS);
    readings[20_000] = f64::NAN;
    readings[25_000..25_100].fill(f64::NAN);
    let theory = theory(text);
    let query = table("(tick) (see z)", &readings).expect(asked);
    let track = theory.track(&query.into()).unwrap();
    let mut belief = theory.belief(&Sampling::default()).unwrap();
    let columns = [asked, &format!("{asked} sd"), "log_evidence"].map(|it| numbers(&track, it));
    for (row, &reading) in readings.iter().enumerate() {
        belief.act("tick", &[]).unwrap();
        belief.act("see", &[reading.into()]).unwrap();
        let answer = belief.ask(&[batc::Question::Expect(asked.into())]).unwrap();
        let estimate = &answer.results[0];
        let expected = [estimate.value, estimate.sd.unwrap(), answer.log_evidence];
        assert!(estimate.exact);
        assert_eq!(columns.map(|it| it[row]), expected, "row {row}");
    }
}

#[test]
fn a_loop_changes_no_rounding() {
    let seasons = "(define-fluent x (draw GAUSSIAN 0 4)) (define-fluent v (draw GAUSSIAN 0 1))
        (define-fluent day 0) (define-fluent clock 0)
        (define-ss-exprs x (tick) (+ x (* 0.3 v)))
        (define-ss-exprs v (tick) (draw GAUSSIAN (* 0.9 v) (if (< day 5) 0.1 0.7)))
        (define-ss-exprs day (tick) (modulo (+ day 1) 7))
        (define-ss-exprs clock (tick) (+ clock 0.1))
        (define-l-exprs (see z) (GAUSSIAN z x 2))";
    assert_same_bits_as_online(seasons, "(+ x clock day)");
    let switch = "(define-fluent on (draw BINARY 0.5))
        (define-ss-exprs on (tick) (draw BINARY (if on 0.9 0.2)))
        (define-l-exprs (see z) (GAUSSIAN z (if on 1 -1) 4))";
    assert_same_bits_as_online(switch, "(if on 3 1)");
    assert_same_bits_as_online(&WALK.replace("q 0.5", "q 1e-7"), "x");
}

#[test]
fn an_argument_that_was_steady_may_change() {
    let paced = theory(&WALK.replace("(tick) (draw GAUSSIAN x q)", "(tick z) (draw GAUSSIAN x z)"));
    let noise = |row| [0.5, 0.5, 2.0, 2.0, f64::from(1 + row % 3)][row as usize / 20_000];
    let noises: Vec<f64> = (0..100_000).map(noise).collect();
    let query = table("(tick z) (see 0)", &noises).expect("x");
    let track = paced.track(&query.into()).unwrap();
    let mut variance: f64 = 4.0;
    for (&found, noise) in numbers(&track, "x sd").iter().zip(&noises) {
        variance = 2.0 * (variance + noise) / (variance + noise + 2.0);
        assert_near(found, variance.sqrt(), 1e-12);
    }
}

#[test]
fn trouble_inside_a_loop_is_placed_at_its_action() {
    let gauge = theory(
        "(define-fluent root 0)
         (define-ss-exprs root (set z) (sqrt z))
         (define-poss-exprs (set z) (< z 100))",
    );
    let message = |bad: f64| {
        let mut cells = vec![4.0; ROWS as usize];
        cells[24_999] = bad;
        let query = table("(set z)", &cells).expect("root");
        let errors = [gauge.query(&query).err(), gauge.track(&query.into()).err()];
        errors.map(Option::unwrap)
    };
    for error in message(-1.0) {
        assert!(matches!(error, Error::Input(_)), "{error}");
        assert!(
            error.to_string().contains("action 25000, (set -1)"),
            "{error}"
        );
    }
    for error in message(200.0) {
        assert!(matches!(error, Error::NoAnswer(_)), "{error}");
        assert!(
            error.to_string().contains("action 25000, (set 200)"),
            "{error}"
        );
    }
}

#[test]
fn thinned_series_keep_their_own_steps() {
    let site = |row: u32| if row % 1000 < 300 { 1.0 } else { 2.0 };
    let sites: Vec<f64> = (0..ROWS).map(site).collect();
    let frame = Frame::new([("site".to_owned(), Column::Numbers(sites.clone()))]).unwrap();
    let history = History::frame(frame, "(add site)").split_by("site");
    let counter = theory("(define-fluent n 0) (define-ss-exprs n (add k) (+ n k))");
    let tracking = Tracking {
        every: 7,
        ..Query::new().history(history).expect("n").into()
    };
    let (mut steps, mut expected) = ([0; 3], Vec::new());
    for site in sites {
        steps[site as usize] += 1;
        let step = steps[site as usize];
        expected.extend((step % 7 == 0).then_some(site * f64::from(step)));
    }
    assert_eq!(numbers(&counter.track(&tracking).unwrap(), "n"), expected);
}

#[test]
fn errors_begin_where_sampling_does() {
    let plan = "(tick)\n".repeat(600) + "(clip)\n(tick)\n";
    let clipped = theory(&format!("{WALK} (define-ss-exprs x (clip) (max x 0))"));
    let query = Query::new().after(plan).expect("x");
    let track = clipped.track(&query.into()).unwrap();
    let (exact, sampled) = numbers(&track, "x std_error").split_at(600);
    assert_eq!(exact, [0.0; 600]);
    assert!(matches!(sampled, &[a, b] if a > 0.0 && b > 0.0));
}
