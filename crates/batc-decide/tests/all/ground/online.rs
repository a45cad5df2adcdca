//! Programs that act on belief.

use batc_decide::{Agent, Ending, Turn, simulate};

use super::*;

/// The actions that a program does when its sensors give these readings, and how it ends.
pub fn run(case: &Case, readings: &str) -> Result<(String, Ending), Error> {
    let (mut engine, history) = case.load();
    let mut agent = Agent::new(
        &mut engine,
        &forms(&case.program),
        &history,
        &case.sampling,
        &[],
    )?;
    let (mut readings, mut actions) = (forms(readings).into_iter(), String::new());
    loop {
        let mut order = match agent.turn(&mut engine)? {
            Turn::Act(order) => order,
            Turn::End(ending, _) => return Ok((actions, ending)),
        };
        actions += &order.spell(&engine);
        for number in 0..order.reading_count() {
            order.read(&mut engine, number, &readings.next().unwrap())?;
        }
        agent.done(&mut engine, &order)?;
    }
}

#[test]
fn readings_decide_when_to_stop() {
    let tiger = Case::new(&fixture("tiger"), "(escape)");
    assert_eq!(
        run(&tiger, "1 1").unwrap().0,
        "(listen)(listen)(open-second)"
    );
    assert_eq!(
        run(&tiger, "1 2 _ 2 2").unwrap().0,
        "(listen)".repeat(5) + "(open-first)"
    );
    assert_no_answer(run(&tiger, "3"), "listen 3");
}

#[test]
fn an_argument_comes_from_belief() {
    let (actions, _) = run(&Case::new(&fixture("dock"), "(dock)"), "7.1 7.9 6.9").unwrap();
    let distance = actions.strip_prefix("(sonar)(sonar)(sonar)(nfwd ").unwrap();
    let mean = (10.0 / 16.0 + 21.9 / 4.0) / (1.0 / 16.0 + 0.75);
    assert_near(
        distance.trim_end_matches(')').parse().unwrap(),
        mean - 2.0,
        1e-9,
    );
}

#[test]
fn definitions_and_names_may_hold_beliefs() {
    let theory = fixture("tiger") + "(define (sure door) (> (bel (= tiger door)) .8))";
    let program =
        "(listen) (let look ((door 1)) (if (sure door) (repeat door (null)) (look (+ door 1))))";
    assert_eq!(
        run(&Case::new(&theory, program), "2").unwrap().0,
        "(listen)(null)(null)"
    );
}

#[test]
fn a_program_reads_only_what_it_knows() {
    let tiger = |program| Case::new(&fixture("tiger"), program);
    assert_eq!(
        run(&tiger("(while (< listens 2) (listen))"), "1 2")
            .unwrap()
            .0,
        "(listen)(listen)"
    );
    assert_mistake(
        run(&tiger("(when (= tiger 1) (open-second))"), ""),
        "does not know",
    );
}

#[test]
fn an_impossible_action_is_not_ordered() {
    let case = Case::new(&fixture("delivery"), "(collect-mail) (collect-mail)");
    assert_eq!(
        run(&case, "").unwrap(),
        ("(collect-mail)".to_owned(), Ending::Stuck)
    );
}

#[test]
fn episodes_end_in_true_worlds() {
    let episodes = |engine: &mut Engine, trial: &Trial| simulate(engine, trial, 2000);
    // Two readings in a row agree with probability 0.745.
    let tiger = Case::new(&fixture("tiger"), "(escape)").trial(&["eaten", "listens"], episodes);
    assert_means(&tiger.unwrap(), &[0.0225 / 0.745, 2.0 / 0.745]);
    let dock = Case::new(&fixture("dock"), "(dock)").trial(&["h", "(sqr (- h 2))"], episodes);
    assert_means(&dock.unwrap(), &[2.0, 16.0 / 13.0 + 0.25]);
    // The robot does not see that it is lost, one time in 11.
    let lost = Case::new(&fixture("delivery"), "(go sue-office) (give-mail sue)")
        .trial(&[], episodes)
        .unwrap();
    assert_near(lost.stuck, 1.0 / 11.0, 5.0 * lost.stuck_std_error);
}
