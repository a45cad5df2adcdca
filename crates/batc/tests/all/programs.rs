//! The commands that take a program, as processes.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

fn batc(command: &str, fixture: &str, program: &str) -> Command {
    let root = env!("CARGO_MANIFEST_DIR");
    let theory = format!("{root}/../../fixtures/programs/{fixture}.bat");
    let mut batc = Command::new(env!("CARGO_BIN_EXE_batc"));
    batc.args([command, &theory, "--program", program]);
    batc
}

#[test]
fn run_prints_each_action_before_it_waits_for_the_reading() {
    let mut run = batc("run", "tiger", "(escape)");
    let mut agent = run
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut actions = BufReader::new(agent.stdout.take().unwrap()).lines();
    let mut sensor = agent.stdin.take().unwrap();
    for reading in ["\u{feff}2\r\n", "\r\n NA\n", "2\n"] {
        assert_eq!(actions.next().unwrap().unwrap(), "(listen)");
        sensor.write_all(reading.as_bytes()).unwrap();
    }
    assert_eq!(actions.next().unwrap().unwrap(), "(open-first)");
    assert!(agent.wait().unwrap().success());
}

#[test]
fn run_says_when_its_readings_end_and_when_it_is_stuck() {
    let status = |program| {
        batc("run", "tiger", program)
            .output()
            .unwrap()
            .status
            .code()
    };
    assert_eq!(status("(listen)"), Some(1));
    assert_eq!(status("(test (> (bel (= tiger 1)) .9))"), Some(3));
}

#[test]
fn a_written_policy_loads_beside_its_theory() {
    let folder = tempfile::tempdir().unwrap();
    let policy = folder.path().join("policy.bat");
    let solved = batc("solve", "grid", "(wander)")
        .arg("-o")
        .arg(&policy)
        .output();
    assert!(solved.unwrap().status.success());
    let output = batc("query", "grid", "(policy)")
        .arg(&policy)
        .arg("--json")
        .output();
    let answer: serde_json::Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    // Russell and Norvig print 0.705 for this square.
    assert!((answer["expected_reward"].as_f64().unwrap() - 0.705).abs() < 5e-4);
}

#[test]
fn a_programs_mean_is_refused_for_a_heavy_tail_and_not_for_a_rare_event() {
    let theory =
        batc::Theory::parse("(define-fluent x 0) (define-ss-exprs x (go) (draw NORMAL 0 1))");
    let ask = |text: &str| {
        let query = batc::Query::new().expect(text).samples(8192);
        theory
            .as_ref()
            .unwrap()
            .query_program("(go)", &query, batc::Outlook::default())
    };
    assert!(matches!(
        ask("(exp (* 8 x))"),
        Err(batc::Error::NoAnswer(_))
    ));
    let excess = &ask("(max 0 (- x 3.5))").unwrap().answer.results[0];
    assert!((excess.value - 5.848e-5).abs() < 4.0 * excess.std_error);
}
